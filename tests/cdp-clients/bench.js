// Times one Playwright script through the endpoint and on a debugging port, in alternating rounds.

import assert from "node:assert/strict";
import process from "node:process";

import { chromium } from "playwright-core";

const [tabwire, site, direct] = process.argv.slice(2);
const ROUNDS = 9;

const times = new Map();

async function run(way, url) {
  const part = async (name, work) => {
    const start = performance.now();
    const result = await work();
    if (!times.has(name)) times.set(name, { name, direct: [], tabwire: [] });
    times.get(name)[way].push(performance.now() - start);
    return result;
  };
  await part("the whole script", async () => {
    const browser = await part("connect", () => chromium.connectOverCDP(url));
    const page = await part("open a page", () => browser.contexts()[0].newPage());
    const shows = (text) => page.locator("#out", { hasText: text }).waitFor();
    await part("3 navigations", async () => {
      for (const path of ["/", "/child.html", "/"]) await page.goto(site + path);
    });
    await part("10 forms", async () => {
      for (let count = 0; count < 10; count++) {
        await page.getByLabel("Name").fill(`Ada ${count}`);
        await page.getByLabel("Size").selectOption("L");
        await page.getByRole("button", { name: "Greet" }).click();
        await shows(`Hello Ada ${count} L`);
      }
    });
    await part("50 evaluations", async () => {
      for (let count = 0; count < 50; count++) assert.equal(await page.title(), "Orders");
    });
    await part("a routed request", async () => {
      await page.route("**/data.txt", (route) => route.fulfill({ body: "routed" }));
      await page.click("#load");
      await shows("routed");
      await page.unrouteAll();
    });
    await part("a screenshot", () => page.screenshot());
    await part("cross-site frames", async () => {
      await page.goto(`${site}/?frames`);
      const frame = page.frameLocator("iframe").frameLocator("iframe");
      await frame.locator("#code").fill("deep");
      await frame.locator("#send").click();
      await shows("third.test deep");
    });
    await part("close", () => page.close().then(() => browser.close()));
  });
}

for (let round = 0; round <= ROUNDS; round++) {
  await run("direct", direct);
  await run("tabwire", tabwire);
  // The first round warms both up.
  if (round === 0) times.clear();
}
console.log(JSON.stringify([...times.values()]));
