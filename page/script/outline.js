// A snapshot of one document. The host takes its lines a few at a time.

import { remember, shadowRoots } from "./changes.js";
import { appearanceOf, describe, isModal } from "./describe.js";
import { elementOf, holds, isFrame, Refusal } from "./dom.js";
import { itemOf, nameOfItem } from "./items.js";
import { idOf, resolve } from "./registry.js";
import { testIdOf } from "./roles.js";
import { isShown } from "./visibility.js";
import { walk } from "./walk.js";

/** @import {Item} from "./walk.js" */

const KEPT_OUTLINES = 4;

/** @type {Map<number, {items: Item[], depths: number[]}>} */
const outlines = new Map();
let lastOutline = 0;

/**
 * `tiers` has a digit for each line: 0 in a modal, 1 a control on screen, 2 on screen, 3 the rest.
 * @param {{scope?: number, isInteractive?: boolean, omit?: string[]}} options
 */
export function outline({ scope, isInteractive, omit }) {
  const root = scope ? resolve(scope) : document.documentElement;
  const all = walk(root);
  if (!scope) remember(all);
  const patterns = (omit ?? []).map((pattern) => pattern.toLowerCase()).filter(Boolean);

  /** @type {Map<Item | null, {depth: number, isModal: boolean, isOmitted: boolean}>} */
  const places = new Map([[null, { depth: 0, isModal: false, isOmitted: false }]]);
  const [items, depths, tiers] = /** @type {[Item[], number[], number[]]} */ ([[], [], []]);
  const frames = [];
  for (const [index, item] of all.entries()) {
    const outer = places.get(item.parent) ?? { depth: 0, isModal: false, isOmitted: false };
    const isOmitted = outer.isOmitted || (patterns.length > 0 && isMatched(item, patterns));
    const isDialog = item.role.endsWith("dialog");
    const isInModal =
      outer.isModal || (isDialog && (item.isOnScreen || isModal(elementOf(item.node))));
    const isOwner = item.role === "iframe" && isFrame(elementOf(item.node));
    const isWanted = !isInteractive || item.isControl || isDialog || isOwner || item.isScrollable;
    const hasLine = !isOmitted && isWanted && (!item.isSilent || item.node === root);
    if (all[index + 1]?.parent === item) {
      places.set(item, { depth: outer.depth + Number(hasLine), isModal: isInModal, isOmitted });
    }
    if (!hasLine) continue;
    if (isOwner) frames.push({ index: items.length, id: idOf(item), depth: outer.depth });
    const isFrameOrControl = item.isControl || item.role !== "text";
    items.push(item);
    depths.push(outer.depth);
    tiers.push(isInModal ? 0 : !item.isOnScreen ? 3 : isFrameOrControl ? 1 : 2);
  }

  outlines.set(++lastOutline, { items, depths });
  outlines.delete(lastOutline - KEPT_OUTLINES);
  return {
    outline: lastOutline,
    tiers: tiers.join(""),
    frames,
    url: location.href,
    title: document.title.toWellFormed(),
  };
}

/**
 * @param {Item} item
 * @param {string[]} patterns
 */
function isMatched(item, patterns) {
  const testId = item.node instanceof Element ? testIdOf(item.node)?.[1] : "";
  const words = `${item.role}\n${nameOfItem(item)}\n${testId ?? ""}`.toLowerCase();
  return patterns.some((pattern) => words.includes(pattern));
}

/**
 * A line is null if its node has gone, or its text cannot be read.
 * @param {{outline: number, indices: number[]}} wanted
 */
export function lines({ outline, indices }) {
  const kept = outlines.get(outline);
  if (!kept) throw new Refusal("stale", "later snapshots have replaced it");
  return indices.map((index) => {
    const item = kept.items[index];
    // The page may have changed since the first part.
    item.name = undefined;
    if (!item.node.isConnected) return null;
    if (item.role === "text" && !nameOfItem(item)) return (appearanceOf(item), null);
    return { ...describe(item), depth: kept.depths[index] };
  });
}

/**
 * The ids of the frames that are shown.
 * @param {{scope?: number}} [within]
 */
export function frameOwners({ scope } = {}) {
  // `length` counts the frames that are not in a shadow root.
  const roots = [...(window.length ? [document] : []), ...shadowRoots()];
  const owners = roots.flatMap((root) => [...root.querySelectorAll("iframe,frame")]);
  const isInScope = (/** @type {Element} */ owner) => !scope || holds(resolve(scope), owner);
  return owners
    .filter((owner) => isShown(owner) && isInScope(owner))
    .map((owner) => idOf(itemOf(owner)));
}
