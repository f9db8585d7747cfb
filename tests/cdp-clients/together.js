// Several clients at once, and the endpoint's own surface.

import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { json } from "node:stream/consumers";

import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";
import WebSocket from "ws";

import { becomes, endpoint, plainClient, rig, shows, site, step } from "./harness.js";

const address = endpoint.replace("ws:", "http:");
const request = async (url, headers) => (await once(get(url, { headers }), "response"))[0];

await step("every route needs the secret, our Host and no page's Origin", async () => {
  const { origin, port } = new URL(address);
  const wrong = address.slice(0, -1) + (address.endsWith("0") ? "1" : "0");
  for (const route of ["", "/json", "/json/version", "/json/list", "/devtools/page/1"]) {
    for (const [base, headers] of [
      [origin, {}],
      [wrong, {}],
      [address, { Host: `main.test:${port}` }],
      [address, { Origin: site }],
    ]) {
      assert.equal((await request(base + route, headers)).resume().statusCode, 403);
      const socket = new WebSocket(base.replace("http:", "ws:") + route, { headers });
      assert.match((await once(socket, "error"))[0].message, /403/);
    }
  }
  const version = await json(await request(`${address}/json/version`));
  assert.equal(version.webSocketDebuggerUrl, endpoint);
  assert.deepEqual(await json(await request(`${address}/json/list`)), []);
});

const playwright = await chromium.connectOverCDP(endpoint);
const context = playwright.contexts()[0];
const [page] = context.pages();
await page.goto(`${site}/?frames`);
const browser = await puppeteer.connect({ browserWSEndpoint: endpoint, defaultViewport: null });
const [same] = await browser.pages();

await step("two clients work in one page", async () => {
  await page.fill("#who", "Both");
  await same.click("#greet");
  await shows(page, "Hello Both S");
  await same.reload();
  await page.frameLocator("iframe").locator("#code").fill("shared");
  const frame = await same.waitForFrame((frame) => frame.url().includes("other.test"));
  await frame.click("#send");
  await shows(same, "other.test shared");
});

await step("each sees the other's pages come and go", async () => {
  const [seen, made] = await Promise.all([context.waitForEvent("page"), browser.newPage()]);
  await Promise.all([seen.waitForEvent("close"), made.close()]);
});

await step("what a client switched on ends with it, and the other goes on", async () => {
  await same.setViewport({ width: 321, height: 400 });
  await same.evaluateOnNewDocument(() => (window.planted = true));
  await same.setRequestInterception(true);
  await assert.rejects(
    page.route("**", () => {}),
    /already intercepts/,
  );
  await page.unrouteAll();
  await browser.close();
  await becomes(() => page.evaluate(() => innerWidth === 321), false);
  await page.reload();
  assert.equal(await page.evaluate(() => window.planted), undefined);
  await page.click("#load");
  await shows(page, "from the server");
});

const plain = await plainClient();

await step("a bad message gets an error, and the connection lasts", async () => {
  for (const text of [
    "{",
    "[]",
    '{"id":"a"}',
    '{"id":900}',
    '{"id":901,"method":"A.b","params":1}',
  ]) {
    plain.socket.send(text);
  }
  await becomes(() => plain.messages.filter(({ error }) => error).length, 5);
  await assert.rejects(plain.send("Page.enable", {}, "ABC"), { code: -32001 });
  await assert.rejects(plain.send("SystemInfo.getInfo"), { code: -32601 });
  await assert.rejects(plain.send("Browser.crash"), { code: -32601 });
  await assert.rejects(plain.send("Target.createTarget", { url: "chrome://quit" }), /could end/);
});

