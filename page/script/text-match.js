// Which items show a text. Searches, waits and the text= selector all ask here.

import { elementOf, nearest, squash } from "./dom.js";
import { gapBefore } from "./item.js";
import { itemOf, nameOfItem, ownText, textIn } from "./items.js";
import { isLabelled } from "./roles.js";
import { mayReadApart } from "./typography.js";
import { isLegible } from "./visibility.js";

/** @import {Item} from "./item.js" */

const TEXT_BLOCKS = "p,li,div,td,th,dd,dt,label,pre,blockquote,figcaption,section,body";

/**
 * @typedef {object} Shortcuts
 * @property {(element: Element) => boolean} [mayFit] Rules an element's name out at less cost.
 * @property {boolean} [isPart] Whether a text fits if any part of it does.
 */

/**
 * The innermost items whose text or name fits, each with a getter of that text. If there is none,
 * the blocks that hold it in several items, as a sentence with a link does.
 * @param {Item[]} items
 * @param {(text: string) => boolean} fits
 * @param {Shortcuts} [shortcuts]
 */
export function itemsShowing(items, fits, shortcuts) {
  const fitting = innermostShowing(items, fits, shortcuts);
  return fitting.size ? fitting : blocksShowing(items, fits);
}

/**
 * @param {Item[]} items
 * @param {(text: string) => boolean} fits
 * @param {Shortcuts} [shortcuts]
 */
export function innermostShowing(items, fits, { mayFit = () => true, isPart } = {}) {
  /** @type {Map<Item, () => string>} */
  const fitting = new Map();
  const showsIt = (/** @type {Text} */ node) =>
    fits(squash(node.data)) && isLegible(elementOf(node));
  for (const item of items) {
    if (item.isSilent) continue;
    // Styles are read only for an item whose bare text fits, or may not be all that it shows.
    const isLikely = fits(squash(item.text));
    if (isLikely && isPart && item.texts.some(showsIt)) {
      fitting.set(item, () => ownText(item));
      continue;
    }
    const shown = (isLikely || mayReadOtherwise(item)) && ownText(item);
    const name = hasOtherName(item) && mayFit(elementOf(item.node)) && nameOfItem(item);
    const found = [shown, name].find((own) => own && fits(own));
    if (found) fitting.set(item, () => found);
  }
  for (const { parent } of [...fitting.keys()]) if (parent) fitting.delete(parent);
  return fitting;
}

/**
 * Names are costly, and a link that holds nothing but text is named by that.
 * @param {Item} item
 */
function hasOtherName({ node, role, text }) {
  if (role !== "link" || !text) return role !== "text";
  const link = elementOf(node);
  return isLabelled(link) || link.childElementCount > 0;
}

/** @param {Item} item */
function mayReadOtherwise({ texts, insets }) {
  const isSeam = (/** @type {Text} */ node, /** @type {number} */ at) =>
    at > 0 && !gapBefore.has(node) && mayReadApart(texts[at - 1], node);
  return Boolean(insets) || texts.some(isSeam);
}

/**
 * @param {Item[]} items
 * @param {(text: string) => boolean} fits
 */
function blocksShowing(items, fits) {
  const withText = items.filter((item) => item.text && !item.parent?.texts.length);
  const blockOf = (/** @type {Item} */ item) =>
    nearest(elementOf(item.texts[0] ?? item.node), TEXT_BLOCKS);
  /** @type {Map<Item, () => string>} */
  const fitting = new Map();
  for (const [block, parts] of Map.groupBy(withText, blockOf)) {
    if (!block || parts.length < 2) continue;
    const texts = parts.map((part) => part.text);
    if (!fits(squash(texts.join(" "))) && !fits(squash(texts.join("")))) continue;
    const text = textIn(block);
    if (fits(text)) fitting.set(itemOf(block), () => text);
  }
  return fitting;
}
