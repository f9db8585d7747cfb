// The texts around a field, among which a field for tags shows its tokens.

import {
  clip,
  descendants,
  eachChild,
  elementOf,
  holds,
  isA,
  lineage,
  parentOf,
  squash,
} from "./dom.js";
import { isWordless } from "./names.js";
import { fieldBoxOf } from "./stand-ins.js";

/** The most elements around a field that are searched for its tokens. */
const MAX_NEARBY = 400;

/** @typedef {{text: string, holder: Element}} Piece */

/**
 * The kinds of place in which typing in each field has made a text appear.
 * @type {WeakMap<Element, Set<string>>}
 */
const tokenPlaces = new WeakMap();

/** @param {Element} field */
export function textsNear(field) {
  return piecesNear(field).map(({ text }) => text);
}

/**
 * The texts that stand near a field and show no sign of being its tokens, as suggestions do not.
 * @param {Element} field
 * @param {Piece[]} pieces
 * @param {{nearby: string[], typed?: string}} typing What stood near it before, and what was typed.
 */
export function bystandersOf(field, pieces, { nearby, typed = "" }) {
  const box = fieldBoxOf(field);
  const isMade = (/** @type {Piece} */ { text }) =>
    !nearby.includes(text) && typed.toLowerCase().includes(text.toLowerCase());
  const made = pieces.filter(isMade).map(placeOf);
  const places = new Set([...made, ...(tokenPlaces.get(field) ?? [])].slice(0, MAX_NEARBY));
  tokenPlaces.set(field, places);
  const isToken = (/** @type {Piece} */ piece) =>
    places.has(placeOf(piece)) || holds(box, piece.holder) || hasRemover(piece);
  return pieces.filter((piece) => !isToken(piece)).map(({ text }) => text);
}

/**
 * The short texts around a field, but for the options of its list.
 * @param {Element} field
 */
export function piecesNear(field) {
  let around = field;
  for (const outer of lineage(parentOf(field)).take(5)) {
    if (descendants(outer).drop(MAX_NEARBY).next().value) break;
    around = outer;
  }
  /** @type {Piece[]} */
  const pieces = [];
  /** @type {(text: string | null, node: Node) => void} */
  const add = (text, node) =>
    void (text && pieces.push({ text: clip(text, 300), holder: elementOf(node) }));
  /** @param {Node} node */
  const visit = (node) => {
    if (node instanceof Text) add(squash(node.data), node);
    if (!(node instanceof Element) || node === field) return;
    if (isA(node, "script,style,textarea,select,[role=option]:not([aria-selected=true])")) return;
    if (getComputedStyle(node).display === "none") return;
    add(node.ariaLabel, node);
    // A page may add a text node for each key.
    const isSplit = node.childNodes.length > 1 && !node.childElementCount;
    if (isSplit) return add(squash(node.textContent), node);
    eachChild(node, visit);
  };
  visit(around);
  return pieces;
}

/** @param {Piece} piece */
function placeOf({ holder }) {
  const kinds = lineage(holder)
    .take(2)
    .map((part) => `${part.localName}.${part.classList[0]}`);
  return [...kinds].join();
}

/**
 * Whether a text has a cross of its own, or a button that names it.
 * @param {Piece} piece
 */
function hasRemover({ text, holder }) {
  if (/[×✕]/.test(text)) return true;
  return lineage(holder)
    .take(3)
    .some((chip) =>
      [...chip.children].some((part) => {
        const [own, whole] = [part.textContent ?? "", chip.textContent ?? ""];
        const isSign = isWordless(own) || own.includes(text);
        return !holds(part, holder) && isSign && squash(whole.replace(own, "")) === text;
      }),
    );
}
