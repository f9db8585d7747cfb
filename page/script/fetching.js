// A request of the caller's own, whose answer goes to the host in pieces.

import { base64Of } from "./pdf-file.js";
import { Refusal } from "./refusal.js";

const RESPONSE_PIECE_BYTES = 512 * 1024;

/** @type {Map<string, ReadableStreamDefaultReader<Uint8Array<ArrayBuffer>>>} */
const responseReaders = new Map();

/**
 * @param {Args.BeginFetch} wanted
 * @returns {Promise<Op.ResponseHead | null>}
 */
export async function beginFetch(wanted) {
  const request = requestOf(wanted);
  const response = await fetch(request).catch(() => null);
  if (!response && request.signal.aborted) throw new Refusal("timeout", "the time ran out");
  if (!response) return null;
  responseReaders.set(wanted.key, (response.body ?? new Blob().stream()).getReader());
  request.signal.addEventListener("abort", () => responseReaders.delete(wanted.key));
  const { status, url, redirected, headers } = response;
  return { status, url, isRedirected: redirected, headers: [...headers] };
}

/** @param {Args.BeginFetch} wanted */
function requestOf({ url, method, headers, body, isSameSite, timeoutMs }) {
  // With cookies, a browser refuses the answers of a public API that allows any origin.
  const credentials = isSameSite ? "include" : "same-origin";
  const signal = AbortSignal.timeout(timeoutMs);
  let request;
  try {
    request = new Request(url, { method, headers, body, credentials, signal });
  } catch (error) {
    throw new Refusal("bad_value", String(error).replace(/^.*?'Request': /, ""));
  }
  const dropped = headers.find(([name]) => !request.headers.has(name));
  if (dropped) throw new Refusal("bad_value", `only the browser can set the header ${dropped[0]}`);
  return request;
}

/**
 * @param {Args.ReadFetch} wanted
 * @returns {Promise<Op.ResponsePiece>}
 */
export async function readFetch({ key }) {
  const chunks = [];
  let [length, isLast] = [0, false];
  while (!isLast && length < RESPONSE_PIECE_BYTES) {
    const reading = responseReaders.get(key)?.read();
    const next = await reading?.catch(() => null);
    if (!next) {
      const cause = responseReaders.has(key) ? "the connection broke" : "the time ran out";
      throw new Refusal("failed", cause);
    }
    if (next.value) chunks.push(next.value);
    length += next.value?.length ?? 0;
    isLast = next.done;
  }
  return { base64: await base64Of(new Blob(chunks), 0, length), isLast };
}

/** @param {Args.EndFetch} wanted */
export function endFetch({ key }) {
  const reader = responseReaders.get(key);
  responseReaders.delete(key);
  reader?.cancel().catch(() => {});
}
