/** Messages as bytes: a native-endian length, and then UTF-8 JSON. */

import { endianness } from "node:os";

import { TabwireError } from "./errors.js";
import { MAX_MESSAGE_BYTES } from "./generated/calls.js";
import type { JsonObject } from "./json.js";

const HEADER_BYTES = 4;
const ORDER = endianness();

export function encode(id: number, method: string, params: JsonObject): Buffer {
  let text;
  try {
    text = JSON.stringify({ jsonrpc: "2.0", id, method, params });
  } catch (cause) {
    const message = `The params of ${method} cannot be written as JSON: ${String(cause)}`;
    throw new TabwireError("invalid_params", message);
  }
  const length = Buffer.byteLength(text);
  if (length > MAX_MESSAGE_BYTES) {
    const message = `The request is larger than the limit of ${MAX_MESSAGE_BYTES >> 20} MiB.`;
    throw new TabwireError("limit_exceeded", message, "send the data in parts");
  }
  const frame = Buffer.allocUnsafe(HEADER_BYTES + length);
  frame[`writeUInt32${ORDER}`](length);
  frame.write(text, HEADER_BYTES);
  return frame;
}

/** Yields each message's text. It ends at a length past the limit, where the framing is lost. */
export async function* decode(stream: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let chunks: Buffer[] = [];
  let held = 0;
  let needed = HEADER_BYTES;
  for await (const chunk of stream) {
    chunks.push(chunk);
    held += chunk.length;
    // Joining the chunks only once a frame is whole keeps a large one from being copied often.
    if (held < needed) continue;
    let rest = Buffer.concat(chunks);
    for (;;) {
      needed = HEADER_BYTES + (rest.length < HEADER_BYTES ? 0 : rest[`readUInt32${ORDER}`]());
      if (needed > HEADER_BYTES + MAX_MESSAGE_BYTES) return;
      if (rest.length < needed) break;
      yield rest.toString("utf8", HEADER_BYTES, needed);
      rest = rest.subarray(needed);
    }
    chunks = [rest];
    held = rest.length;
  }
}
