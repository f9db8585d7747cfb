// What a client meets when the user steps in.

import assert from "node:assert/strict";
import { once } from "node:events";

import { chromium } from "playwright-core";

import { becomes, endpoint, rig, shows, site, step } from "./harness.js";

const browser = await chromium.connectOverCDP(endpoint);
const context = browser.contexts()[0];
const page = await context.newPage();
const failure = (work) =>
  work.then(
    () => "none",
    (error) => error.message,
  );

await step("a visit waits for the user's answer", async () => {
  await rig("policy", "unlisted = 'ask'");
  const [declined] = await Promise.all([failure(page.goto(site)), rig("press", "No")]);
  assert.match(declined, /The user said no/);
  await rig("policy", "unlisted = 'ask'\nallow = ['main.test']");
  await page.goto(site);
  const unlisted = site.replace("main.test", "other.test");
  await Promise.all([page.goto(unlisted), rig("press", "Allow once")]);
  assert.equal(await page.evaluate(() => location.origin), unlisted);
});

await step("a pause stops commands and connections, and the page goes on after it", async () => {
  await page.route("**/data.txt", (route) => route.fulfill({ body: "routed" }));
  await rig("press", "Pause");
  await becomes(async () => /has paused/.test(await failure(page.mouse.move(1, 1))), true);
  await assert.rejects(chromium.connectOverCDP(endpoint), /has paused/);
  await rig("press", "Resume");
  await becomes(() => page.evaluate(() => document.title), "Orders");
  await page.click("#load");
  await shows(page, "routed");
});

await step("a stop closes the pages", async () => {
  await Promise.all([page.waitForEvent("close"), rig("press", "Stop")]);
  await assert.rejects(context.newPage(), /has stopped/);
});

await step("clients are disconnected when the browser exits", async () => {
  await Promise.all([once(browser, "disconnected"), rig("quit")]);
  await assert.rejects(chromium.connectOverCDP(endpoint), /503/);
});
