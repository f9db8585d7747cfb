// Playwright, as its own documentation uses it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { chromium } from "playwright-core";

import { becomes, endpoint, file, rig, shows, site, step } from "./harness.js";

let browser = await chromium.connectOverCDP(endpoint);
let context = browser.contexts()[0];
let page;

await step("it sees the real version, and none of the user's tabs", async () => {
  assert.equal(browser.version(), await rig("version"));
  const [first, ...others] = context.pages();
  assert.deepEqual([first.url(), others], ["about:blank", []]);
  await first.close();
});

await step("cookies work before any page is open", async () => {
  await context.addCookies([{ name: "early", value: "1", url: site }]);
  assert.equal((await context.cookies(site))[0].name, "early");
  assert.deepEqual(context.pages(), []);
});

await step("a new page, and locators", async () => {
  page = await context.newPage();
  assert.equal((await page.goto(site)).status(), 200);
  await page.getByLabel("Name").pressSequentially("Ada");
  await page.getByLabel("Size").selectOption("L");
  await page.getByRole("button", { name: "Greet" }).click();
  await shows(page, "Hello Ada L");
});

await step("a blank page in between", async () => {
  await page.goto("about:blank");
  await page.setContent("<script>document.title = origin</script>");
  assert.deepEqual([page.url(), await page.title()], ["about:blank", "null"]);
  await page.goBack();
  assert.equal(new URL(page.url()).origin, new URL(site).origin);
});

await step("cookies", async () => {
  await page.evaluate(() => (document.cookie = "late=2"));
  const names = async () => (await context.cookies(site)).map(({ name }) => name).sort();
  assert.deepEqual(await names(), ["early", "late"]);
  await assert.rejects(context.clearCookies(), /allow_clearing_cookies/);
  await context.clearCookies({ name: "early" });
  assert.equal(await page.evaluate(() => document.cookie), "late=2");
});

await step("dialogs", async () => {
  page.once("dialog", (dialog) => dialog.accept(`${dialog.message()} Grace`));
  await page.click("#ask");
  await shows(page, "Who? Grace");
  await page.press("#confirm", "Enter");
  await shows(page, "false");
});

await step("uploads", async () => {
  await page.setInputFiles("#file", file("a.txt", "by path"));
  await shows(page, "by path");
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), page.click("#file")]);
  await chooser.setFiles(file("b.txt", "by chooser"));
  await shows(page, "by chooser");
});

await step("downloads", async () => {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#save")]);
  assert.equal(download.suggestedFilename(), "report.txt");
  assert.equal(readFileSync(await download.path(), "utf8"), "from the server");
});

await step("request routing", async () => {
  await page.route("**/data.txt", (route) => route.fulfill({ body: "routed" }));
  await page.click("#load");
  await shows(page, "routed");
  await page.unrouteAll();
  await page.click("#load");
  await shows(page, "from the server");
});

await step("a viewport, and screenshots", async () => {
  await page.bringToFront();
  await page.setViewportSize({ width: 700, height: 600 });
  const png = await page.screenshot();
  assert.deepEqual([png.readUInt32BE(16), png.readUInt32BE(20)], [700, 600]);
  assert.deepEqual(await rig("pixel", png.toString("base64")), [0, 128, 255]);
});

await step("scripts, bindings, the console and workers", async () => {
  await page.addInitScript(() => (window.early = (window.early ?? 0) + 1));
  await page.exposeFunction("twice", (number) => 2 * number);
  await page.reload();
  assert.equal(await page.evaluate(() => window.twice(window.early)), 2);
  const start = () => void new Worker(URL.createObjectURL(new Blob(["console.log('Working')"])));
  const [worker, message] = await Promise.all([
    page.waitForEvent("worker"),
    page.waitForEvent("console", (message) => message.type() === "log"),
    page.evaluate(start),
  ]);
  assert.deepEqual([await worker.evaluate(() => 6 * 7), message.text()], [42, "Working"]);
});

const innermost = () => page.frameLocator("iframe").frameLocator("iframe");

