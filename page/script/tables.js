// Which cell stands in which row and column: in tables, in ARIA grids, and in boxes that are only
// laid out as a table.

import { clientRectOf, isA, nearest, parentOf, perCall, siblingsBefore } from "./dom.js";
import { eachDrawnChild, inLines } from "./drawn.js";
import { roleOf } from "./roles.js";
import { isBoxShown } from "./visibility.js";

export const TABLES =
  "table:not([role=none],[role=presentation]),[role=table],[role=grid],[role=treegrid]";
export const CELL_ROLES = new Set(["cell", "gridcell", "columnheader", "rowheader"]);

const MAX_COLUMNS = 200;
const MAX_HEADER_ROWS = 4;

/** Boxes that hold more than this, or one of these, are cards and not cells. */
const MAX_CELL_LENGTH = 120;
const IN_NO_CELL = `${TABLES},h1,h2,h3,h4,h5,h6,ul,ol,pre,iframe,textarea,[contenteditable]`;

/**
 * @typedef {object} Table
 * @property {(Element | undefined)[][]} rows A cell that spans stands in each of its places.
 * @property {number} headerCount How many of the rows are headings.
 * @property {Node[]} others What is in no row, such as a caption.
 */

/** @typedef {{row: Element, cells: Element[]}} TableRow */

/**
 * Undefined if the element is no table, or is one only for layout.
 * @param {Element} element
 * @param {string} display
 * @returns {Table | undefined}
 */
export function tableOf(element, display) {
  if (!isA(element, TABLES) && !display.endsWith("table")) return laidOutTable(element);
  if (/^(none|presentation)$/.test(element.role ?? "")) return undefined;
  const { rows, others } = partsOf(element, Infinity);
  const isHeader = rows.map(isHeaderRow);
  if (!isHeader.includes(true) && isForLayout(element, rows)) return undefined;
  const whole = element instanceof HTMLTableElement ? footerLast(rows) : byRowIndex(rows);
  const body = whole.findIndex((row) => !isHeaderRow(row));
  const headerCount = body < 0 ? Math.min(whole.length, 1) : Math.min(body, MAX_HEADER_ROWS);
  return { rows: inColumns(whole), headerCount, others };
}

/**
 * @param {Element} table
 * @param {number} maxRows
 */
function partsOf(table, maxRows) {
  /** @type {{rows: TableRow[], others: Node[]}} */
  const parts = { rows: [], others: [] };
  /** @param {Node} node */
  const visit = (node) => {
    if (parts.rows.length >= maxRows) return;
    if (!(node instanceof Element) || isA(node, TABLES)) return void parts.others.push(node);
    const style = getComputedStyle(node);
    if (!isBoxShown(node, style)) return;
    if (node.localName === "tr" || node.role === "row" || style.display === "table-row") {
      const cells = cellsIn(node);
      if (cells.length) parts.rows.push({ row: node, cells });
      else parts.others.push(node);
      return;
    }
    const [rowCount, otherCount] = [parts.rows.length, parts.others.length];
    eachDrawnChild(node, style, style.display, visit);
    if (parts.rows.length === rowCount) parts.others.splice(otherCount, Infinity, node);
  };
  const style = getComputedStyle(table);
  eachDrawnChild(table, style, style.display, visit);
  return parts;
}

/** @type {(row: Element) => Element[]} */
const cellsIn = perCall((row) =>
  drawnElementsIn(row).flatMap((child) => {
    if (isA(child, "td,th") || CELL_ROLES.has(child.role ?? "")) return [child];
    const holdsCells = child.querySelector("[role$=cell],[role$=header],slot");
    if (holdsCells || child instanceof HTMLSlotElement) return cellsIn(child);
    const isCell = getComputedStyle(child).display === "table-cell" || child.textContent?.trim();
    return isCell ? [child] : [];
  }),
);

/** @param {Element} element */
function drawnElementsIn(element) {
  /** @type {Element[]} */
  const found = [];
  const style = getComputedStyle(element);
  eachDrawnChild(element, style, style.display, (child) => {
    if (child instanceof Element && getComputedStyle(child).display !== "none") found.push(child);
  });
  return found;
}

