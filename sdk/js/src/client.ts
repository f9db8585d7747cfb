/** The low-level client. */

import { randomUUID } from "node:crypto";

import { TabwireError } from "./errors.js";
import { BridgeCalls } from "./generated/calls.js";
import { isObject } from "./json.js";
import { Link } from "./link.js";
import type { NotificationHandler, Options, Settings } from "./options.js";
import { type RoutineInputs, type RoutineOutcome, runRoutine } from "./routines.js";
import { LONGEST_MS } from "./waits.js";

/**
 * Calls methods in one session. It connects at the first call, and calls may overlap.
 *
 * When the host restarts, it reconnects to the same profile. A call that was in flight fails as
 * `outcome_unknown`, and is not sent again. `await using` ends with `finish`.
 */
export class Client extends BridgeCalls {
  readonly sessionId: string;
  readonly timeoutMs: number;
  readonly #settings: Settings;
  readonly #link: Link;

  constructor(options: Options = {}) {
    super();
    const { sessionId = `tabwire-${randomUUID()}`, timeoutMs = 10_000 } = options;
    if (!(timeoutMs > 0)) {
      const message = `timeoutMs must be a positive number, not ${timeoutMs}`;
      throw new TabwireError("invalid_params", message);
    }
    this.sessionId = sessionId;
    this.timeoutMs = Math.min(timeoutMs, LONGEST_MS);
    this.#settings = { ...options, sessionId, timeoutMs: this.timeoutMs };
    this.#link = new Link(this.#settings);
  }

  /** Connects now. With no browser running, it fails at once. */
  async connect(): Promise<void> {
    await this.#link.connection();
  }

  /** Calls any method. `session_id` and `turn_id` are added unless they are there. */
  async request<T = unknown>(method: string, params: object = {}): Promise<T> {
    if (typeof method !== "string" || !isObject(params)) {
      throw new TabwireError("invalid_params", "method must be a string, and params an object");
    }
    return (await this.#link.request(method, params)) as T;
  }

  /** Sends a CDP command to a tab, and returns its result. */
  executeCdp<T = Record<string, unknown>>(
    tabId: number,
    method: string,
    commandParams?: object,
    options: { timeoutMs?: number } = {},
  ): Promise<T> {
    return this.request("executeCdp", { ...options, target: { tabId }, method, commandParams });
  }

  /**
   * Runs a routine in this session. If it stops after it may have sent something, the error's kind
   * is `outcome_unknown`.
   */
  runRoutine(
    name: string,
    inputs: RoutineInputs = {},
    { dryRun = false } = {},
  ): Promise<RoutineOutcome> {
    return runRoutine(this.#settings, name, inputs, dryRun);
  }

  /** Calls `handler` for each notification. The result unsubscribes. */
  onNotification(handler: NotificationHandler): () => void {
    return this.#link.subscribe(handler);
  }

  /**
   * Closes the session's tabs, gives back claimed ones, and disconnects. Tabs that were handed off
   * or delivered stay open.
   */
  async finish(): Promise<void> {
    try {
      if (!this.#link.isInUse) return;
      const session = (await this.listSessions()).find(({ id }) => id === this.sessionId);
      const kept = session?.tabs.filter((tab) => tab.handedOff) ?? [];
      await this.finalizeTabs(kept.map((tab) => ({ tabId: tab.id, status: "handoff" })));
    } finally {
      this.close();
    }
  }

  /** Disconnects, and leaves the tabs open. */
  close(): void {
    this.#link.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.finish();
  }
}
