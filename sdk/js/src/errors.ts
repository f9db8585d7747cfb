/** Why a call failed. */

import type { ErrorKind } from "./generated/types.js";
import { asObject, asText } from "./json.js";

export class TabwireError extends Error {
  override readonly name = "TabwireError";

  constructor(
    /** The stable cause. */
    readonly kind: ErrorKind,
    message: string,
    /** What to do about it, where the message does not say. */
    readonly hint?: string,
    /** JSON-RPC's code, if the host sent one. */
    readonly code?: number,
  ) {
    super(message);
  }
}

export function isKind(error: unknown, ...kinds: ErrorKind[]): boolean {
  return error instanceof TabwireError && kinds.includes(error.kind);
}

export function fromReply(error: unknown): TabwireError {
  const { code, message, data } = asObject(error);
  const { kind, hint } = asObject(data);
  return new TabwireError(
    (asText(kind) ?? "other") as ErrorKind,
    asText(message) ?? "The host sent an error with no message.",
    asText(hint),
    typeof code === "number" ? code : undefined,
  );
}

export function timedOut(what: string, millis: number): TabwireError {
  return new TabwireError("timeout", `Timed out after ${millis}ms waiting for ${what}.`);
}

export function noBrowser(cause: string): TabwireError {
  const hint = "start your browser, or run `tabwire doctor` to see why";
  return new TabwireError("no_browser", `No browser is connected: ${cause}.`, hint);
}

export function systemCode(error: unknown): string {
  return asText(asObject(error).code) ?? "";
}
