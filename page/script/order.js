// What a drag has changed: the place of what was dragged among its neighbours, or on the screen.

import { boundsKey, boundsOf } from "./boxes.js";
import { mutationCount } from "./changes.js";
import {
  clip,
  elementOf,
  holds,
  isA,
  lineage,
  nextFrame,
  parentOf,
  siblingsBefore,
} from "./dom.js";
import { itemOf, nameOfItem, textIn } from "./items.js";
import { adopt, peek, resolve } from "./registry.js";
import { isShown } from "./visibility.js";
import { walk } from "./walk.js";
import { animations } from "./work.js";

const MAX_ITEMS = 500;
const LISTED = 12;
const MAX_STILL_FRAMES = 40;
/** A longer animation, such as a toast's countdown, is not a row that makes room. */
const MAX_SLIDE_MS = 600;

/** @type {{item: Element, list: Element, texts: string[], place: number, bounds: string} | undefined} */
let dragged;

/** @type {(one: Element | null, other: Element) => boolean} */
const arePeers = (one, other) =>
  one?.localName === other.localName && one.classList[0] === other.classList[0];

/** @param {Element} element */
function hasPeers(element) {
  const beside = [element.previousElementSibling, element.nextElementSibling];
  return beside.some((other) => arePeers(other, element));
}

/**
 * The row or card that a node is, or is the handle of.
 * @param {Node} node
 */
function itemAround(node) {
  const around = [...lineage(node).take(6)];
  const declared = around.find((element) =>
    isA(element, "li,tr,[role=listitem],[role=row],[role=option],[role=tab],[role=treeitem]"),
  );
  return declared ?? around.find((one) => hasPeers(one) && textIn(one)) ?? elementOf(node);
}

/**
 * In the order of the screen, since a list may move its items by style alone.
 * @param {Element} list
 */
function itemsIn(list) {
  const shown = [...list.children].slice(0, MAX_ITEMS).filter(isShown);
  const placed = shown.map((item) => ({ item, box: item.getBoundingClientRect() }));
  placed.sort(({ box: one }, { box: other }) =>
    one.bottom <= other.top + 2 ? -1 : other.bottom <= one.top + 2 ? 1 : one.left - other.left,
  );
  return placed.map(({ item }) => item).filter((item) => textIn(item));
}

/** @param {Args.NoteOrder} source */
export function noteOrder({ id }) {
  const node = resolve(id);
  const item = itemAround(node);
  const list = parentOf(item) ?? item;
  const items = itemsIn(list);
  const bounds = boundsKey(node);
  dragged = { item, list, texts: items.map(textIn), place: items.indexOf(item), bounds };
}

/** @param {Args.DragEffect} drag */
export function dragEffect({ id, goal }) {
  const [before, node] = [dragged, peek(id)];
  dragged = undefined;
  const hasShifted = !node?.isConnected || boundsKey(node) !== before?.bounds;
  const text = before?.texts[before.place];
  if (!before || !text) return { hasShifted, isShort: false };
  const item =
    before.item.isConnected && textIn(before.item) === text ? before.item : redrawn(text);
  const list = item && parentOf(item);
  if (!item || !list) return { hasShifted, isShort: false };
  // Among new neighbours it is still the same thing.
  if (node && item.contains(node)) adopt(id, itemOf(node));
  const items = itemsIn(list);
  const [texts, place] = [items.map(textIn), items.indexOf(item)];
  const isSameList =
    list === before.list || texts.toSorted().join() === before.texts.toSorted().join();
  if (place < 0 || (isSameList && place === before.place)) return { hasShifted, isShort: false };
  const first = Math.max(0, Math.min(place - LISTED / 2, texts.length - LISTED));
  const moved = {
    from: before.place + 1,
    to: place + 1,
    list: isSameList ? undefined : nameOfList(list),
    order: texts.slice(first, first + LISTED).map((one) => clip(one, 40)),
  };
  const end = goal && peek(goal);
  const isShort = Boolean(!isSameList && end && liesOnWay(list, before.list, end));
  return { hasShifted, moved, isShort };
}

/**
 * A sortable item stays in the last list that took it, if its goal takes none.
 * @param {Element} list
 * @param {Element} start
 * @param {Node} goal
 */
function liesOnWay(list, start, goal) {
  const common = lineage(list).find((outer) => holds(outer, goal));
  if (!common || common === list || !holds(common, start) || !isShown(goal)) return false;
  const [from, box, to] = [start, list, goal].map((node) => boundsOf(node));
  const isBetween = (/** @type {"left" | "top"} */ near, /** @type {"right" | "bottom"} */ far) =>
    (from[far] <= box[near] && box[far] <= to[near]) ||
    (to[far] <= box[near] && box[far] <= from[near]);
  return isBetween("left", "right") || isBetween("top", "bottom");
}

/**
 * The one item that now has a text.
 * @param {string} text
 */
function redrawn(text) {
  const starts = walk().filter((item) => item.text.trim() && text.includes(item.text.trim()));
  const items = new Set(starts.slice(0, 50).map((item) => itemAround(item.node)));
  const fitting = [...items].filter((item) => textIn(item) === text);
  return fitting.length === 1 ? fitting[0] : undefined;
}

/**
 * Its label, or the text that comes before it in its column.
 * @param {Element} list
 */
function nameOfList(list) {
  for (const outer of lineage(list).take(6)) {
    const label = isA(outer, "[aria-label],[aria-labelledby]") && nameOfItem(itemOf(outer));
    if (label) return clip(label, 60);
    if (outer !== list && hasPeers(outer)) break;
    const before = siblingsBefore(outer).find(textIn);
    if (before && !arePeers(before, outer)) return clip(textIn(before), 60);
  }
  return "another list";
}

/** Chrome holds timers back while the pointer is busy, and a page may begin its drag from one. */
async function nextTurn() {
  await nextFrame();
  await new Promise((resume) => setTimeout(resume));
}

/** @param {Animation} animation @param {number} [longestMs] */
const isMoving = (animation, longestMs = Number.MAX_VALUE) =>
  animation.playState === "running" &&
  Number(animation.effect?.getComputedTiming().endTime) <= longestMs;

/** A list that measures its rows while they slide may put the dragged one anywhere. */
export async function untilSlid() {
  for (let frames = 0; frames < MAX_STILL_FRAMES; frames++) {
    await nextTurn();
    if (!animations().some((animation) => isMoving(animation, MAX_SLIDE_MS))) return;
  }
}

/** Waits while the page makes room for what is dragged. Returns whether it did anything. */
export async function untilStill() {
  for (let frames = 0; frames < MAX_STILL_FRAMES; frames++) {
    const count = mutationCount();
    await nextTurn();
    if (count === mutationCount() && !animations().some((it) => isMoving(it))) return frames > 0;
  }
  return false;
}
