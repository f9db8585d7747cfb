// Grids, lists and editors that keep only some of their rows in the page.

import { descendants, isA, lineage, nearest, nonBlankTexts, parentOf } from "./dom.js";
import { drawnTexts } from "./editor-text.js";
import { spansOf, TABLES, withoutCopies } from "./tables.js";
import { edgesAround } from "./visibility.js";

const COUNTED = "[aria-rowcount],[aria-colcount]";

const MIN_ROWS = 3;
/** A list with more rows than this in the page does not leave any out to save work. */
const MAX_ROWS = 1000;
/** How many elements are tried in the search for the one that holds a widget's rows. */
const MAX_HOLDERS = 40;
const MAX_EDITOR_PARTS = 200;
const EDITOR_PADDING_PX = 50;

const UNCOUNTED = "only the rows near the scroll position";

/**
 * How much of its content a widget has in the page, if that is not all.
 * @param {Element} widget
 * @returns {string | undefined}
 */
export function partIn(widget) {
  if (isA(widget, COUNTED)) return countedPart(widget);
  if (nearest(widget, "[aria-rowcount]")) return undefined;
  const holders = [widget];
  for (const holder of holders) {
    const part = ownPart(holder);
    if (part) return part;
    // A widget inside this one is reported on its own line.
    const inner = holder.childElementCount < 16 ? [...holder.children].filter(hasText) : [];
    holders.push(...inner.filter((child) => !isA(child, `${COUNTED},[role=textbox],svg`)));
    holders.length = Math.min(holders.length, MAX_HOLDERS);
  }
  return undefined;
}

/**
 * The same for an editor that draws its own text. Its scroll bar may be a box apart from that.
 * @param {Element} editor
 */
export function editorPart(editor) {
  const frame = editor.getBoundingClientRect();
  const isPane = (/** @type {Element} */ part) =>
    part.scrollHeight > part.clientHeight + 1 && part.clientHeight > frame.height / 2;
  const [scroller] = descendants(editor)
    .take(MAX_EDITOR_PARTS)
    .filter((part) => isPane(part) && /auto|scroll/.test(getComputedStyle(part).overflowY));
  if (!scroller) return partIn(editor);
  const range = document.createRange();
  const boxes = drawnTexts(editor)
    .take(MAX_ROWS * 20)
    .map((text) => (range.selectNode(text), range.getBoundingClientRect()))
    .filter((box) => box.height > 0)
    .toArray();
  if (!boxes.length) return undefined;
  const line = Math.min(...boxes.map((box) => box.height));
  const start = frame.top - scroller.scrollTop;
  const { top, bottom } = edgesAround(boxes);
  const above = top - start;
  // An editor may scroll past its end, by up to its own height.
  const spare = bottom < frame.bottom - line * 2 ? frame.height : 0;
  const below = start + scroller.scrollHeight - bottom - spare;
  return above > line * 2 || below > line * 2 + EDITOR_PADDING_PX ? UNCOUNTED : undefined;
}

/**
 * The same, for the very element that declares a count or holds the rows.
 * @param {Element} element
 * @returns {string | undefined}
 */
export function ownPart(element) {
  if (isA(element, COUNTED)) return countedPart(element);
  if (element.childElementCount < MIN_ROWS || element.childElementCount > MAX_ROWS)
    return undefined;
  const part = setPart(element) ?? (hasUndrawnRows(element) ? UNCOUNTED : undefined);
  return part && !nearest(element, "[aria-rowcount]") ? part : undefined;
}

/**
 * Whether a box is sized for rows that come and go as the whole page scrolls.
 * @param {Element} box
 */
export function isPartialFeed(box) {
  if (!box.hasAttribute("style") || isA(box, "html,body") || frameAround(box)) return false;
  return partIn(box) !== undefined;
}

/** @param {Element} grid */
function countedPart(grid) {
  const rows = [...grid.querySelectorAll("tr,[role=row]")].filter(
    (row) => nearest(row, `${TABLES},${COUNTED}`) === grid && row.checkVisibility(),
  );
  // The pinned and the scrolling part of a row are two elements with one index.
  const whole = [...Map.groupBy(rows, (row) => row.ariaRowIndex ?? row).values()];
  const cells = whole.map((parts) =>
    parts.flatMap((row) => [
      ...row.querySelectorAll("td,th,[role$=cell],[role=rowheader],[role=columnheader]"),
    ]),
  );
  const isHeading = (/** @type {Element} */ cell) =>
    cell.role === "columnheader" || (!cell.role && cell.localName === "th");
  const headers = cells.filter((row) => row.length && row.every(isHeading)).length;
  const widthOf = (/** @type {Element[]} */ row) =>
    withoutCopies(row).reduce((sum, cell) => sum + spansOf(cell).across, 0);
  const columns = cells.reduce((most, row) => Math.max(most, widthOf(row)), 0);
  const rowCount = Number(grid.ariaRowCount);
  const parts = [
    share(whole.length - headers, rowCount < 0 ? -1 : Math.max(rowCount - headers, 0), "rows"),
    columns > 0 && share(columns, Number(grid.ariaColCount), "columns"),
  ];
  return parts.filter(Boolean).join(" and ") || undefined;
}

