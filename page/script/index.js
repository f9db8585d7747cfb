// The entry of the script that runs in our own world of a document.

import { learn, resembling } from "./discovery.js";
import { elementOf } from "./dom.js";
import { frameOwners } from "./outline.js";
import { fetchOwnFile } from "./pdf-file.js";
import { answer } from "./refusal.js";
import { resolve } from "./registry.js";
import { connectHook, needsDiscovery, suspects } from "./work.js";
import * as operations from "./operations.js";
import * as shared from "./shared.js";

/** @type {Record<string, (argument: any, node: any) => unknown>} contract.ts checks each of them. */
const OPERATIONS = { ...operations };

/**
 * @param {string} token The name of the global through which the host calls.
 * @param {string} channel The name of the events that hook.js listens for.
 */
export function install(token, channel) {
  connectHook(channel);
  /** @type {object | undefined} */
  let extension;
  /** @type {Record<Op.Member, (...values: any[]) => unknown>} */
  const members = {
    run: (name, argument, node) => answer(() => OPERATIONS[name](argument, node)),
    runEach: (name, all) =>
      Promise.all(all.map((/** @type {unknown} */ one) => members.run(name, one))),
    survey: (name, argument, scope, isDiscovered) =>
      answer(async () => {
        if (!isDiscovered && needsDiscovery()) return null;
        return [(await OPERATIONS[name](argument, undefined)) ?? null, frameOwners({ scope })];
      }),
    // The argument is a further bundle, which asks for shared.js and gives its operations.
    extend: (load) => (
      (extension ??= Object.assign(
        OPERATIONS,
        load(() => shared),
      )),
      true
    ),
    element: (id) => elementOf(resolve(id)),
    fetchOwnFile,
    suspects,
    resembling: (most, ...sample) => resembling(sample, most),
    learn: (...nodes) => (learn(nodes), true),
    learnAmong: (nodes, verdicts) => (
      learn(nodes.filter((/** @type {Node} */ _, /** @type {number} */ at) => verdicts[at])),
      true
    ),
  };
  Reflect.set(globalThis, token, members);
  return document.contentType;
}
