// Rows of tables and lists, and the text that tells one from its neighbours.

import { clip, isA, lineage, nonBlankTexts, parentOf, perCall, squash } from "./dom.js";
import { startOfTextIn, textIn } from "./items.js";
import { isPassword, shownValueOf } from "./states.js";

const ROW_SELECTOR =
  "tr,li,[role=row],[role=listitem],[role=option],[role=treeitem],[role=article]";
const CELL_SELECTOR = "td,th,[role=cell],[role=gridcell]";
const CONTROL_SELECTOR =
  "a,button,select,textarea,summary,[role=button],[role=link],[role=menuitem]";
const MAX_PIECES = 24;
const ROW_TEXT_LENGTH = 200;
const MAX_ROW_DEPTH = 12;
const NEIGHBOURS_EACH_SIDE = 3;

/**
 * @typedef {object} Row
 * @property {Element} element
 * @property {string[]} pieces Its texts.
 * @property {string[]} keys The pieces that no neighbour has.
 * @property {Set<string>} neighbours The neighbours' pieces.
 * @property {boolean} isCollection Whether it is surely one of many.
 */

export function forgetRows() {
  rowAt.forget();
  piecesOf.forget();
}

/**
 * @param {Node} node
 * @returns {Row | undefined}
 */
export function rowOf(node) {
  let ownRow;
  for (const element of lineage(node).take(MAX_ROW_DEPTH)) {
    if (element === document.body) break;
    const row = rowAt(element);
    if (!row) continue;
    // A row of buttons inside a row of data gets its meaning from the latter.
    if (element !== node && hasOwnText(element, node)) return row;
    ownRow ??= row;
    if (isA(element, "tr,[role=row]")) return row;
  }
  return ownRow;
}

/** The element as a row, if it is one. */
export const rowAt = perCall(readRow);

/**
 * @param {Element} row
 * @param {Node} node
 */
function hasOwnText(row, node) {
  return textNodes(row).some((text) => {
    const control = text.parentElement?.closest(CONTROL_SELECTOR);
    return (
      !node.contains(text) && (!control || !row.contains(control) || control.localName === "a")
    );
  });
}

/**
 * @param {Element} element
 * @returns {Row | undefined}
 */
function readRow(element) {
  if (isA(element, CELL_SELECTOR)) return undefined;
  const isDeclared = isA(element, ROW_SELECTOR);
  const peers = peersOf(element, isDeclared);
  if (!isDeclared && !peers.length) return undefined;
  const pieces = piecesOf(element);
  const neighbours = new Set(peers.flatMap(piecesOf));
  const keys = pieces.filter((piece) => !neighbours.has(piece));
  return { element, pieces, keys, neighbours, isCollection: isDeclared || peers.length >= 3 };
}

/**
 * @param {Element} element
 * @param {boolean} isDeclared
 */
function peersOf(element, isDeclared) {
  /** @param {Element} other */
  const shapeOf = (other) =>
    isDeclared
      ? other.localName
      : `${other.localName} ${other.classList[0]} ${other.firstElementChild?.localName}`;
  const shape = shapeOf(element);
  /** @type {Element[]} */
  const peers = [];
  for (const side of /** @type {const} */ (["previousElementSibling", "nextElementSibling"])) {
    let other = element[side];
    for (let step = 0; other && step < NEIGHBOURS_EACH_SIDE; step++, other = other[side]) {
      if (shapeOf(other) === shape) peers.push(other);
    }
  }
  return peers;
}

/** @param {Element} element */
function textNodes(element) {
  return nonBlankTexts(element.shadowRoot ?? element)
    .filter((text) => !/^(script|style|option|textarea)$/.test(text.parentElement?.localName ?? ""))
    .take(MAX_PIECES);
}

export const piecesOf = perCall((/** @type {Element} */ element) => {
  // Frameworks split "Order {n}" into two text nodes.
  const byParent = Map.groupBy(textNodes(element), (text) => text.parentNode);
  const pieces = [...byParent.values()].map((texts) =>
    clip(squash(texts.map((text) => text.data).join("")), 80),
  );
  for (const part of [...element.querySelectorAll("img,input")].slice(0, 6)) {
    const shown =
      part instanceof HTMLImageElement ? part.alt : !isPassword(part) && shownValueOf(part);
    if (shown) pieces.push(clip(squash(shown), 80));
  }
  return pieces;
});

/** @param {string} text */
export function withoutNumbers(text) {
  return text.replace(/\d+/g, "0");
}

/**
 * Whether `text` is still among `pieces`. A number may tick, unless it is all that tells the text
 * from a neighbour's.
 * @param {string} text
 * @param {string[]} pieces
 * @param {Set<string>} neighbours
 */
export function survives(text, pieces, neighbours) {
  if (pieces.includes(text)) return true;
  const form = withoutNumbers(text);
  const isNumbered = neighbours.values().some((other) => withoutNumbers(other) === form);
  return (
    !isNumbered && neighbours.size > 0 && pieces.some((piece) => withoutNumbers(piece) === form)
  );
}

/**
 * Whether a row still shows the same record.
 * @param {Row} before
 * @param {string[]} [pieces] The texts that it has now.
 */
export function isSameRow(before, pieces = []) {
  // A number that comes first is an id. Others are amounts, which change.
  const keys = before.keys.filter((key, index) => index === 0 || /\p{L}/u.test(key));
  const kept = keys.filter((key) => survives(key, pieces, before.neighbours));
  const firstWorded = keys.find((key) => /\p{L}/u.test(key)) ?? keys[0];
  return (
    kept[0] === keys[0] &&
    kept.length * 2 >= keys.length &&
    (!keys.length || kept.includes(firstWorded) || /^\D*\d{3}/.test(keys[0]))
  );
}

/** The matches of a search often share a row. */
const textOfRow = perCall((/** @type {Row} */ { element, keys, isCollection }) => {
  const key = keys.find((key) => /\p{L}/u.test(key) && !key.endsWith("…"));
  const isEnough = (/** @type {string} */ text) =>
    text.length > ROW_TEXT_LENGTH && (!isCollection || text.includes(key ?? keys[0] ?? ""));
  return startOfTextIn(element, isEnough);
});

/** @param {Node} node */
export function contextOf(node) {
  const row = rowOf(node);
  if (!row || (row.element === node && !isA(row.element, ROW_SELECTOR))) return undefined;
  const text = textOfRow(row);
  if (!row.isCollection && text.length > ROW_TEXT_LENGTH) return undefined;
  const keys = row.keys.filter((key) => text.includes(key));
  return {
    collection: isA(row.element, "tr,[role=row]") ? "table" : "list",
    rowKey: keys.find((key) => /\p{L}/u.test(key)) ?? keys[0],
    column: columnOf(node),
    rowText: clip(text, ROW_TEXT_LENGTH),
  };
}

/** @param {Node} node */
export function columnOf(node) {
  const cell = lineage(node).find((element) => element instanceof HTMLTableCellElement);
  const header = cell?.closest("table")?.rows[0];
  const heading = cell && header !== parentOf(cell) && header?.cells[cell.cellIndex];
  return (heading && heading.localName === "th" && clip(textIn(heading), 80)) || undefined;
}
