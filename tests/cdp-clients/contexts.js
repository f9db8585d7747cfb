// `serve-cdp --shared-contexts`, and what a context sets up for its popups.

import assert from "node:assert/strict";

import { chromium } from "playwright-core";

import { becomes, endpoint, rig, site, step } from "./harness.js";

const browser = await chromium.connectOverCDP(endpoint);
const profile = browser.contexts()[0];
const [first] = profile.pages();
const cookies = async () => (await profile.cookies(site)).map(({ name, value }) => name + value);

await step("a context has the user's cookies, and leaves them as they are", async () => {
  await profile.addCookies([{ name: "login", value: "1", url: site }]);
  const before = await cookies();
  const page = await browser.newPage({ viewport: { width: 500, height: 400 } });
  await page.goto(site);
  assert.match(await page.evaluate(() => `${innerWidth} ${document.cookie}`), /^500 .*login=1/);
  assert.deepEqual(profile.pages(), [first]);

  const shares = /shares the user's profile/;
  await assert.rejects(page.context().clearCookies(), shares);
  await assert.rejects(page.context().clearCookies({ name: "login" }), shares);
  await assert.rejects(
    page.context().addCookies([{ name: "login", value: "2", url: site }]),
    shares,
  );
  await assert.rejects(browser.newContext({ storageState: { cookies: [], origins: [] } }), shares);
  await assert.rejects(browser.newContext({ proxy: { server: site } }), shares);
  await page.close();
  assert.deepEqual(await cookies(), before);
});

const context = await browser.newContext({ extraHTTPHeaders: { "x-client": "yes" } });
const requests = [];
await context.addInitScript(() => (window.planted = "planted"));
await context.route("**/routed*", (route) => {
  const request = route.request();
  const { referer, "x-client": header } = request.headers();
  requests.push([request.method(), referer, header]);
  const body =
    "<script>document.title = `${window.planted} ${!!opener} ${history.length}`</script>";
  return route.fulfill({ contentType: "text/html", body });
});
const page = await context.newPage();
const warnings = [];
page.on("console", (message) => /^tabwire: /.test(message.text()) && warnings.push(message.text()));
await page.goto(site);

async function popupOf(html) {
  await page.setContent(html);
  return (await Promise.all([page.waitForEvent("popup"), page.click("#go")]))[0];
}
const button = (script) => `<button id=go onclick="${script}">Go</button>`;

await step("a popup's first page gets the routes, headers and init scripts", async () => {
  for (const [html, method, hasOpener] of [
    ["<a id=go href=routed target=_blank>Go</a>", "GET", false],
    [
      "<form action=routed method=post target=_blank><button id=go>Go</button></form>",
      "POST",
      false,
    ],
    ["<a id=go href=routed target=_blank rel=opener>Go</a>", "GET", true],
    [button("window.open('routed', '', 'noopener')"), "GET", false],
    [button("window.open('routed', 'named')"), "GET", true],
  ]) {
    const popup = await popupOf(html);
    assert.equal(popup.url(), `${site}/routed`, html);
    await popup.waitForLoadState();
    assert.equal(await popup.title(), `planted ${hasOpener} 1`, html);
    assert.deepEqual(requests.splice(0), [[method, `${site}/`, "yes"]], html);
    await popup.close();
  }
  assert.deepEqual(warnings, []);
});

await step("a popup that closes at once is reported", async () => {
  for (const url of ["", "routed"]) {
    const popup = await popupOf(button(`w = window.open('${url}'); w.close(); was = w.closed`));
    await becomes(() => popup.isClosed(), true);
    assert.equal(await page.evaluate("was && w.closed"), true);
  }
});

const tabCount = async () =>
  (await (await fetch(`${endpoint.replace("ws:", "http:")}/json/list`)).json()).length;

await step("a dialog in a paused popup can be answered", async () => {
  context.once("dialog", (dialog) => dialog.accept());
  const popup = await popupOf(button("answer = window.open().confirm()"));
  assert.equal(await page.evaluate("answer"), true);
  await popup.close();
});

await step("a popup that only downloads closes", async () => {
  await page.setContent(button("window.open('table.csv')"));
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#go")]);
  assert.equal(await download.failure(), null);
  await becomes(tabCount, 2);
});

await step("a popup that gets away is reported", async () => {
  await popupOf(button("window.open().location = 'child.html'"));
  await becomes(() => /could not be paused/.test(warnings.at(-1)), true);
});

await step("closing a context closes its pages and popups, and no others", async () => {
  assert.equal(context.pages().length, 2);
  await context.close();
  assert.deepEqual([await tabCount(), first.isClosed()], [1, false]);
});

await browser.close();
await rig("userIsBack");
