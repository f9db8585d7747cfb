// What people's Open Browser Use scripts do, with only the import changed.

import { connectOpenBrowserUse, OpenBrowserUseClient } from "tabwire";

const [url, socketPath] = process.argv.slice(2);

const browser = await connectOpenBrowserUse({ socketPath, sessionId: "js-high" });
await browser.client.nameSession("Issue scan");
const page = await browser.newTab();
await page.goto(url, { waitUntil: "domcontentloaded" });
if ((await page.playwright.domSnapshot()).includes("Three open issues")) {
  console.log(await page.title());
}
await browser.client.finalizeTabs([]);
browser.close();

const client = new OpenBrowserUseClient({ socketPath, sessionId: "js-low" });
await client.connect();
const unsubscribe = client.onNotification((event) => void event.method);
const { id } = (await client.createTab()) as { id: number };
await client.executeCdp(id, "Page.navigate", { url });
const reply = await client.executeCdp(id, "Runtime.evaluate", { expression: "location.href" });
console.log((reply as { result: { value: string } }).result.value);
unsubscribe();
await client.finalizeTabs([]);
client.close();