/** @param {TableRow} row */
export function isHeaderRow({ row, cells }) {
  const parent = parentOf(row);
  if (parent && getComputedStyle(parent).display === "table-header-group") return true;
  if (parent?.localName === "thead") return true;
  const isHeading = (/** @type {Element} */ cell) =>
    cell.role
      ? cell.role === "columnheader"
      : cell.localName === "th" && !isA(cell, "[scope^=row]");
  // The corner above the row headers is often a plain cell. A row's header is followed by values.
  const isCorner = (/** @type {Element} */ cell, /** @type {number} */ index) =>
    index === 0 && cells.length > 1 && !cell.textContent?.trim();
  return cells.every((cell, index) => isHeading(cell) || isCorner(cell, index));
}

/**
 * @param {Element} table
 * @param {TableRow[]} rows
 */
function isForLayout(table, rows) {
  if (rows.every(({ cells }) => cells.length < 2)) return true;
  if (table.role || table.querySelector(":scope > * > tr > th")) return false;
  return rows.length < 2 || Boolean(table.querySelector("table,h1,h2,h3,iframe,main,article"));
}

/** @param {TableRow[]} rows */
function footerLast(rows) {
  const rank = (/** @type {TableRow} */ { row }) =>
    ({ thead: 0, tfoot: 2 })[parentOf(row)?.localName ?? ""] ?? 1;
  return rows.toSorted((one, other) => rank(one) - rank(other));
}

/**
 * The pinned and the scrolling part of a row are two elements with one index.
 * @param {TableRow[]} rows
 */
function byRowIndex(rows) {
  if (!rows.every(({ row, cells }) => row.ariaRowIndex && cells[0].ariaColIndex)) return rows;
  const groups = Map.groupBy(rows, (one) => `${isHeaderRow(one)} ${one.row.ariaRowIndex}`);
  return [...groups.values()]
    .map((parts) => ({
      row: parts[0].row,
      cells: withoutCopies(parts.flatMap(({ cells }) => cells)),
    }))
    .sort((one, other) => Number(one.row.ariaRowIndex) - Number(other.row.ariaRowIndex));
}

/**
 * A pinned cell may be a copy that is drawn over the first.
 * @param {Element[]} cells
 */
export function withoutCopies(cells) {
  return [...new Map(cells.map((cell) => [cell.ariaColIndex ?? cell, cell])).values()];
}

/**
 * @param {Element} cell
 * @returns {{across: number, down: number}} `down` is 0 for all the rest of the cell's group of rows.
 */
export function spansOf(cell) {
  if (cell instanceof HTMLTableCellElement) return { across: cell.colSpan, down: cell.rowSpan };
  const [across, down] = [cell.ariaColSpan, cell.ariaRowSpan].map((span) => parseInt(span ?? ""));
  return { across: across > 0 ? across : 1, down: down > 0 ? down : 1 };
}

/** @param {TableRow[]} rows */
function inColumns(rows) {
  /** @type {Table["rows"]} */
  const places = rows.map(() => []);
  const first = rows[0]?.cells ?? [];
  for (const [at, { row, cells }] of rows.entries()) {
    // Only a real table keeps a place for a cell that is left out.
    const isLoose = getComputedStyle(row).display !== "table-row" && cells.length < first.length;
    let column = 0;
    for (const cell of cells) {
      const declared = parseInt(cell.ariaColIndex ?? "") - 1;
      if (declared >= 0 && declared < 2 ** 20) column = declared;
      else if (isLoose) {
        const under = places[0].findIndex((top) => top && isOver(top, cell));
        column = Math.max(column, under);
      }
      if (declared >= 0 && places[at][column]?.ariaRowSpan) places[at][column] = undefined;
      while (places[at][column]) column++;
      const { across, down } = spansOf(cell);
      const end = column + Math.min(across, MAX_COLUMNS);
      for (let below = at; below < rows.length && (!down || below < at + down); below++) {
        if (cell.localName !== "div" && parentOf(rows[below].row) !== parentOf(row)) break;
        for (let place = column; place < end; place++) places[below][place] = cell;
      }
      column = end;
    }
  }
  // A virtual grid has no cells for the columns that are scrolled away.
  const used = [...new Set(places.flatMap((row) => Object.keys(row).map(Number)))];
  used.sort((one, other) => one - other);
  return places.map((row) => used.map((column) => row[column]));
}

