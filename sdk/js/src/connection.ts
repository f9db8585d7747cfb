/** One socket connection: pipelined requests out, replies and notifications in. */

import { once } from "node:events";
import { statSync } from "node:fs";
import { type Socket, createConnection } from "node:net";

import { TabwireError, fromReply, systemCode } from "./errors.js";
import { hasOwners } from "./folders.js";
import { decode } from "./frames.js";
import { type JsonObject, asObject, parseObject } from "./json.js";

/** The connection broke before the whole request was written, so it had no effect. */
export const NOT_SENT = Symbol("not sent");

/** The time was up first. */
export const TIMED_OUT = Symbol("timed out");

const LOST = Symbol("lost");

type Outcome = JsonObject | typeof NOT_SENT | typeof TIMED_OUT | typeof LOST;

export class Connection {
  private readonly waiting = new Map<number, (outcome: Outcome) => void>();
  private readonly unsent = new Map<number, Buffer>();
  private isWriting = false;

  constructor(
    readonly socket: Socket,
    private readonly onNotification: (method: string, params: JsonObject) => void,
    onClose: () => void,
  ) {
    void this.read().then(onClose);
  }

  get isClosed(): boolean {
    return !this.socket.writable;
  }

  /** Resolves to the call's result, `NOT_SENT` or `TIMED_OUT`. */
  async exchange(id: number, frame: Buffer, waitMs: number): Promise<unknown> {
    if (this.isClosed) return NOT_SENT;
    let timer;
    const outcome = await new Promise<Outcome>((settle) => {
      timer = setTimeout(() => this.settle(id, TIMED_OUT), waitMs);
      this.waiting.set(id, settle);
      this.unsent.set(id, frame);
      this.writeNext();
    });
    clearTimeout(timer);
    if (outcome === LOST) {
      throw new TabwireError(
        "outcome_unknown",
        "The connection to the host was lost during the call: outcome unknown.",
        "the call was not sent again; check the tab's state before you repeat it",
      );
    }
    if (typeof outcome === "symbol") return outcome;
    if (outcome.error != null) throw fromReply(outcome.error);
    if ("result" in outcome) return outcome.result;
    throw new TabwireError("reply", "The host's reply has neither a result nor an error.");
  }

  private settle(id: number, outcome: Outcome): void {
    this.waiting.get(id)?.(outcome);
    this.waiting.delete(id);
    this.unsent.delete(id);
  }

  /** One at a time, so that a request can be withdrawn, and a failure is about one request. */
  private writeNext(): void {
    const [next] = this.unsent;
    if (!next || this.isWriting || this.isClosed) return;
    const [id, frame] = next;
    this.unsent.delete(id);
    this.isWriting = true;
    this.socket.write(frame, (error) => {
      this.isWriting = false;
      if (systemCode(error) === "EPIPE") this.settle(id, NOT_SENT);
      if (!error) this.writeNext();
    });
  }

  private async read(): Promise<void> {
    try {
      for await (const text of decode(this.socket)) {
        const message = parseObject(text);
        if (typeof message.id === "number") this.settle(message.id, message);
        else if (typeof message.method === "string") {
          this.onNotification(message.method, asObject(message.params));
        }
      }
    } catch {
      // However the connection ended, the calls below are told the same.
    }
    this.socket.destroy();
    for (const id of this.waiting.keys()) this.settle(id, this.unsent.has(id) ? NOT_SENT : LOST);
  }
}

/** Undefined if nothing listens there. Another user's socket is refused. */
export async function openSocket(path: string): Promise<Socket | undefined> {
  try {
    if (hasOwners && statSync(path).uid !== process.geteuid?.()) {
      throw new Error("it belongs to another user");
    }
    const socket = createConnection({ path });
    await once(socket, "connect");
    // An error with no listener would end the process. Reading reports it too.
    return socket.on("error", () => undefined);
  } catch (cause) {
    if (["ECONNREFUSED", "ECONNRESET", "ENOENT"].includes(systemCode(cause))) return undefined;
    const message = `Cannot connect to ${path}: ${String(asObject(cause).message)}.`;
    throw new TabwireError("connect", message, "run `tabwire doctor` to see why");
  }
}
