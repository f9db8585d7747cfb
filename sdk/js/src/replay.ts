/** The calls whose effect a new host or browser lacks. */

import { COUNTED_RESTRICTIONS, REPLAYED_ON_RECONNECT } from "./generated/calls.js";
import type { JsonObject } from "./json.js";

export class Replay {
  readonly #calls = new Map<string, [method: string, params: string]>();

  /** Takes any call that has succeeded. Settings replace each other, and limits add up. */
  note(method: string, params: JsonObject): void {
    if (REPLAYED_ON_RECONNECT.includes(method)) {
      this.#calls.set(method, [method, JSON.stringify(params)]);
    } else if (method === "restrictSession") {
      const kept = Object.entries(params).filter(([key]) => !COUNTED_RESTRICTIONS.includes(key));
      const encoded = JSON.stringify(Object.fromEntries(kept));
      this.#calls.set(encoded, [method, encoded]);
    }
  }

  calls(): [method: string, params: JsonObject][] {
    const calls = [...this.#calls.values()];
    return calls.map(([method, params]) => [method, JSON.parse(params) as JsonObject]);
  }
}
