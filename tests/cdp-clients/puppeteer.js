// Puppeteer, as its own documentation uses it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import puppeteer from "puppeteer-core";

import { becomes, endpoint, file, folder, rig, shows, site, step } from "./harness.js";

const next = (emitter, event) => new Promise((resolve) => emitter.once(event, resolve));
const downloadPath = join(folder, "downloads");
let browser = await puppeteer.connect({
  browserWSEndpoint: endpoint,
  downloadBehavior: { policy: "allow", downloadPath },
});
let page;

await step("a new page, and locators", async () => {
  assert.equal(await browser.version(), `Chrome/${await rig("version")}`);
  const [first, ...others] = await browser.pages();
  assert.deepEqual([first.url(), others], ["about:blank", []]);
  await first.close();
  page = await browser.newPage();
  assert.equal((await page.goto(site)).status(), 200);
  await page.locator("::-p-aria(Name)").fill("Ada");
  await page.select("#size", "L");
  await page.locator("::-p-text(Greet)").click();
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
  await browser.setCookie({ name: "mine", value: "1", domain: "main.test" });
  assert.match(await page.evaluate(() => document.cookie), /mine=1/);
  await browser.deleteCookie((await browser.cookies()).find(({ name }) => name === "mine"));
  assert.doesNotMatch(await page.evaluate(() => document.cookie), /mine/);
});

await step("dialogs", async () => {
  page.once("dialog", (dialog) => dialog.accept(`${dialog.message()} Grace`));
  await page.click("#ask");
  await shows(page, "Who? Grace");
});

await step("uploads", async () => {
  await (await page.$("#file")).uploadFile(file("a.txt", "by path"));
  await shows(page, "by path");
  const [chooser] = await Promise.all([page.waitForFileChooser(), page.click("#file")]);
  await chooser.accept([file("b.txt", "by chooser")]);
  await shows(page, "by chooser");
});

await step("downloads", async () => {
  await page.click("#save");
  await becomes(() => readFileSync(join(downloadPath, "report.txt"), "utf8"), "from the server");
});

await step("request interception", async () => {
  const route = (request) =>
    request.url().endsWith("data.txt") ? request.respond({ body: "routed" }) : request.continue();
  await page.setRequestInterception(true);
  page.on("request", route);
  await page.click("#load");
  await shows(page, "routed");
});

await step("screenshots", async () => {
  await page.bringToFront();
  const png = await page.screenshot({ encoding: "base64" });
  assert.deepEqual(await rig("pixel", png), [0, 128, 255]);
  assert.equal(await page.evaluate(() => innerWidth), 800);
});

const innermost = () => page.waitForFrame((frame) => frame.url().includes("third.test"));

await step("cross-site frames", async () => {
  await page.goto(`${site}/?frames`);
  const frame = await innermost();
  await frame.locator("#code").fill("deep");
  await frame.locator("#send").click();
  await shows(page, "third.test deep");
});

await step("createCDPSession", async () => {
  const session = await page.createCDPSession();
  const { result } = await session.send("Runtime.evaluate", { expression: "document.title" });
  assert.equal(result.value, "Orders");
  await session.detach();
});

await step("contexts and the window are refused", async () => {
  await assert.rejects(browser.createBrowserContext(), /cannot make browser contexts/);
  await assert.rejects(browser.setWindowBounds("1", { width: 300 }), /window is the user's/);
});

await step("close() only disconnects, and reconnecting finds the page", async () => {
  await browser.close();
  browser = await puppeteer.connect({ browserWSEndpoint: endpoint, defaultViewport: null });
  const pages = await browser.pages();
  assert.deepEqual(
    pages.map((page) => page.url()),
    [`${site}/?frames`],
  );
  page = pages[0];
  assert.equal(await (await innermost()).$eval("#code", (input) => input.value), "deep");
  await page.click("#load");
  await shows(page, "from the server");
});

await rig("leftAlone");

await step("popups", async () => {
  const [popup] = await Promise.all([next(page, "popup"), page.click("#window")]);
  await popup.locator("#code").fill("token");
  await popup.locator("#send").click();
  await shows(page, "other.test token");
  await popup.close();
  assert.deepEqual(await browser.pages(), [page]);
});

await page.close();
await browser.disconnect();
await rig("userIsBack");