/** @param {Element} list */
function setPart(list) {
  const inner = list.children[1];
  const member = [inner, inner?.firstElementChild].find((one) => one?.ariaSetSize);
  // The members of a tree count their own branch, and a flat list may hold several sets.
  if (!member || member.ariaLevel) return undefined;
  const owner = nearest(parentOf(list), "[role=listbox],[role=list],[role=feed],[role=menu]");
  const whole = (list.role === "group" && owner) || list;
  const count = whole.querySelectorAll("[aria-setsize]").length;
  return share(count, Number(member.ariaSetSize), "items");
}

/**
 * @param {number} count
 * @param {number} total -1 if the page says that it is unknown.
 * @param {string} things
 */
function share(count, total, things) {
  if (total === -1) return `${count} ${things} of an unknown number`;
  return Number.isSafeInteger(total) && total > count
    ? `${count} of ${total} ${things}`
    : undefined;
}

/**
 * Whether a script keeps room for rows that are not there. Such a list always fills its frame, so
 * only blank space outside the frame counts.
 * @param {Element} holder
 */
function hasUndrawnRows(holder) {
  const room = roomAround(holder);
  if (!room) return false;
  const rows = [...holder.children].filter((row) => !isSpacer(row));
  const boxes = rows.map((row) => row.getBoundingClientRect()).filter((box) => box.height > 0);
  const isAlike = rows.every((row) => row.localName === rows[0].localName);
  if (boxes.length < MIN_ROWS || !isAlike || !hasText(holder)) return false;
  const { top, bottom } = edgesAround(boxes);
  const row = Math.min(...boxes.map((box) => box.height));
  const frame = frameAround(holder)?.getBoundingClientRect() ?? { top: 0, bottom: innerHeight };
  if (bottom - top < (frame.bottom - frame.top) * 0.6) return false;
  const blanks = [
    ...[...holder.children].filter(isSpacer).map((spacer) => spacer.getBoundingClientRect()),
    { top: room.top, bottom: top },
    { top: bottom, bottom: room.bottom },
  ];
  return blanks.some(
    (blank) =>
      blank.bottom - blank.top > row * 2 &&
      (blank.top >= frame.bottom - row || blank.bottom <= frame.top + row),
  );
}

/**
 * The box that a script has sized for all the rows, and that holds no other text.
 * @param {Element} holder
 * @returns {{top: number, bottom: number} | undefined}
 */
function roomAround(holder) {
  /** @type {Element[]} */
  const sized = [];
  for (const outer of lineage(holder).take(3)) {
    if (
      (isSized(outer) && !isEvenedOut(outer)) ||
      (outer === holder && [...outer.children].some(isSpacer))
    )
      sized.push(outer);
    const parent = parentOf(outer);
    if (!parent || parent.childElementCount > 8 || outer === document.body) break;
    const others = [...parent.children].filter((other) => other !== outer);
    if (others.some((other) => other.localName !== "thead" && hasText(other))) break;
    sized.push(...others.filter(isSpacer));
  }
  const boxes = sized.map((element) => element.getBoundingClientRect());
  return boxes.length ? edgesAround(boxes) : undefined;
}

/** @param {Element} element */
function isSized(element) {
  return /(^|[;\s])((min-)?height|padding(-top|-bottom)?): *[\d.]+px/.test(
    element.getAttribute("style") ?? "",
  );
}

/**
 * Whether a script has only made a column as long as one beside it.
 * @param {Element} column
 */
function isEvenedOut(column) {
  const leastOf = (/** @type {Element} */ box) => box instanceof HTMLElement && box.style.minHeight;
  if (!leastOf(column)) return false;
  const { top, left } = column.getBoundingClientRect();
  const board = lineage(column).take(4).toArray().at(-1);
  return [...(board?.querySelectorAll("[style*=min-height]") ?? [])].some((other) => {
    if (leastOf(other) !== leastOf(column) || other.className !== column.className) return false;
    const box = other.getBoundingClientRect();
    return box.top === top && box.left !== left;
  });
}

/** @param {Element} element */
function isSpacer(element) {
  const only = element.childElementCount === 1 ? element.firstElementChild : null;
  const inner = only?.localName === "td" ? only : element;
  return !inner.firstChild && (isSized(element) || isSized(inner)) && isA(inner, "div,li,tr,td");
}

/** @param {Element} element */
function hasText(element) {
  return !nonBlankTexts(element).next().done;
}

/**
 * The box through which the rows are seen, unless that is the viewport.
 * @param {Element} holder
 */
function frameAround(holder) {
  return lineage(holder).find((outer) => !isA(outer, "html,body") && overflows(outer));
}

/** @param {Element} box */
export function overflows(box) {
  return box.scrollHeight > box.clientHeight + 1 && getComputedStyle(box).overflowY !== "visible";
}