const boxOfCell = perCall(clientRectOf);

/**
 * Whether a heading stands over the start of a cell.
 * @param {Element} heading
 * @param {Element} cell
 */
function isOver(heading, cell) {
  const [above, own] = [boxOfCell(heading), boxOfCell(cell)];
  const inset = Math.min(own.width, above.width) / 2;
  const isRightToLeft = getComputedStyle(cell).direction === "rtl";
  const x = isRightToLeft ? own.right - inset : own.left + inset;
  return above.left <= x && x < above.right;
}

/**
 * Boxes with no roles are a table if short texts line up in rows and columns.
 * @type {(element: Element) => Table | undefined}
 */
const laidOutTable = perCall((element) => {
  if (element.childElementCount < 2 || isA(element, "ol,html")) return undefined;
  const isGrid = getComputedStyle(element).display.endsWith("grid");
  const sample = element.children[1];
  const { display, flexDirection } = getComputedStyle(sample);
  const hasRows =
    sample.childElementCount > 1 &&
    (/^(grid|contents|table-row)$/.test(display) ||
      (display === "flex" && flexDirection === "row"));
  if ((!isGrid && !hasRows) || hasLooseText(element)) return undefined;
  const children = drawnElementsIn(element);
  const lines = (hasRows && rowsOfBoxes(children)) || (isGrid && linesOfBoxes(children));
  if (!lines || lines.length < 2 || element.querySelector(IN_NO_CELL)) return undefined;
  const first = lines[0];
  if (first.length < 2 || first.length > MAX_COLUMNS || lines.length + first.length < 5)
    return undefined;
  const isShort = (/** @type {Element} */ cell) =>
    (cell.textContent ?? "").replace(/\s+/g, " ").length <= MAX_CELL_LENGTH;
  /** @type {Table["rows"]} */
  const rows = [];
  for (const line of lines) {
    const row = first.map((top) => line.find((cell) => linesUp(top, cell)));
    const placed = new Set(row.filter(Boolean));
    if (placed.size < line.length || placed.size < row.filter(Boolean).length) return undefined;
    if (!line.every(isShort)) return undefined;
    rows.push(row);
  }
  const worded = first.filter((_, column) => rows.some((row) => hasWords(row[column])));
  return worded.length > 1 ? { rows, headerCount: 0, others: [] } : undefined;
});

/** @param {Element | undefined} cell */
const hasWords = (cell) => Boolean(cell?.textContent?.trim());

/** @param {Element[]} rows */
function rowsOfBoxes(rows) {
  const lines = [];
  for (const row of rows) {
    // A table has no place for a row's own role, such as link.
    const isPlain = /^(|listitem)$/.test(roleOf(row)) && isBoxShown(row, getComputedStyle(row));
    const cells = isPlain && !hasLooseText(row) ? drawnElementsIn(row) : [];
    const isStacked = (/** @type {Element} */ cell) =>
      boxOfCell(cell).height > 0 && boxOfCell(cell).top >= boxOfCell(cells[0]).bottom + 20;
    if (!cells.length || cells.some(isStacked)) return undefined;
    if (lines.length && boxOfCell(cells[0]).top <= boxOfCell(lines[0][0]).top) return undefined;
    lines.push(cells);
  }
  return lines;
}

/** @param {Element[]} cells */
function linesOfBoxes(cells) {
  const placed = cells.map((cell) => ({ cell, box: boxOfCell(cell) }));
  return inLines(placed).map((line) => line.map(({ cell }) => cell));
}

/** @param {Element} element */
function hasLooseText(element) {
  return [...element.childNodes].some((node) => node instanceof Text && /\S/.test(node.data));
}

