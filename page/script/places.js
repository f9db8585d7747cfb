// The places that a description or a selector can name: a row, a column and the open dialog.

import { isModal } from "./describe.js";
import { clientRectOf, elementAt, holds, isA, lineage, nearest, perCall } from "./dom.js";
import { withRoles } from "./floating.js";
import { textIn } from "./items.js";
import { ANY_DIALOG } from "./modal.js";
import { rowAt, rowOf } from "./rows.js";
import { isEmptyBox, TABLES } from "./tables.js";
import { isShown } from "./visibility.js";

export const ANY_HEADER = "th,[role=columnheader]";
export const ANY_CONTROL =
  "a[href],button,input:not([type=hidden]),select,textarea,[role=button],[role=link],[role=menuitem],[role=checkbox],[role=combobox],[role=switch]";
export const ANY_HEADER_PART = "thead,tfoot th,[role=columnheader]";
const ANY_CELL = "td,th,[role=cell],[role=gridcell],[role=rowheader],[role=columnheader]";
const ANY_ROW = "tr,[role=row]";
const HEADER_DEPTH = 3;

/**
 * The row, list item or card that a text tells from the others.
 * @param {Node} text
 */
export function rowNamedBy(text) {
  const isWholeRow = (/** @type {Element} */ outer) =>
    isA(outer, `${ANY_ROW},li,[role=listitem]`) ||
    (outer !== document.body &&
      !nearest(outer, ANY_CELL) &&
      rowAt(outer) &&
      [...outer.querySelectorAll(ANY_CONTROL)].some((control) => !holds(control, text)));
  return lineage(text).take(12).find(isWholeRow) ?? rowOf(text)?.element;
}

/**
 * The headings over the cell that a node is in. They are found by where they are drawn, which holds
 * for spans and for grids too.
 * @param {Node} node
 */
export function columnHeadingsOf(node) {
  const cell = nearest(node, ANY_CELL);
  const table = cell && nearest(cell, TABLES);
  const headings = table ? headingsOfTable(table) : [];
  if (!cell || !headings.length || headings.some((one) => one.cell === cell)) return [];
  const { left, width } = cell.getBoundingClientRect();
  const middle = left + width / 2;
  return headings
    .filter(({ box }) => box.left <= middle && middle < box.right)
    .map(({ text }) => text);
}

/**
 * The text of the column heading that a node is in.
 * @param {Node} node
 */
export function ownHeadingOf(node) {
  const cell = nearest(node, ANY_HEADER);
  const table = cell && nearest(cell, TABLES);
  return table ? headingsOfTable(table).find((one) => one.cell === cell)?.text : undefined;
}

const headingsOfTable = perCall((/** @type {Element} */ table) => {
  // A pinned copy of the headings may come after all the rows.
  const first = [ANY_ROW, "thead tr"].flatMap((kind) => [
    ...table.querySelectorAll(kind).values().take(HEADER_DEPTH),
  ]);
  const rows = [...new Set(first)].map((row) =>
    [...row.querySelectorAll(ANY_CELL)].filter((cell) => nearest(cell, TABLES) === table),
  );
  const isHeading = (/** @type {Element} */ cell) => isA(cell, `${ANY_HEADER},thead td`);
  // The corner may be a plain cell, with a checkbox for all rows.
  const headers = rows.filter(
    (cells) =>
      cells.slice(1).some(isHeading) &&
      cells.slice(1).every((cell) => isHeading(cell) || isEmptyBox(cell)),
  );
  return headers
    .flat()
    .map((cell) => ({ cell, box: cell.getBoundingClientRect(), text: textIn(cell) }));
});

/**
 * The topmost dialog. A box over a dimmed page is one, whatever its role.
 * @type {(root: Document) => {element: Element, isModal: boolean} | undefined}
 */
export const openDialogIn = perCall(() => {
  const declared = withRoles(ANY_DIALOG).filter(
    (dialog) => dialog.checkVisibility() && isShown(dialog),
  );
  const backdrop = lineage(elementAt(2, innerHeight / 2)).find(dimsPage);
  const onTop = declared.filter((dialog) => {
    const { x, y, width, height } = dialog.getBoundingClientRect();
    return holds(dialog, elementAt(x + width / 2, y + height / 2));
  });
  const element = onTop.findLast(isModal) ?? onTop.at(-1) ?? declared.at(-1);
  if (element) return { element, isModal: isModal(element) || Boolean(backdrop) };
  if (!backdrop) return undefined;
  const over = [...lineage(elementAt(innerWidth / 2, innerHeight / 2))].findLast(isFixed);
  return over?.firstElementChild ? { element: over, isModal: true } : undefined;
});

/** @param {Element} element */
function isFixed(element) {
  return getComputedStyle(element).position === "fixed";
}

/** @param {Element} element */
function dimsPage(element) {
  if (!isFixed(element)) return false;
  const { backgroundColor, opacity } = getComputedStyle(element);
  const { width, height } = clientRectOf(element);
  const isTranslucent = /[,/] 0\.\d+\)$/.test(backgroundColor) || Number(opacity) < 1;
  return isTranslucent && width > innerWidth * 0.9 && height > innerHeight * 0.9;
}
