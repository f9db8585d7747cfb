// A set as it is drawn now, and the scrolling and waiting that bring more of it.

import { setOfShape } from "./extract-sets.js";
import { hashOf, once } from "./extract-values.js";
import {
  anyWork,
  clientRectOf,
  hasWork,
  isBusyText,
  lineage,
  nearest,
  nextFrame,
  overflows,
  pageScroller,
  parentOf,
  partIn,
} from "./shared.js";

/** @import {RowSet, Shape} from "./extract-sets.js" */
/** @import {Field, SourceRow} from "./extract-values.js" */

/** @typedef {RowSet & {print: () => number, isVirtual: () => boolean}} View */

/** The observer sees nothing of shadow roots, so no view is trusted for longer. */
const MAX_VIEW_AGE_MS = 150;
/** How long a timer of more than a second is waited for. */
const LATE_MS = 3000;
/** A page that a busy machine holds up between two frames has not been idle for that long. */
const MAX_FRAME_MS = 100;
const MAX_NUDGES = 2;
const PRINTED_ROWS = 100;

/** @type {{root?: Element, view?: View, at: number, isKept: boolean, observer?: MutationObserver}} */
const latest = { at: 0, isKept: false };

/**
 * @param {Shape} shape
 * @returns {View | undefined}
 */
export function look(shape) {
  if (!latest.observer) {
    latest.observer = new MutationObserver(() => (latest.view = undefined));
    const all = { subtree: true, childList: true, characterData: true, attributes: true };
    latest.observer.observe(document, all);
  }
  const isFresh = latest.isKept || performance.now() - latest.at < MAX_VIEW_AGE_MS;
  latest.isKept = false;
  if (latest.view && isFresh && !latest.observer.takeRecords().length) return latest.view;
  const set = setOfShape(shape, latest.root);
  latest.root = set?.root;
  if (set) dropLastPlaceholders(set);
  latest.view = set && {
    ...set,
    print: once(() => printOf(set)),
    isVirtual: once(() => isVirtual(set)),
  };
  latest.at = performance.now();
  return latest.view;
}

/**
 * A list may end in a row that only says "Loading…", and that stays its last as others come.
 * @param {RowSet} set
 */
function dropLastPlaceholders(set) {
  const last = set.rows.findLastIndex((row) => row.index !== undefined || !isPlaceholder(row));
  if (last < 0) return;
  const [dropped] = set.rows.splice(last + 1);
  set.message ||= dropped?.read().find(({ text, isState }) => text && !isState)?.text;
}

/** Spares a long table from being listed again for each batch of its rows. */
export function keepView() {
  latest.isKept = true;
}

export function forgetView() {
  latest.observer?.disconnect();
  Object.assign(latest, { root: undefined, view: undefined, observer: undefined });
}

/** @param {Field[]} fields */
export const hashOfFields = (fields) =>
  hashOf(fields.map(({ text, link }) => `${text}\0${link}`).join("\0"));

/** @param {SourceRow} row */
export const hashOfRow = (row) => hashOfFields(row.read());

/** @param {RowSet} set */
function printOf({ rows }) {
  const ends = rows.filter((_, at) => at < PRINTED_ROWS || at >= rows.length - PRINTED_ROWS);
  return hashOf(`${rows.length} ${ends.map(hashOfRow)}`);
}

/**
 * Whether the page keeps room for rows that it has not drawn.
 * @param {RowSet} set
 */
function isVirtual({ root, rows, declared }) {
  if (!rows.length) return false;
  const pane = paneOf(rows[0]);
  const [first, last] = [boxOf(rows[0]), boxOf(rows[rows.length - 1])];
  const isCounted = declared !== undefined && (declared < 0 || declared > rows.length);
  const room = pane === pageScroller() ? clientRectOf(root).height : pane.scrollHeight;
  if (isCounted)
    return room - (last.bottom - first.top) > last.height * 4 || /near/.test(partIn(root) ?? "");
  const holder = nearest(rows[0].parts[0], "tbody,[role=rowgroup]") ?? root;
  return [root, holder].some((box) => partIn(box)?.includes("near the scroll"));
}

/**
 * Whether a row only keeps the place of one that is yet to come.
 * @param {SourceRow} row
 */
export function isPlaceholder(row) {
  const texts = new Set(
    row.read().flatMap(({ text, link, isState }) => (!isState && text) || link || []),
  );
  return (
    texts.size === 0 ||
    (texts.size === 1 && [...texts].every((text) => /^(…|\.{3})$/.test(text) || isBusyText(text)))
  );
}

/** The rest of the rows, and the pager, may be yet to arrive. */
const isParsing = () => document.readyState === "loading";

/** @param {View} view */
export function isLoading({ root, rows, message }) {
  if (isParsing() || nearest(root, "[aria-busy=true]")) return true;
  return rows.length ? rows.slice(0, PRINTED_ROWS).every(isPlaceholder) : isBusyText(message ?? "");
}

