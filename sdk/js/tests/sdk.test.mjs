/** What is particular to JavaScript. tests/e2e/sdks holds what all SDKs share. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { fileURLToPath } from "node:url";

import { Browser, Client } from "../dist/index.js";
import { replyWaitMs } from "../dist/waits.js";

const NOWHERE = fileURLToPath(new URL("nothing.sock", import.meta.url));

test("the wait outlasts the host's", () => {
  const table = readFileSync(new URL("../../../tests/sdks/waits.json", import.meta.url), "utf8");
  for (const { method, params, waitMs } of JSON.parse(table)) {
    assert.equal(replyWaitMs(method, params, 10_000), waitMs, method);
  }
});

test("bad input is refused before connecting", async () => {
  const client = new Client({ socketPath: NOWHERE });
  const cycle = {};
  cycle.self = cycle;
  for (const params of [{ x: 1n }, cycle, [1], null]) {
    await assert.rejects(client.request("ping", params), { kind: "invalid_params" });
  }
  assert.throws(() => new Client({ timeoutMs: NaN }), /positive number/);
  const tab = new Browser(client).tab(1);
  await assert.rejects(tab.goto("about:blank", { waitUntil: "idle" }), /not "idle"/);
});
