// The texts around an item that say where it is.

import {
  clientRectOf,
  clip,
  holds,
  isA,
  lineage,
  nearest,
  parentOf,
  perCall,
  squash,
} from "./dom.js";
import { legibleText, nameOfItem } from "./items.js";
import {
  ANY_CONTROL,
  ANY_HEADER_PART,
  columnHeadingsOf,
  openDialogIn,
  ownHeadingOf,
} from "./places.js";
import { rowAt, rowOf } from "./rows.js";
import { PART_NAMES } from "./vocabulary.js";

/** @import {Excerpt} from "./excerpt.js" */
/** @import {Row} from "./rows.js" */
/** @import {Item} from "./item.js" */

/**
 * @typedef {object} Surrounding
 * @property {string} kind
 * @property {string[]} pieces
 * @property {number} weight
 * @property {Set<string>} [commands] The pieces that are the names of other controls.
 * @property {Element} [row] Set if the pieces may hold text that is hidden.
 * @property {boolean} [isWide] Whether it tells only what the page is about.
 */

const CAPTION_LENGTH = 60;
const CAPTION_DEPTH = 8;
const LOOK_BACK = 80;
const MAX_CARD_KEYS = 20;
const MAX_LONE_PIECES = 12;
const DECLARED_ROWS = "tr,li,[role=row],[role=listitem],[role=article]";

/**
 * Yields the most specific first.
 * @param {Excerpt} page
 * @param {Item} item
 * @param {number} index Its place in the page's items, or -1.
 * @returns {Generator<Surrounding>}
 */
export function* textsAround(page, item, index) {
  const { node } = item;
  const row = rowOf(node);
  const peers = (item.isControl && node instanceof Element && rowAt(node)?.neighbours) || new Set();
  const tableRow = nearest(node, "tr,[role=row]");
  // The other headings of a table say nothing of this one.
  const ownHeading = ownHeadingOf(node);
  const isHeading = ownHeading || nearest(node, ANY_HEADER_PART);
  for (const one of isHeading ? [] : new Set([row, tableRow && rowAt(tableRow)])) {
    // Large boxes of one shape are parts of the layout.
    const isRow =
      one &&
      (isA(one.element, DECLARED_ROWS) ||
        (one.isCollection
          ? one.keys.length <= MAX_CARD_KEYS
          : one.pieces.length <= MAX_LONE_PIECES));
    if (isRow && (one.element !== node || !item.isControl))
      yield {
        kind: "row",
        pieces: one.pieces,
        weight: 1,
        commands: commandsIn(one).union(peers),
        row: one.element,
      };
  }
  yield { kind: "column", pieces: ownHeading ? [ownHeading] : columnHeadingsOf(node), weight: 0.9 };
  const dialog = openDialogIn(document)?.element;
  if (dialog && holds(dialog, node)) yield { kind: "dialog", pieces: ["dialog"], weight: 1 };
  for (let outer = item.parent; outer; outer = outer.parent) {
    if (/^(row|listitem|cell|gridcell)$/.test(outer.role)) continue;
    const pieces = [nameOfItem(outer), `${outer.role} ${PART_NAMES[outer.role] ?? ""}`];
    const isMain = outer.role === "main";
    yield { kind: outer.role, pieces, weight: isMain ? 0.3 : 0.9, isWide: isMain };
  }
  const before = [...page.before(index).take(LOOK_BACK)];
  const ancestors = [...lineage(parentOf(node)).take(CAPTION_DEPTH)];
  for (const [depth, outer] of ancestors.entries()) {
    const pieces = [captionOf(outer, before, node)];
    yield { kind: "caption", pieces, weight: 0.85 - depth * 0.03 };
  }
  for (const outer of ancestors.slice(0, 3)) {
    if (outer.childElementCount > 8 || (row && outer.contains(row.element))) break;
    yield { kind: "nearby text", pieces: looseTextsIn(outer), weight: 0.6 };
  }
  if (lineage(node).some(isColumn)) yield { kind: "side", pieces: ["sidebar"], weight: 0.7 };
  const heading = before.find((other) => other.role === "heading");
  if (heading) yield { kind: "heading", pieces: [heading.text], weight: 0.7, isWide: true };
  yield { kind: "page title", pieces: [document.title], weight: 0.3, isWide: true };
}

/** A row's buttons, and the links that its neighbours have too, say what can be done with it. */
const commandsIn = perCall((/** @type {Row} */ { element, neighbours }) => {
  const controls = element.querySelectorAll(ANY_CONTROL).values().take(16);
  const names = controls.map((control) => squash(control.textContent));
  return new Set(names.filter((name) => neighbours.has(name)));
});

/**
 * The short text that a box begins with, such as the question over a group of choices.
 * @param {Element} box
 * @param {Item[]} before The items before one in the box, from the nearest.
 * @param {Node} node That one.
 */
function captionOf(box, before, node) {
  const outside = before.findIndex((other) => other.node === box || !holds(box, other.node));
  const isCut = outside < 0 && before.length === LOOK_BACK;
  if (isCut || box === document.body || isA(box, "table,thead,tbody,ul,ol")) return "";
  const first = before
    .slice(0, outside < 0 ? undefined : outside)
    .findLast((other) => other.text || other.isControl);
  if (!first || first.isControl || first.text.trim().length > CAPTION_LENGTH) return "";
  // A part that has a control of its own is a neighbour, and no caption.
  const part = lineage(first.node).find((outer) => parentOf(outer) === box);
  const isOther = (/** @type {Element} */ control) => !holds(first.node, control);
  const isNeighbour =
    part && (holds(part, node) || part.querySelectorAll(ANY_CONTROL).values().some(isOther));
  return isNeighbour ? "" : legibleText(first);
}

/** A narrow and tall box is a sidebar, whatever its role. */
const isColumn = perCall((/** @type {Element} */ box) => {
  const { width, height } = clientRectOf(box);
  return width < innerWidth * 0.35 && height > innerHeight * 0.5;
});

/** The texts of a small box, but for those of its controls. */
const looseTextsIn = perCall((/** @type {Element} */ box) => {
  const parts = [...box.childNodes].filter(
    (child) =>
      child instanceof Text ||
      (child instanceof Element &&
        Element.prototype.checkVisibility.call(child) &&
        !isA(child, "button,select") &&
        !child.querySelector(ANY_CONTROL)),
  );
  const pieces = parts.map((child) => clip(squash(child.textContent), 300));
  return pieces.join("").length < 300 ? pieces : [];
});
