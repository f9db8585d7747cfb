/** Carries out the operations of tests/e2e/sdks/driver.rs with the TypeScript SDK. */

import { createInterface } from "node:readline";

import { type Browser, type Options, TabwireError, connectOpenBrowserUse } from "tabwire";

type Operation =
  | ["connect", Options]
  | ["request", string, object]
  | ["bridge", string, Array<[string, unknown]>, object]
  | ["page", number | null, string, object]
  | ["innerText", number, string, number]
  | ["tab", number, string, ...unknown[]]
  | ["routine", string, Record<string, string>, boolean]
  | ["subscribe" | "unsubscribe" | "newTab" | "finish" | "close"];

let browser: Browser;
let unsubscribe: () => void;

function send(message: object): void {
  console.log(JSON.stringify(message));
}

function invoke(owner: object, name: string, args: unknown[]): unknown {
  const method = name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
  return Reflect.apply(Reflect.get(owner, method), owner, args);
}

async function perform(operation: Operation): Promise<unknown> {
  switch (operation[0]) {
    case "connect":
      return void (browser = await connectOpenBrowserUse(operation[1]));
    case "subscribe":
      return void (unsubscribe = browser.client.onNotification(send));
    case "unsubscribe":
      return unsubscribe();
    case "request":
      return browser.client.request(operation[1], operation[2]);
    case "bridge": {
      const [, method, required, optional] = operation;
      return invoke(browser.client, method, [...required.map(([, value]) => value), optional]);
    }
    case "page": {
      const [, tabId, tool, args] = operation;
      return invoke((tabId === null ? browser : browser.tab(tabId)).page, tool, [args]);
    }
    case "newTab":
      return (await browser.newTab()).id;
    case "innerText": {
      const [, tabId, selector, timeoutMs] = operation;
      return browser.tab(tabId).playwright.locator(selector).innerText({ timeoutMs });
    }
    case "tab":
      return invoke(browser.tab(operation[1]), operation[2], operation.slice(3));
    case "routine":
      return browser.client.runRoutine(operation[1], operation[2], { dryRun: operation[3] });
    case "finish": {
      await using ending = browser;
      return void ending;
    }
    case "close":
      return browser.close();
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const [id, ...operation] = JSON.parse(line) as [number, ...Operation];
  perform(operation).then(
    (result) => send({ id, result }),
    (error: unknown) => {
      const { kind, hint } = error instanceof TabwireError ? error : { kind: "untyped", hint: "" };
      send({ id, error: { kind, message: `${String(error)} (${hint})` } });
    },
  );
}
