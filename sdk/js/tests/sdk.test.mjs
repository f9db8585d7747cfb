/** What is particular to JavaScript. tests/e2e/sdks holds what all SDKs share. */

import assert from "node:assert/strict";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import test from "node:test";
import { fileURLToPath } from "node:url";

import { socketFolders } from "../dist/folders.js";
import { Browser, OpenBrowserUseClient } from "../dist/index.js";
import { replyWaitMs } from "../dist/waits.js";

const NOWHERE = fileURLToPath(new URL("nothing.sock", import.meta.url));

test("the wait outlasts the host's", () => {
  const table = readFileSync(new URL("../../../tests/sdks/waits.json", import.meta.url), "utf8");
  for (const { method, params, waitMs } of JSON.parse(table)) {
    assert.equal(replyWaitMs(method, params, 10_000), waitMs, method);
  }
});

test("bad input is refused before connecting", async () => {
  const client = new OpenBrowserUseClient({ socketPath: NOWHERE });
  const cycle = {};
  cycle.self = cycle;
  for (const params of [{ x: 1n }, cycle, [1], null]) {
    await assert.rejects(client.request("ping", params), { kind: "invalid_params" });
  }
  assert.throws(() => new OpenBrowserUseClient({ timeoutMs: NaN }), /positive number/);
  const tab = new Browser(client).tab(1);
  await assert.rejects(tab.goto("about:blank", { waitUntil: "idle" }), /not "idle"/);
  await assert.rejects(new Browser(client).newTab("about:blank"), { kind: "invalid_params" });
});

test("the usual folders include those of confined browsers", (context) => {
  const home = mkdtempSync(join(tmpdir(), "tw"));
  context.after(() => rmSync(home, { recursive: true }));
  const runs = [".local/share", "snap/safe/common", ".var/app/safe/data", "snap/open/common"];
  const folders = runs.map((run) => join(home, run, "tabwire/run"));
  folders.forEach((folder) => mkdirSync(folder, { mode: 0o700, recursive: true }));
  chmodSync(folders.pop(), 0o777);
  const unset = { TABWIRE_HOME: "", TABWIRE_SOCKET_DIR: "", XDG_DATA_HOME: "" };
  Object.assign(process.env, { HOME: home, ...unset });
  const found = socketFolders().filter((folder) => folder.startsWith(home));
  assert.deepEqual(found, folders);
});
