// How many rows a page says that there are.

import { AROUND, titleOf } from "./extract-sets.js";
import { isSeen, textsOf } from "./extract-surroundings.js";
import { COUNT_OF_ROWS, NO_TOTAL, PAGE_WORD, RANGE, wordsOf } from "./extract-words.js";
import { holds, nearest, parentOf } from "./shared.js";

/** @import {Pager} from "./extract-pager.js" */
/** @import {RowSet} from "./extract-sets.js" */
/** @import {Nearby} from "./extract-surroundings.js" */

/**
 * @typedef {object} Total
 * @property {number} count
 * @property {string} form Its text with no numbers, by which it is known on later pages.
 * @property {number} [from] The number of the page's first row.
 * @property {number} [to] That of its last.
 * @property {boolean} [isFirm] Whether its other numbers agree with what the page shows.
 */

/**
 * @param {RowSet} set
 * @param {Nearby[]} around
 * @param {Pager} pager
 * @param {{isVirtual: boolean, known?: Total, isFirst: boolean}} context
 * @returns {Total | undefined}
 */
export function totalIn(set, around, pager, { isVirtual, known, isFirst }) {
  const shown = set.rows.length;
  const texts = around
    .toSorted((one, other) => one.distance - other.distance)
    .flatMap((one) => textsOf(one).map((text) => ({ one, ...text })))
    .filter(({ one, numbers, form }) => numbers.length && !NO_TOTAL.test(form) && isSeen(one));

  for (const { numbers, form } of texts.filter(({ form }) => RANGE.test(form))) {
    if (numbers.length < 3 || numbers.length > 4 || /#[.,:/]#|#, #/.test(form)) continue;
    const [a, b, c] = numbers;
    // Some languages give the total first.
    for (const [from, to, count] of [
      [a, b, c],
      [b, c, a],
    ]) {
      const size = to - from + 1;
      if (from > 0 && to <= count && (size === shown || (isVirtual && size > shown)))
        return { count, form, from, to, isFirm: true };
    }
  }
  for (const { numbers, form } of texts) {
    const isShare =
      numbers.length === 2 && /# ?\p{L}[\p{L} ]{0,16}#/u.test(form) && !PAGE_WORD.test(form);
    const isOfRows = shown > 1 && numbers[0] === shown && numbers[1] >= shown;
    if (isShare && (isOfRows || (form === known?.form && known.isFirm)))
      return { count: numbers[1], form, isFirm: true };
  }
  if (set.declared !== undefined && set.declared >= 0)
    return { count: set.declared, form: "", isFirm: true };

  const counts = texts.filter(({ numbers }) => numbers.length === 1);
  const again = counts.find(({ form }) => form === known?.form);
  if (again) return { ...known, count: again.numbers[0], form: again.form };
  if (!isFirst) return undefined;
  const { box, last = 0 } = pager;
  const subject = wordsOf(
    `${titleOf(set.root)} ${document.querySelector("h1")?.textContent ?? ""}`,
  );
  for (const {
    one,
    form,
    numbers: [count],
  } of counts) {
    const words = wordsOf(form);
    if (!words || count < shown || PAGE_WORD.test(form)) continue;
    const isInPager = box && holds(parentOf(box) ?? box, one.element);
    if (isInPager && Math.ceil(count / shown) === last) return { count, form, isFirm: true };
    const isNamed = /^# \p{L}{4,}$/u.test(form) && subject.includes(words.slice(0, -1));
    const isCount =
      isNamed ||
      COUNT_OF_ROWS.test(form) ||
      (pager.isThere && /^(total|共|全)\P{L}*#/iu.test(form));
    // With a way on, a number as large as the page is that of the page.
    const isOfPage = count === shown && Boolean(pager.next ?? pager.more);
    if (isCount && !isOfPage && (isInPager || !nearest(one.element, AROUND)))
      return { count, form };
  }
  return undefined;
}
