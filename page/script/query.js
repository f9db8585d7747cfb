// From a selector to the element that it means.

import { bareLine, describe, isModal } from "./describe.js";
import { clip, elementOf, lineage, parentOf } from "./dom.js";
import { itemOf, nameOfItem } from "./items.js";
import { matchDescription } from "./ranking.js";
import { idOf, noteSeen, peek, resolve, shownMeaning } from "./registry.js";
import { FIELD_ROLES } from "./roles.js";
import { contextOf } from "./rows.js";
import { describedBy, matchAll, outerSelectors, plainTextOf } from "./selectors.js";
import { isShown } from "./visibility.js";

/** The most matches that are weighed against each other, and that are named in a refusal. */
const MAX_WEIGHED = 200;
const MAX_NAMED = 8;

/** It is worse than that of any real match. */
const RANK_OF_GUESSES = 100;

/**
 * The best of the matches. `rank` compares them with those of other frames, and the lowest wins.
 * @param {Args.Query} wanted
 */
export function query({ selector, scope, needsOne, isField }) {
  const root = scope ? resolve(scope) : document;
  const described = describedBy(selector, root);
  if (described) return described.roots.length ? queryDescribed(described, isField) : null;
  const all = matchAll(selector, root);
  if (!all.length) return null;
  const limit = needsOne ? MAX_WEIGHED : 1;
  const shown = all.values().filter(isShown).take(limit).toArray();
  const text = plainTextOf(selector);
  const ranks = shown.map((node) => (needsOne ? rankOf(node, text) : 0));
  const rank = Math.min(...ranks);
  const best = shown.length ? shown.filter((_, index) => ranks[index] === rank) : all;
  const items = best.slice(0, needsOne ? MAX_NAMED : 1).map(itemOf);
  noteSeen(items);
  const candidates = items.map((item) =>
    needsOne ? lineWithRow(item) : bareLine(idOf(item), item.role, ""),
  );
  return { candidates, count: best.length, rank: shown.length ? rank : undefined, missed: [] };
}

/**
 * @param {{text: string, roots: Node[]}} described
 * @param {boolean} isField
 */
function queryDescribed({ text, roots }, isField) {
  const found = matchDescription(text, roots);
  if (!found) return null;
  const { best, isSure } = found;
  // A button stays a rival, as it may open a list of choices.
  const fillable = found.matches.filter(
    ({ item }) => item.isControl && !/^(link|heading)$/.test(item.role),
  );
  const hasField = fillable.some(({ item, unasked }) => FIELD_ROLES.test(item.role) && !unasked);
  const matches = isField && isSure && hasField ? fillable : found.matches;
  const items = matches.slice(0, MAX_NAMED).map(({ item }) => item);
  noteSeen(items);
  // Scores tell too little across frames, so there only a whole name or a control settles it.
  const rank = Number(!best.isWhole) * 2 + Number(!best.item.isControl);
  return {
    candidates: items.map(lineWithRow),
    count: matches.length,
    rank: isSure ? rank : RANK_OF_GUESSES + best.missed.size,
    missed: [...best.missed.keys()].map((term) => term.word),
    unasked: best.unasked,
  };
}

/** @param {import("./item.js").Item} item */
function lineWithRow(item) {
  const [line, row] = [describe(item), contextOf(item.node)?.rowText];
  return { ...line, notes: row ? [{ name: "row", text: clip(row, 60) }] : line.notes };
}

/**
 * "Save" means what has that whole name, a control before a text, and nothing behind a modal.
 * @param {Node} node
 * @param {string | undefined} text
 */
function rankOf(node, text) {
  const item = text === undefined ? undefined : itemOf(node);
  const isPart = item && nameOfItem(item).toLowerCase() !== text?.toLowerCase();
  const isOutsideModal = !lineage(node).some(isModal);
  return (
    Number(Boolean(isPart)) * 4 + Number(isOutsideModal) * 2 + Number(item?.isControl === false)
  );
}

/**
 * What the pointer has to be over for a target to show, as a row is for its actions.
 * @param {Args.HoverHost} target
 */
export function hoverHost({ id, selector, scope }) {
  const root = scope ? resolve(scope) : undefined;
  const hidden = id ? peek(id) : undefined;
  const around = [
    ...(hidden?.isConnected ? lineage(parentOf(hidden)) : []),
    id && shownMeaning(id)?.row?.element,
    ...outerSelectors(selector ?? "").map((outer) => {
      const found = matchAll(outer, root).filter(isShown);
      return found.length === 1 && found[0];
    }),
    root,
  ];
  const hasBox = (/** @type {Node} */ node) => elementOf(node).getBoundingClientRect().height > 2;
  const host = around.find((node) => node && isShown(node) && hasBox(node));
  const isSmall = host && elementOf(host).getBoundingClientRect().height < innerHeight / 2;
  return isSmall && host !== document.body ? idOf(itemOf(host)) : null;
}
