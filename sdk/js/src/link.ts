/** One session's connection to its host, which reconnects by itself. */

import { randomUUID } from "node:crypto";

import { Connection, NOT_SENT, TIMED_OUT } from "./connection.js";
import { Finder } from "./discovery.js";
import { TabwireError, isKind, noBrowser, timedOut } from "./errors.js";
import { encode } from "./frames.js";
import { TOOL_PREFIX } from "./generated/calls.js";
import type { JsonObject } from "./json.js";
import type { Notification, NotificationHandler, Settings } from "./options.js";
import { noteBeginning, noteEnd } from "./profiles.js";
import { Replay } from "./replay.js";
import { replyWaitMs } from "./waits.js";

const CONNECT_ATTEMPTS = 8;
const GREETING_MS = 5000;
const RESUME_MS = 250;

export class Link {
  private readonly finder: Finder;
  private readonly scope: JsonObject;
  private readonly subscriptions = new Set<{ handler: NotificationHandler }>();
  private readonly closing = new AbortController();
  private readonly replay = new Replay();
  private lastId = 0;
  private current?: Connection;
  private connecting?: Promise<Connection>;
  private resuming?: NodeJS.Timeout;

  constructor(private readonly settings: Settings) {
    this.finder = new Finder(settings);
    this.scope = { session_id: settings.sessionId, turn_id: randomUUID() };
  }

  get isInUse(): boolean {
    return this.current !== undefined && !this.closing.signal.aborted;
  }

  async request(method: string, given: JsonObject): Promise<unknown> {
    const params = { ...this.scope, ...given };
    // Tools have defaults of their own.
    if (!method.startsWith(TOOL_PREFIX)) params.timeoutMs ??= this.settings.timeoutMs;
    const id = ++this.lastId;
    const frame = encode(id, method, params);
    const waitMs = replyWaitMs(method, params, this.settings.timeoutMs);
    let connection = await this.connection();
    // The wait for a host has its own limit, so the call's time starts after it.
    const deadline = performance.now() + waitMs;
    const isOwnSession = params.session_id === this.settings.sessionId;
    const choice = isOwnSession ? this.finder.choice : undefined;
    if (choice) noteBeginning(choice, method);
    for (let left = waitMs; left > 0; left = deadline - performance.now()) {
      const result = await connection.exchange(id, frame, left);
      if (result === TIMED_OUT) break;
      if (result !== NOT_SENT) {
        if (choice) noteEnd(choice, method, params);
        if (isOwnSession) this.replay.note(method, params);
        return result;
      }
      connection = await this.connection();
    }
    throw timedOut(`the reply to ${method}`, waitMs);
  }

  async connection(): Promise<Connection> {
    this.closing.signal.throwIfAborted();
    if (this.current && !this.current.isClosed) return this.current;
    this.connecting ??= this.connect().finally(() => (this.connecting = undefined));
    return this.connecting;
  }

  subscribe(handler: NotificationHandler): () => void {
    const subscription = { handler };
    this.subscriptions.add(subscription);
    this.keepListening();
    return () => {
      this.subscriptions.delete(subscription);
      this.keepListening();
    };
  }

  close(): void {
    this.closing.abort(new TabwireError("closed", "The client has been closed."));
    this.current?.socket.destroy();
    this.keepListening();
  }

  private async connect(): Promise<Connection> {
    const { signal } = this.closing;
    for (let attempt = 0; attempt < CONNECT_ATTEMPTS; attempt++) {
      const connection = new Connection(
        await this.finder.connect(signal),
        (method, params) => this.notify(method, params),
        () => this.keepListening(),
      );
      if (!signal.aborted) await this.greet(connection);
      if (!signal.aborted) await this.restore(connection);
      if (signal.aborted) connection.socket.destroy();
      if (connection.isClosed) continue;
      const previous = this.current;
      this.current = connection;
      this.keepListening();
      this.finder.confirmInstance();
      if (previous) this.notify("onReconnected", {});
      return connection;
    }
    throw noBrowser("the host keeps closing the connection");
  }

  /**
   * A dying host still accepts for a moment, so no call is risked before a ping is back. The ping
   * also names the session, which makes its notifications flow.
   */
  private async greet(connection: Connection): Promise<void> {
    const id = ++this.lastId;
    const waitMs = Math.min(GREETING_MS, this.settings.timeoutMs);
    await connection.exchange(id, encode(id, "ping", this.scope), waitMs).catch((error) => {
      if (isKind(error, "outcome_unknown")) connection.socket.destroy();
    });
  }

  /** A new host knows nothing of the session's secrets, and would send them unmasked. */
  private async restore(connection: Connection): Promise<void> {
    for (const [method, params] of this.replay.calls()) {
      const id = ++this.lastId;
      const frame = encode(id, method, params);
      const result = await connection
        .exchange(id, frame, this.settings.timeoutMs)
        .catch((error) => {
          connection.socket.destroy();
          throw error;
        });
      if (result === TIMED_OUT || result === NOT_SENT) return void connection.socket.destroy();
    }
  }

  private notify(method: string, params: JsonObject): void {
    for (const { handler } of [...this.subscriptions]) {
      new Promise((resolve) => resolve(handler({ method, params } as Notification))).catch(
        (error) => process.emitWarning(`A tabwire notification handler failed: ${String(error)}`),
      );
    }
  }

  /** While there are handlers, the process stays alive and reconnects without a call. */
  private keepListening(): void {
    clearTimeout(this.resuming);
    if (!this.isInUse || this.subscriptions.size === 0) {
      this.current?.socket.unref();
    } else if (this.current?.isClosed) {
      const resume = (): void => void this.connection().catch(() => this.keepListening());
      this.resuming = setTimeout(resume, RESUME_MS);
    } else {
      this.current?.socket.ref();
    }
  }
}
