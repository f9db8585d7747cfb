// The short form of lines, in which a result's text tells of a page.

import { describe } from "./describe.js";
import { elementOf } from "./dom.js";
import { isLabelled, CONTROL_ROLES } from "./roles.js";
import { CELL_ROLES } from "./tables.js";

/** @import {Line} from "./describe.js" */
/** @import {Item} from "./walk.js" */

const LAYOUT_ROLES =
  /^(generic|group|list|listitem|figure|form|main|banner|contentinfo|complementary|navigation|search|region|article|rowgroup|toolbar|tablist|tabpanel|separator|paragraph|img|presentation)$/;
/** Their label says what the reader does not need for acting. */
const LANDMARK_ROLES = /^(main|banner|contentinfo|complementary|navigation|separator)$/;

/**
 * Whether an item tells no more than how the page is laid out.
 * @param {Item} item
 */
export function isLayout(item) {
  if (item.isControl || item.isScrollable || item.isFeed || item.text) return false;
  if (item.role === "option" || !LAYOUT_ROLES.test(item.role)) return false;
  const element = elementOf(item.node);
  const hasName = isLabelled(element) || element.getAttribute("alt");
  return LANDMARK_ROLES.test(item.role) || (!hasName && element.localName !== "fieldset");
}

/**
 * A drop-down's own line has its value.
 * @param {Item} item
 */
export function isListedOption({ node }) {
  return node instanceof HTMLOptionElement && !node.closest("select[multiple],select[size]");
}

/**
 * For the first of each run of plain cells in a row, the others. They share its line.
 * @param {Item[]} items
 * @returns {Map<Item, Item[]>}
 */
export function cellRuns(items) {
  /** @type {Map<Item, Item[]>} */
  const runs = new Map();
  /** @type {Item | undefined} */
  let first;
  for (const item of items) {
    const isPlain = CELL_ROLES.has(item.role) && item.isLeaf && !item.isControl && !item.isSilent;
    if (isPlain && first && first.parent === item.parent) runs.get(first)?.push(item);
    else if ((first = isPlain ? item : undefined)) runs.set(item, []);
  }
  return runs;
}

/**
 * @param {Item} item
 * @param {Item[]} [nextCells]
 * @returns {Line}
 */
export function describeBriefly(item, nextCells = []) {
  const line = describe(item);
  if (nextCells.length) {
    const name = [line, ...nextCells.map(describe)].map(cellText).join(" | ");
    return { ...line, role: "cells", name, notes: [] };
  }
  const notes = line.notes.filter((note) => note.name !== "level");
  // Where the role says that it can be operated, only `disabled` and `inert` are news.
  return { ...line, notes, isActionable: line.isActionable && !CONTROL_ROLES.has(line.role) };
}

/** @param {Line} cell */
function cellText({ name, notes }) {
  const remarks = notes.map((note) => ` (${[note.name, note.word ?? note.text].join(" ").trim()})`);
  return name.replaceAll("|", "\\|") + remarks.join("");
}
