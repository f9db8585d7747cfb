// Keeps the matches of a few selectors between calls, since each search goes through the whole page.

import { isObserved, knownRoots, mutationCount, shadowRoots } from "./changes.js";
import { holds, isA } from "./dom.js";

const MAX_KEPT = 16;
/** After so many looks at the elements that come and go, searching anew costs less. */
const MAX_CHECKS = 300;

/** @type {Map<string, readonly Element[]>} */
const kept = new Map();
let checkCount = 0;
/** @type {Element[]} */
let hosts = [];

/**
 * The matches in the document and its known shadow trees.
 * @param {string} selector It may ask only for tags, and for attributes by their names.
 */
export function selectAll(selector) {
  mutationCount();
  if (!isObserved() || kept.size > MAX_KEPT) forgetSelections();
  hosts = [...shadowRoots()].map(({ host }) => host);
  const found =
    kept.get(selector) ?? knownRoots().flatMap((root) => [...root.querySelectorAll(selector)]);
  kept.set(selector, found);
  return found;
}

export function forgetSelections() {
  kept.clear();
  checkCount = 0;
}

/** @param {MutationRecord} mutation */
export function outdateSelections({ attributeName, addedNodes, removedNodes }) {
  if (!kept.size) return;
  for (const node of [...addedNodes, ...removedNodes]) {
    if (!(node instanceof Element)) continue;
    checkCount += 1 + hosts.length;
    // No query looks into the shadow trees that come or go with an element.
    if (checkCount > MAX_CHECKS || hosts.some((host) => holds(node, host)))
      return forgetSelections();
    for (const selector of kept.keys())
      if (isA(node, selector) || Element.prototype.querySelector.call(node, selector))
        kept.delete(selector);
  }
  for (const selector of attributeName ? kept.keys() : [])
    if (selector.includes(`[${attributeName}`)) kept.delete(selector);
}
