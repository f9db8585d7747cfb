// What a run of `extract` knows, and whether that shows its rows to be all.

import { isSeen } from "./extract-surroundings.js";
import { TROUBLE } from "./extract-words.js";
import { isBusyText, isShown, quote, squash } from "./shared.js";

/** @import {Pager} from "./extract-pager.js" */
/** @import {Anchor, Column} from "./extract-rows.js" */
/** @import {Shape} from "./extract-sets.js" */
/** @import {Nearby} from "./extract-surroundings.js" */
/** @import {Total} from "./extract-totals.js" */
/** @import {View} from "./extract-view.js" */

/**
 * @typedef {object} State
 * @property {Shape} shape
 * @property {Shape[]} rivals The page's other sets, whose controls are not this one's.
 * @property {"start" | "back" | "next" | "more" | "reading"} step What was done last.
 * @property {Column[]} columns
 * @property {number} count
 * @property {number} pages
 * @property {number} skipped Rows that ARIA counts, and that hold no data.
 * @property {Total} [total]
 * @property {Anchor} [anchor]
 * @property {Left} [left]
 * @property {number} [firstPrint]
 * @property {number} [firstAdded] The first row that a press has added to this page.
 * @property {number} [lastPage] The highest number that the page before this one offered.
 * @property {number} [pageSize]
 * @property {number} [origin] The time origin of the document that is being read.
 * @property {boolean} [scrolls] Whether scrolling brings rows, once that is known.
 * @property {boolean} [hasEqualRows] Whether any page has shown one row twice.
 * @property {number} [overlap] The first page that began as the one before it ended.
 * @property {string} [doubt] Why even an end would not show that all rows were read.
 */

/**
 * The page at the last press.
 * @typedef {object} Left
 * @property {number} print
 * @property {number} first
 * @property {string} place
 * @property {number} [current]
 * @property {string} link Where the control led, if it is a link.
 * @property {number} origin The time origin of its document.
 */

/** @typedef {{around: Nearby[], pager: Pager, total?: Total}} Survey */
/** @typedef {Pick<Op.RowBatch, "then"> & Partial<Op.RowBatch>} Outcome */

export const SHIFTED = "the data changed meanwhile";

/** Ends a run short of its last row. */
export class Incomplete extends Error {}

/**
 * Judges the run, once nothing leads on.
 * @param {State} state
 * @param {View} view
 * @param {Survey} survey
 * @returns {Outcome}
 */
export function conclude(state, view, { around, pager }) {
  const { total, count, doubt, overlap, hasEqualRows } = state;
  // Many pages leave the header out of ARIA's count.
  if (total?.form === "" && count + state.skipped === total.count + (view.headerCount ?? 0))
    total.count = count + state.skipped;
  if (doubt) throw new Incomplete(doubt);
  if (isCounted(state)) return { then: "complete" };
  if (total)
    throw new Incomplete(
      `the page counts ${total.count - state.skipped} rows, and led to ${count}`,
    );
  if ((pager.current ?? 0) < (pager.last ?? 0))
    throw new Incomplete(`nothing leads from page ${pager.current} to page ${pager.last}`);
  if (state.pages - Number(!view.rows.length) < (state.lastPage ?? 0))
    throw new Incomplete(`the rows end on page ${state.pages}, and there were ${state.lastPage}`);
  if (pager.doubtful) {
    const label = squash(pager.doubtful.textContent) || pager.doubtful.ariaLabel;
    const control = label ? `the control ${quote(label, 40)}` : "an icon near the rows";
    throw new Incomplete(`${control} may lead to more rows; if it does, give it as next`);
  }
  if (overlap && !hasEqualRows)
    throw new Incomplete(
      `row ${overlap} repeats an earlier one, so the data may have changed meanwhile`,
    );
  const hasGoneOn = state.left || state.scrolls;
  const below = around.filter((one) => one.gap < 40 && one.distance < 3 && isSeen(one));
  const alerts = [...document.querySelectorAll("[role=alert]")].filter(isShown);
  const texts = [
    view.message ?? "",
    ...below.map(({ text }) => text),
    ...alerts.map((one) => squash(one.textContent)),
  ];
  const sign = texts.find(
    (text) =>
      (hasGoneOn && TROUBLE.test(text)) || (/^\p{L}+\W*$|more/u.test(text) && isBusyText(text)),
  );
  if (sign) throw new Incomplete(`the page says ${quote(sign, 80)}`);
  return { then: "complete", needsNetwork: true };
}

/** @param {State} state */
export function isCounted({ total, count, skipped }) {
  return total?.count === count + skipped;
}

/**
 * @param {State} state
 * @param {Total | undefined} total What the page says now.
 */
export function checkTotal(state, total) {
  const known = state.total;
  // ARIA's count may be that of one page, or of what has been loaded so far.
  if (known?.form === "" && state.count + state.skipped >= known.count) state.total = undefined;
  else if (total && known && total.form === known.form && total.count !== known.count)
    throw new Incomplete(`${SHIFTED}: the total went from ${known.count} to ${total.count}`);
  else if (total?.form) state.total ??= total;
}

/**
 * Whether some rows begin as others end, which they do when a new row has pushed the rest along.
 * @param {number[]} tail
 * @param {number[]} head
 */
export function overlaps(tail, head) {
  return tail.some((_, from) => tail.slice(from).every((hash, at) => hash === head[at]));
}
