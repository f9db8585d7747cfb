// The controls and short texts around a set of rows, less those that belong to another set.

import { rootOfShape } from "./extract-sets.js";
import { numbersIn } from "./extract-words.js";
import {
  childrenOf,
  holds,
  isA,
  isBehindModal,
  isShown,
  lineage,
  nonBlankTexts,
  OWN_ELEMENTS,
  parentOf,
  squash,
} from "./shared.js";

/** @import {RowSet, Shape} from "./extract-sets.js" */

/**
 * @typedef {object} Nearby
 * @property {Element} element
 * @property {boolean} isControl
 * @property {string} text All that is in it.
 * @property {string} ownText What is not in its children.
 * @property {number} gap How much text lies between the last row and it. Infinity if it is not below.
 * @property {number} distance How far up from the set the element is that holds both.
 */

const CONTROLS =
  "a[href],button,[role=button],[role=link],input:is([type=submit],[type=button],[type=image])";
const PASSED_OVER = `script,style,svg,select,textarea,thead,[role=columnheader],${OWN_ELEMENTS}`;
const MAX_TEXT = 120;

/**
 * In the page's order.
 * @param {RowSet} set
 * @param {Shape[]} rivals
 * @returns {Nearby[]}
 */
export function surroundingsOf({ root, rows }, rivals) {
  const parts = new Set(rows.flatMap((row) => row.parts));
  /** @type {Set<Element>} */
  const holders = new Set();
  for (const part of parts)
    for (let at = parentOf(part); at && !holders.has(at); at = parentOf(at)) holders.add(at);
  const others = rivals
    .map(rootOfShape)
    .filter((other) => other !== undefined)
    .filter((other) => !holds(other, root) && !holds(root, other));
  const above = new Map(lineage(root).map((outer, distance) => [outer, distance]));
  /** @type {Nearby[]} */
  const found = [];
  let [gap, below] = [Infinity, 0];
  /** @type {(element: Element, distance: number) => void} */
  const visit = (element, outerDistance) => {
    const isRow =
      parts.has(element) ||
      (holders.has(element) && !above.has(element) && isA(element, "tr,[role=row]"));
    if (isRow || element === root) {
      for (; below < found.length; below++) found[below].gap = Infinity;
      gap = 0;
      if (isRow) return;
    }
    if (isA(element, PASSED_OVER)) return;
    const style = getComputedStyle(element);
    if (style.display === "none") return;
    const distance = above.get(element) ?? outerDistance;
    const children = childrenOf(element);
    const own = children.map((node) => (node instanceof Text ? node.data : " | "));
    const ownText = squash(own.join("")).replace(/^[| ]+|[| ]+$/g, "");
    const isShort = !above.has(element) && !holders.has(element) && element.childElementCount < 30;
    const text = isShort ? shortTextOf(element) : undefined;
    const isControl =
      text !== undefined &&
      (isA(element, CONTROLS) ||
        (style.cursor === "pointer" && !element.querySelector(`${CONTROLS},input`)));
    if (isControl || (text && /\p{Nd}/u.test(text)) || (ownText && ownText.length <= MAX_TEXT))
      found.push({ element, isControl, text: text ?? ownText, ownText, gap, distance });
    if (isControl) return void (gap += text.length);
    gap += ownText.length;
    for (const child of children) if (child instanceof Element) visit(child, distance);
  };
  visit(document.body ?? document.documentElement, 0);
  const isOwn = (/** @type {Nearby} */ { element }) =>
    others.every((other) => isNearer(element, root, other));
  const isCovered = isBehindModal(root);
  return found.filter((one) => isOwn(one) && (isCovered || !isBehindModal(one.element)));
}

/** @param {Nearby} nearby */
export const isSeen = ({ element }) => isShown(element);

/**
 * The texts of what is no control: the whole, and each piece between its children.
 * @param {Nearby} nearby
 */
export function textsOf({ isControl, text, ownText }) {
  const pieces = isControl ? [] : [text, ...ownText.split("|")];
  return [...new Set(pieces.map((piece) => piece.trim()))].map(numbersIn);
}

/** @param {Element} element */
function shortTextOf(element) {
  let text = "";
  for (const node of nonBlankTexts(element)) {
    if (node.parentElement?.closest("select,style,script,svg")) continue;
    text += ` ${node.data.trim()}`;
    if (text.length > MAX_TEXT * 2) return undefined;
  }
  return squash(text).length > MAX_TEXT ? undefined : squash(text);
}

/**
 * Whether an element belongs to one set rather than another. Among equals, it is the one's that
 * it follows.
 * @param {Element} element
 * @param {Element} own
 * @param {Element} other
 */
function isNearer(element, own, other) {
  const outer = lineage(element).find((outer) => holds(outer, own) || holds(outer, other));
  if (!outer || !holds(outer, other)) return true;
  if (!holds(outer, own)) return false;
  /** @type {(one: Element, later: Element) => boolean} */
  const precedes = (one, later) =>
    Boolean(one.compareDocumentPosition(later) & Node.DOCUMENT_POSITION_FOLLOWING);
  return precedes(own, other) ? precedes(element, other) : precedes(own, element);
}
