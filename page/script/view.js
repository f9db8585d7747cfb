// Tells a new view from a change within the old one, and says what belongs to it.

import { enclosing, placeRank, RANK, rankByAttention } from "./attention.js";
import { elementOf, holds, lineage, nearest } from "./dom.js";
import { walk } from "./walk.js";

/** @import {Item} from "./walk.js" */

const POPUP_ROLES = /dialog|alert|status|^(menu|listbox|tooltip)$/;
const SECTIONS = "main,form,section,table,[role=main],[role=tabpanel],[role=region],[role=grid]";

/** With no new heading, so many items must have come and gone, and be such a part of their section. */
const MIN_REPLACED = 5;
const MIN_SHARE = 1 / 3;

let route = "";

/**
 * What the latest action made of this document, until its outline has been taken.
 * @type {{area: Element, news: Set<Node>} | undefined}
 */
let newView;

/** A query is left out, as it changes with each filter and each key. */
function currentRoute() {
  return location.pathname + location.hash.split("?")[0];
}

export function noteRoute() {
  route = currentRoute();
  newView = undefined;
}

/**
 * Whether the changes are better told by an outline. A list of them would lack each text that the
 * old view had too.
 * @param {{appeared: Item[], changed: Item[], removed: Item[]}} changes
 */
export function noteNewView({ appeared, changed, removed }) {
  const hasMoved = route !== currentRoute();
  noteRoute();
  const isContent = (/** @type {Item} */ item) =>
    !item.isSilent &&
    !POPUP_ROLES.test(item.role) &&
    !enclosing(item, (outer) => POPUP_ROLES.test(outer.role));
  const [came, went] = [appeared, removed].map((items) => items.filter(isContent));
  const hasHeading = (/** @type {Item[]} */ items) => items.some(({ role }) => role === "heading");
  const isRetitled = hasMoved
    ? hasHeading(came) || hasHeading(changed)
    : hasHeading(came) && hasHeading(went);
  if (!isRetitled && Math.min(came.length, went.length) < (hasMoved ? 1 : MIN_REPLACED))
    return false;
  const area = hasMoved ? document.documentElement : sectionOf(came);
  if (!isRetitled && came.length < contentCount(area, came.length / MIN_SHARE) * MIN_SHARE)
    return false;
  newView = { area, news: new Set([...appeared, ...changed].map((item) => item.node)) };
  return true;
}

/** @param {Item[]} items In the page's order. */
function sectionOf(items) {
  const last = items[items.length - 1].node;
  const common = lineage(elementOf(items[0].node)).find((outer) => holds(outer, last));
  return nearest(common ?? null, SECTIONS) ?? common ?? document.documentElement;
}

/**
 * @param {Element} area
 * @param {number} enough Past this, what is off screen is not counted.
 */
function contentCount(area, enough) {
  const items = walk(area, { skips: (_, count) => count.items > enough * 2, skipped: [] });
  return items.filter((item) => !item.isSilent && !placeRank(elementOf(item.node))).length;
}

/**
 * The rank of each item that belongs to the view. After a page load, all do.
 * @param {Item[]} items
 */
export function rankView(items) {
  const view = newView;
  newView = undefined;
  if (!view) return rankByAttention(items);
  const isKnown = (/** @type {Item} */ item) => !view.news.has(item.node);
  const inArea = items.filter((item) => !isKnown(item) || holds(view.area, item.node));
  const ranks = rankByAttention(inArea, isKnown);
  for (const [item, rank] of ranks) if (rank >= RANK.aside && isKnown(item)) ranks.delete(item);
  return ranks;
}
