// Keeps the matches of a few selectors between calls, since each search goes through the whole page.

import { isObserved, knownRoots, mutationCount } from "./changes.js";

const MAX_KEPT = 16;

/** @type {Map<string, readonly Element[]>} */
const kept = new Map();

/**
 * The matches in the document and its known shadow trees.
 * @param {string} selector It may ask only for tags, and for attributes by their names.
 */
export function selectAll(selector) {
  mutationCount();
  if (!isObserved() || kept.size > MAX_KEPT) forgetSelections();
  const found =
    kept.get(selector) ?? knownRoots().flatMap((root) => [...root.querySelectorAll(selector)]);
  kept.set(selector, found);
  return found;
}

export function forgetSelections() {
  kept.clear();
}

/** @param {MutationRecord} mutation */
export function outdateSelections({ attributeName, addedNodes, removedNodes }) {
  if (!kept.size) return;
  if ([...addedNodes, ...removedNodes].some((node) => node instanceof Element)) forgetSelections();
  for (const selector of attributeName ? kept.keys() : [])
    if (selector.includes(`[${attributeName}`)) kept.delete(selector);
}
