// What the scripts share. `tests/e2e/endpoint.rs` runs each with the endpoint's URL and the site's.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import WebSocket from "ws";

export const [endpoint, site] = process.argv.slice(2);
export const folder = mkdtempSync(join(tmpdir(), "client"));

const answers = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
process.stdin.unref();

/** Has the Rust side do or check something that a CDP client cannot. */
export async function rig(...words) {
  console.log(JSON.stringify(words));
  process.stdin.ref();
  const { value } = await answers.next();
  process.stdin.unref();
  return JSON.parse(value);
}

export async function step(name, run) {
  const start = performance.now();
  await run().catch((error) => {
    throw new Error(`Failed: ${name}`, { cause: error });
  });
  console.error(`ok ${name} (${Math.round(performance.now() - start)} ms)`);
}

export function file(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

/** Waits until `probe` gives `expected`. */
export async function becomes(probe, expected) {
  const deadline = Date.now() + 20_000;
  for (;;) {
    try {
      return assert.deepEqual(await probe(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(20);
    }
  }
}

/** Waits until the page's output element shows `text`, with either library. */
export const shows = (page, text) =>
  becomes(() => page.evaluate(() => document.querySelector("#out").value), text);

/** A client with no library in between. */
export async function plainClient(url = endpoint) {
  const socket = new WebSocket(url);
  const messages = [];
  const waiting = new Map();
  socket.on("message", (data) => {
    const message = JSON.parse(data);
    messages.push(message);
    waiting.get(message.id)?.(message);
  });
  await once(socket, "open");
  const send = async (method, params, sessionId) => {
    const id = waiting.size + 1;
    const { result, error } = await new Promise((resolve) => {
      waiting.set(id, resolve);
      socket.send(JSON.stringify({ id, method, params, sessionId }));
    });
    if (error) throw Object.assign(new Error(error.message), error);
    return result;
  };
  const heard = (method) =>
    messages.filter((message) => message.method === method).map(({ params }) => params);
  return { socket, messages, send, heard };
}