await step(
  "a user's tab is out of reach until it is claimed, and after it is given back",
  async () => {
    const targetId = await rig("openUsersTab");
    const listed = async () =>
      (await plain.send("Target.getTargets")).targetInfos.map(
        ({ type, title }) => `${type} ${title}`,
      );
    assert.deepEqual(
      (await listed()).filter((line) => line.startsWith("page")),
      ["page Orders"],
    );
    assert.equal((await listed()).filter((line) => line.startsWith("iframe")).length, 2);
    for (const method of ["attachToTarget", "closeTarget", "activateTarget", "getTargetInfo"]) {
      await assert.rejects(
        plain.send(`Target.${method}`, { targetId, flatten: true }),
        /No target/,
      );
    }
    const [claimed] = await Promise.all([context.waitForEvent("page"), rig("claim")]);
    assert.equal(await claimed.title(), "Private");
    await Promise.all([claimed.waitForEvent("close"), rig("dragOut")]);
  },
);

await step("the policy holds, and a page that meets it can go on", async () => {
  const bank = site.replace("main.test", "bank.test");
  const visitor = await context.newPage();
  await visitor.goto(bank);
  await visitor.evaluate(() => (document.cookie = "account=1"));
  const seesCookie = async () => (await context.cookies()).some(({ name }) => name === "account");
  assert(await seesCookie());

  await rig("policy", "block = ['bank.test']");
  await assert.rejects(visitor.mouse.click(5, 5), /off limits/);
  await assert.rejects(visitor.evaluate("document.cookie"));
  assert(!(await seesCookie()));
  await assert.rejects(context.addCookies([{ name: "a", value: "1", url: bank }]), /off limits/);
  await assert.rejects(plain.send("Target.createTarget", { url: bank }), /"bank.test" in block/);
  const latecomer = await chromium.connectOverCDP(endpoint);
  const urls = latecomer
    .contexts()[0]
    .pages()
    .map((page) => page.url());
  assert.deepEqual(urls, [page.url()]);
  await latecomer.close();

  await visitor.goto(site);
  await assert.rejects(visitor.goto(bank), /"bank.test" in block/);
  const [stopped] = await Promise.all([
    visitor.waitForEvent("requestfailed"),
    visitor.evaluate((url) => void (location.href = url), bank),
  ]);
  assert.match(stopped.failure().errorText, /BLOCKED_BY_CLIENT/);
  await becomes(async () => (await json(await request(`${address}/json/list`))).length, 1);
  await plain.send("Target.getTargets");
  await visitor.goto(site);
  await visitor.click("#greet");
  await shows(visitor, "Hello  S");
  await visitor.close();

  await rig("policy", "allow_clearing_cookies = true");
  await context.clearCookies();
  assert.deepEqual(await context.cookies(), []);
});

await step("discovery follows titles and addresses", async () => {
  await plain.send("Target.setDiscoverTargets", { discover: true });
  await page.evaluate(() => ((document.title = "Renamed"), (location.hash = "part")));
  const latest = () => plain.heard("Target.targetInfoChanged").at(-1).targetInfo;
  await becomes(() => [latest().title, latest().url], ["Renamed", `${site}/?frames#part`]);
  await plain.send("Target.activateTarget", { targetId: latest().targetId });
});

await step("a page has a WebSocket of its own", async () => {
  const [listed] = await json(await request(`${address}/json/list`));
  const direct = await plainClient(listed.webSocketDebuggerUrl);
  const evaluate = async (expression) =>
    (await direct.send("Runtime.evaluate", { expression })).result.value;
  const numbers = Array.from({ length: 300 }, (_, index) => index);
  await evaluate("window.count = 0");
  assert.deepEqual(await Promise.all(numbers.map(() => evaluate("count++"))), numbers);
  assert.equal(await evaluate(`"${"x".repeat(2_000_000)}".length`), 2_000_000);
  await Promise.all([once(direct.socket, "close"), page.close()]);
});

await step("Browser.close disconnects only the client that sent it", async () => {
  await Promise.all([once(plain.socket, "close"), plain.send("Browser.close")]);
  await (await context.newPage()).close();
});

await rig("leftAlone");
await playwright.close();