/**
 * @param {Element} top
 * @param {Element} cell
 */
function linesUp(top, cell) {
  const [above, own] = [boxOfCell(top), boxOfCell(cell)];
  if (!above.width !== !own.width && Math.abs(above.left - own.left) >= 2) return false;
  return Math.abs(above.left - own.left) < 2 || Math.abs(above.right - own.right) < 2;
}

/**
 * Whether a row goes on in another element, as it does beside pinned columns.
 * @param {Element} row
 */
export function isSplitRow(row) {
  const table = row.ariaRowIndex ? nearest(row, TABLES) : undefined;
  return Number(table && rowsByIndex(table).get(row.ariaRowIndex)?.length) > 1;
}

const rowsByIndex = perCall((/** @type {Element} */ table) => {
  const rows = [...table.querySelectorAll("[aria-rowindex]:is(tr,[role=row])")];
  return Map.groupBy(
    rows.filter((row) => row.firstElementChild && row.checkVisibility()),
    (row) => row.ariaRowIndex,
  );
});

/** A table's header rows, which are found without reading the rest of it. */
const headerRowsOf = perCall((/** @type {Element} */ table) => {
  const { rows } = partsOf(table, MAX_HEADER_ROWS + 2);
  const body = rows.findIndex((row) => !isHeaderRow(row));
  return body < 0 ? rows : rows.slice(0, body);
});

/**
 * The headings over a cell from the top, unless a reader finds them by counting cells.
 * @param {Element} cell
 * @returns {Element[]}
 */
export function headingsToReport(cell) {
  const row = nearest(cell, "tr,[role=row]");
  const table = row && nearest(row, TABLES);
  const headers = table ? headerRowsOf(table) : [];
  if (!row || !headers.length || headers.some((header) => header.row === row)) return [];
  const stands = (/** @type {Element} */ heading) =>
    heading.ariaColIndex && cell.ariaColIndex && !heading.ariaColSpan
      ? heading.ariaColIndex === cell.ariaColIndex
      : isOver(heading, cell);
  const over = headers.flatMap(({ cells }) => cells.filter(stands));
  const cells = cellsIn(row);
  const counted = headers.at(-1)?.cells[cells.indexOf(cell)];
  if (cells.length === 1 && spansOf(cell).across > 1) return [];
  // The first row on screen repeats the headings that have scrolled away.
  const { top, bottom } = boxOfCell(cell);
  const above = row.previousElementSibling;
  const isFirstSeen =
    bottom > 0 && top < innerHeight && (above ? boxOfCell(above).bottom <= 0 : top <= 0);
  const isTopmost = isFirstSeen && over.every((one) => boxOfCell(one).bottom <= 0);
  return counted === over.at(-1) && !isTopmost ? [] : over;
}

/**
 * The same for a box in a table that has no roles, whose empty cells have no lines to be counted.
 * @param {Element} element The box, or all that is in it.
 */
export function laidOutHeadingsToReport(element) {
  const parent = parentOf(element);
  const cell = parent?.childElementCount === 1 ? parent : element;
  if (!followsEmptyBox(cell)) return [];
  const row = parentOf(cell);
  for (const holder of [row && parentOf(row), row]) {
    const rows = holder && !isA(holder, TABLES) ? (laidOutTable(holder)?.rows ?? []) : [];
    const own = rows.findIndex((cells) => cells.includes(cell));
    const column = own > 0 ? rows[own].indexOf(cell) : 0;
    const isShifted = (/** @type {Element | undefined} */ one, /** @type {number} */ at) =>
      at < column && !hasWords(one) && hasWords(rows[0][at]);
    if (column && rows[own].some(isShifted)) return rows[0][column] ? [rows[0][column]] : [];
  }
  return [];
}

/** @param {Element} cell */
function followsEmptyBox(cell) {
  return siblingsBefore(cell)
    .take(8)
    .some((before) => before.localName === cell.localName && isEmptyBox(before));
}

/** @param {Element} box */
export function isEmptyBox(box) {
  return !box.firstElementChild && !box.textContent?.trim();
}