/** @param {SourceRow} row */
export const boxOf = ({ parts }) => clientRectOf(parts[0]);

/**
 * What scrolls a row up and down.
 * @param {SourceRow} row
 */
export function paneOf({ parts }) {
  const isPage = (/** @type {Element} */ outer) =>
    outer === document.documentElement ||
    (outer === document.body && getComputedStyle(document.documentElement).overflowY === "visible");
  const panes = lineage(parentOf(parts[0]))
    .filter((outer) => !isPage(outer) && overflows(outer))
    .toArray();
  return (
    panes.find((pane) => /auto|scroll/.test(getComputedStyle(pane).overflowY)) ??
    panes.find((pane) => pane.scrollHeight > pane.clientHeight * 1.5) ??
    pageScroller()
  );
}

/**
 * Where a row stands in all that its pane scrolls.
 * @param {SourceRow} row
 * @param {Element} pane
 */
export function placeOf(row, pane) {
  const [own, frame] = [
    boxOf(row),
    pane === pageScroller() ? { top: 0, left: 0 } : clientRectOf(pane),
  ];
  return { x: own.left - frame.left + pane.scrollLeft, y: own.top - frame.top + pane.scrollTop };
}

/**
 * Returns whether it moved.
 * @param {Element} pane
 * @param {number} top
 */
export function scrollPane(pane, top) {
  const before = pane.scrollTop;
  // What loads more may watch the window, and not the pane.
  if (pane !== pageScroller()) pane.scrollIntoView({ block: "nearest", behavior: "instant" });
  pane.scrollTo({ top, behavior: "instant" });
  return Math.abs(pane.scrollTop - before) >= 1;
}

/**
 * Waits for what a scroll is to bring. A grid that keeps two panes in step may take a scroll for
 * the echo of its own and pass it over, so the pane is moved again by a pixel.
 * @param {Element} pane
 * @param {"top" | "left"} axis
 * @param {() => Promise<boolean>} hasCome
 */
export async function afterScroll(pane, axis, hasCome) {
  const position = () => (axis === "top" ? pane.scrollTop : pane.scrollLeft);
  for (let nudges = 0; !(await hasCome()); nudges++) {
    if (nudges === MAX_NUDGES) return false;
    const before = position();
    for (const step of [-1, 1])
      if (position() === before) pane.scrollBy({ [axis]: step, behavior: "instant" });
    if (position() === before) return false;
  }
  return true;
}

/**
 * What scrolls a grid sideways, if that brings columns that are not drawn.
 * @param {View} view
 */
export function sidePaneOf({ root, rows, shape }) {
  if (shape.cards || !rows.length) return undefined;
  const { parts } = rows[0];
  const isWide = (/** @type {Element} */ outer) =>
    outer.scrollWidth > outer.clientWidth + 1 &&
    /auto|scroll/.test(getComputedStyle(outer).overflowX);
  // A row's pinned cells, which are outside the pane, may be drawn before the others.
  const isPending = Number(root.ariaColCount) > parts.length;
  const pane =
    parts.map((cell) => lineage(parentOf(cell)).find(isWide)).find(Boolean) ??
    (isPending
      ? [...root.querySelectorAll(":has([role=rowgroup],[role=row])")].findLast(isWide)
      : undefined);
  if (!pane) return undefined;
  if (root.ariaColCount) return Number(root.ariaColCount) !== parts.length ? pane : undefined;
  const drawn = parts.reduce((sum, cell) => sum + clientRectOf(cell).width, 0);
  const isRoomy = !(root instanceof HTMLTableElement) && drawn < pane.scrollWidth * 0.7;
  return isRoomy && root.contains(pane) ? pane : undefined;
}

/**
 * Waits until `isReady` holds, or until the page has done nothing for `idleMs`.
 * @param {(isWorking: boolean) => boolean} isReady
 * @param {{idleMs: number, end: number}} limits
 * @returns {Promise<"ready" | "idle" | "late">}
 */
export async function until(isReady, { idleMs, end }) {
  const start = performance.now();
  for (let [idle, last] = [0, start]; performance.now() < end; await nextFrame()) {
    const isWorking = hasWork() || isParsing();
    if (isReady(isWorking)) return "ready";
    const now = performance.now();
    [idle, last] = [isWorking ? 0 : idle + Math.min(now - last, MAX_FRAME_MS), now];
    if (idle < idleMs) continue;
    const { isPending, isLate } = anyWork();
    if (isPending) idle = 0;
    else if (!isLate || now - start > LATE_MS) return "idle";
  }
  return "late";
}

/** Scroll events and intersection observers come with a frame, and what they draw with the next. */
export async function untilDrawn() {
  await nextFrame();
  await nextFrame();
}