await step("cross-site frames", async () => {
  await page.route("**/third.test*/**", (route) => route.continue());
  await page.goto(`${site}/?frames`);
  await innermost().locator("#code").fill("deep");
  await innermost().locator("#send").click();
  await shows(page, "third.test deep");
  const early = page.frames().map((frame) => frame.evaluate(() => window.early));
  assert.deepEqual(await Promise.all(early), [1, 1, 1]);
});

await step("newCDPSession", async () => {
  const session = await context.newCDPSession(page);
  const contexts = [];
  session.on("Runtime.executionContextCreated", ({ context }) => contexts.push(context));
  await session.send("Runtime.enable");
  assert(contexts.some(({ auxData }) => auxData.isDefault));
  await session.send("Runtime.disable");
  await session.detach();
  const inFrame = await context.newCDPSession(page.frames()[1]);
  const { result } = await inFrame.send("Runtime.evaluate", { expression: "location.hostname" });
  assert.equal(result.value, "other.test");
  await page.reload();
  assert.equal(await page.evaluate(() => window.early), 1);
});

await step("a new context is refused", () =>
  assert.rejects(
    browser.newContext(),
    /cannot make browser contexts.*contexts\(\)\[0\].*--shared-contexts/s,
  ),
);

await step("a data: URL is refused with the reason", () =>
  assert.rejects(page.goto("data:text/html,Hello"), /no extension take a tab to a data: URL/),
);

await step("a trace holds the page's events, and says which process shows it", async () => {
  await browser.startTracing(page);
  await page.reload();
  await page.evaluate(() => performance.mark("é marked"));
  const { traceEvents } = JSON.parse(await browser.stopTracing());
  const named = (wanted) => traceEvents.filter(({ name }) => name === wanted);
  const [{ pid }] = named("é marked");
  const isPage = (frame) => !frame.parent && frame.url === page.url() && frame.processId === pid;
  assert(named("TracingStartedInBrowser")[0].args.data.frames.some(isPage));
  assert(named("FrameCommittedInBrowser").some(({ args }) => isPage(args.data)));
});

await step("a password manager's frame and a new host cost the page nothing", async () => {
  await page.route("**/data.txt", (route) => route.fulfill({ body: "still routed" }));
  for (const fault of ["offerPassword", "killHost"]) {
    const before = await page.evaluateHandle(() => document);
    await rig(fault, page.url());
    await becomes(() => before.evaluate(() => "kept").catch(() => "lost"), "lost");
    await becomes(() => page.evaluate(() => window.twice(window.early)), 2);
    await page.click("#load");
    await shows(page, "still routed");
    await innermost().locator("#code").fill(fault);
    await innermost().locator("#send").click();
    await shows(page, `third.test ${fault}`);
  }
});

await step("reconnecting, by the HTTP address", async () => {
  await browser.close();
  browser = await chromium.connectOverCDP(endpoint.replace("ws:", "http:"));
  context = browser.contexts()[0];
  assert.equal(context.pages().length, 1);
  page = context.pages()[0];
  assert.equal(await innermost().locator("#code").inputValue(), "killHost");
  await page.click("#load");
  await shows(page, "from the server");
});

await rig("leftAlone");

await step("popups", async () => {
  const [tab] = await Promise.all([context.waitForEvent("page"), page.click("#tab")]);
  await becomes(() => tab.title(), "Child");
  await tab.close();
  const [popup] = await Promise.all([page.waitForEvent("popup"), page.click("#window")]);
  await popup.fill("#code", "token");
  await popup.click("#send");
  await shows(page, "other.test token");
  await Promise.all([popup.waitForEvent("close"), popup.evaluate(() => void setTimeout(close))]);
  assert.deepEqual(context.pages(), [page]);
});

await step("a popup that begins with a dialog", async () => {
  const messages = [];
  context.once("dialog", (dialog) => (messages.push(dialog.message()), dialog.accept()));
  const [popup] = await Promise.all([page.waitForEvent("popup"), page.click("#noisy")]);
  await popup.fill("#code", "after the alert");
  assert.deepEqual(messages, ["Early"]);
  await popup.close();
});

await step("a download in a new tab", async () => {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#save-in-tab")]);
  assert.equal(download.suggestedFilename(), "table.csv");
  assert.equal(readFileSync(await download.path(), "utf8"), "a,b\n");
});

await page.close();
await browser.close();
await rig("userIsBack");
