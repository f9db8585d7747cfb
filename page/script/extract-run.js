// One batch of `extract`: it takes the rows that are new, and finds the way to more.

import { isEnabled, isPagedAddress, pagerIn } from "./extract-pager.js";
import { anchorAt, findAnchor, follows, readAcross, valuesOf } from "./extract-rows.js";
import { surroundingsOf } from "./extract-surroundings.js";
import { totalIn } from "./extract-totals.js";
import { linkOf } from "./extract-values.js";
import {
  checkTotal,
  conclude,
  Incomplete,
  isCounted,
  overlaps,
  SHIFTED,
} from "./extract-verdict.js";
import {
  afterScroll,
  hashOfFields,
  hashOfRow,
  isLoading,
  isPlaceholder,
  keepView,
  look,
  paneOf,
  placeOf,
  scrollPane,
  sidePaneOf,
  until,
  untilDrawn,
} from "./extract-view.js";
import { beginWork, elementOf, idOf, isShown, itemOf, matchAll, quote, Refusal } from "./shared.js";

/** @import {Pager} from "./extract-pager.js" */
/** @import {Field, SourceRow} from "./extract-values.js" */
/** @import {Total} from "./extract-totals.js" */
/** @import {Outcome, State, Survey} from "./extract-verdict.js" */
/** @import {View} from "./extract-view.js" */

const BATCH_LENGTH = 200_000;
const BATCH_MS = 1000;
/** How long a page must do nothing before a press counts as having had no effect. */
const PRESS_IDLE_MS = 1200;
/** The same for scrolling, at what may be the end and on a page that has a Next control. */
const END_IDLE_MS = 400;
const PAGE_IDLE_MS = 80;
/** A new, full page that has not changed for this long is not what the page's requests are about. */
const STILL_MS = 1500;

export class Run {
  /** @type {string[][]} */
  rows = [];
  length = 0;
  /** @type {{view: View, count: number, survey: Survey} | undefined} */
  surveyed;

  /** @param {Args.TakeRows} wanted */
  constructor({ state, isAll, next, timeoutMs }) {
    /** @type {State} */
    this.state = JSON.parse(state);
    this.isAll = isAll;
    this.next = next;
    this.start = performance.now();
    this.end = this.start + timeoutMs;
  }

  /** @returns {Promise<Outcome>} */
  async advance() {
    const { state } = this;
    if (state.step === "reading" && state.origin !== performance.timeOrigin)
      throw new Incomplete("the page was replaced meanwhile");
    if (state.step !== "reading") {
      const outcome = await (/start|back/.test(state.step) ? this.begin() : this.arrive());
      if (outcome) return outcome;
    }
    do {
      await this.take();
      if (this.length >= BATCH_LENGTH) return (keepView(), { then: "continue" });
      if (this.isAll && this.rows.length && performance.now() - this.start > BATCH_MS)
        return { then: "continue" };
    } while (this.isAll && (await this.scrollOn()));
    return this.isAll ? this.goOn() : this.judgeOnePage();
  }

  view() {
    const view = look(this.state.shape);
    if (view) return view;
    const isLogin = [...document.querySelectorAll("input[type=password]")].some(isShown);
    if (isLogin) throw new Incomplete("the page asks to sign in, so the login has run out");
    throw new Incomplete(
      `the rows are gone from the page, which is titled ${quote(document.title, 60)}`,
    );
  }

  /** What is around the rows. `unread` of them are not in the count yet. */
  survey(view = this.view(), unread = 0) {
    const count = this.state.count + unread;
    if (this.surveyed?.view !== view || this.surveyed.count !== count)
      this.surveyed = { view, count, survey: this.lookAround(view, count) };
    return this.surveyed.survey;
  }

  /**
   * @param {View} view
   * @param {number} count With the rows of this view.
   * @returns {Survey}
   */
  lookAround(view, count) {
    const { rivals, pages, total: known } = this.state;
    const around = surroundingsOf(view, rivals);
    const pager = pagerIn(around, { pages, count });
    if (this.next) {
      const given = matchAll(this.next).filter(isShown).map(elementOf);
      if (!given.length && !this.state.left) throw new Refusal("bad_selector", "next fits nothing");
      Object.assign(pager, { next: undefined, doubtful: undefined, more: given.find(isEnabled) });
    }
    const context = { isVirtual: view.isVirtual(), known, isFirst: !this.state.count };
    return { around, pager, total: totalIn(view, around, pager, context) };
  }

  /**
   * Goes to the first row, and notes what the page says of the whole.
   * @returns {Promise<Outcome | undefined>}
   */
  async begin() {
    const { state } = this;
    if (state.step === "start") beginWork();
    const hasMoved = await this.untilShown();
    const view = this.view();
    const { pager, total } = this.survey(view, view.rows.length);
    const told = total?.from ?? pager.current;
    const [isFirst, isLater] = [told === 1, told === undefined ? isPagedAddress() : told > 1];
    if (this.isAll && pager.back && !isFirst && hasMoved)
      return this.press("back", pager.back, pager, total);
    if (isLater || (pager.back && !isFirst && !this.isAll)) state.doubt = "there are earlier pages";
    if (!sidePaneOf(view)) this.place(view.headings.map((one) => ({ ...one, text: "", link: "" })));
    Object.assign(state, { total, left: undefined, pageSize: view.rows.length });
    await this.openPage();
    state.firstPrint = this.view().print();
    // Only the host can tell whether an earlier page is still on its way.
    return hasMoved ? undefined : { then: "continue" };
  }

  /** Waits for the rows that a press was to bring. Returns whether they are other ones. */
  async untilShown() {
    const { shape, left, pageSize, origin, step } = this.state;
    const isNewDocument = origin !== performance.timeOrigin;
    let [print, since] = [NaN, 0];
    /** @param {boolean} isWorking */
    const isReady = (isWorking) => {
      const view = look(shape);
      if (!view || isLoading(view)) return false;
      if (step === "start") return true;
      if (!view.rows.length || view.print() === left?.print) return false;
      const isFull = view.rows.length === pageSize && !view.rows.some(isPlaceholder);
      if (isNewDocument && isFull && !isWorking) return true;
      const isStill = view.print() === print;
      if (!isStill) [print, since] = [view.print(), performance.now()];
      const isSettled = isNewDocument && isFull && performance.now() - since > STILL_MS;
      return isStill && (!isWorking || isSettled);
    };
    const outcome = await until(isReady, { idleMs: PRESS_IDLE_MS, end: this.end });
    const view = look(shape);
    if (outcome === "late" || (view && isLoading(view)))
      throw new Incomplete("the rows were still loading");
    return outcome === "ready";
  }

  /** Scrolls back to a page's first row, and to any that this brings above it. */
  async openPage() {
    const { state } = this;
    Object.assign(state, { step: "reading", anchor: undefined, origin: performance.timeOrigin });
    while (this.isAll && this.view().rows.length) {
      const view = this.view();
      const pane = paneOf(view.rows[0]);
      // On later pages, only a virtual list has rows above those that it shows.
      if (state.pages > 1 && !view.isVirtual()) return;
      beginWork();
      if (!scrollPane(pane, -pane.scrollHeight)) return;
      const first = hashOfRow(view.rows[0]);
      await afterScroll(pane, "top", async () => {
        await untilDrawn();
        await until(() => false, { idleMs: PAGE_IDLE_MS, end: this.end });
        const [row] = this.view().rows;
        return !row || !view.isVirtual() || placeOf(row, pane).y < pane.clientHeight;
      });
      if (performance.now() > this.end) throw new Incomplete("the first row did not come in time");
      const [now] = this.view().rows;
      if (!now || hashOfRow(now) === first) return;
    }
  }

  /**
   * Decides what a press has brought: more rows, another page, the end or nothing.
   * @returns {Promise<Outcome | undefined>}
   */
  async arrive() {
    const { state } = this;
    const { left, anchor, step } = state;
    const hasChanged = await this.untilShown();
    if (!look(state.shape) && isCounted(state)) return { then: "complete" };
    const view = this.view();
    const at = anchor && hasChanged ? findAnchor(view, anchor) : -1;
    const startsAlike = view.rows.length > 0 && hashOfRow(view.rows[0]) === left?.first;
    const isAdded =
      at >= 0 &&
      ((step === "more" && !this.next) ||
        (startsAlike && at === anchor?.ordinal && at < view.rows.length - 1));
    const isStuck = !hasChanged && view.rows.length > 0;
    if (!isAdded && !isStuck) state.pages++;
    const { around, pager, total } = this.survey(view, view.rows.length);
    if (!view.rows.length)
      return conclude(this.state, this.view(), { around, pager: { isThere: true } });
    checkTotal(state, total);
    if (isAdded) {
      const added = view.rows.slice(at + 1).map(hashOfRow);
      state.firstAdded ??= added[0];
      if (overlaps(anchor?.tail ?? [], added)) state.overlap ??= state.count + 1;
      Object.assign(state, { step: "reading", origin: performance.timeOrigin });
      return undefined;
    }
    // Beside "load more", the next page may be one that it has already brought.
    if (!isStuck && !state.hasEqualRows && hashOfRow(view.rows[0]) === state.firstAdded) {
      state.pages = Math.ceil(state.count / (state.pageSize || 1));
      return conclude(state, view, { around, pager: { isThere: true } });
    }
    state.firstAdded = undefined;
    // Past its last page, a site may go on counting pages and show the same rows.
    const hasTurned = placeIn(pager, total) !== left?.place && Boolean(total ?? pager.last);
    if (isStuck && !hasTurned) {
      const isGone = step === "more" && !pager.more;
      if (isCounted(this.state) || isGone)
        return conclude(this.state, this.view(), { around, pager });
      throw new Incomplete("the paging control brought no new rows");
    }
    if (
      view.print() === state.firstPrint &&
      !(hasTurned && (total?.from ?? pager.current ?? 1) > 1)
    ) {
      if (isCounted(this.state)) return { then: "complete" };
      throw new Incomplete("the paging control led back to the first page");
    }
    if (isStuck) state.pages++;
    const [was, now] = [left?.current, pager.current];
    if (was !== undefined && now !== undefined && now !== was + 1 && !isStuck)
      throw new Incomplete(`page ${was} was followed by page ${now}`);
    if (total?.from !== undefined && total.from !== state.count + 1)
      throw new Incomplete(`${SHIFTED}: row ${state.count} was followed by row ${total.from}`);
    if (!isStuck && overlaps(anchor?.tail ?? [], view.rows.slice(0, 8).map(hashOfRow)))
      state.overlap ??= state.count + 1;
    await this.openPage();
    // The same rows under another number may be those of a page that failed to load.
    return isStuck ? { then: "continue", needsNetwork: true } : undefined;
  }

  /** The rows after the anchor that are ready, and the place of the first. */
  fresh(view = this.view(), takesBlanks = false) {
    const { anchor } = this.state;
    const from = anchor ? findAnchor(view, anchor) + 1 : 0;
    if (anchor && !from) return undefined;
    const isVirtual = view.isVirtual();
    const { rows, headings } = view;
    let to = from;
    for (; to < rows.length && to < from + 5000; to++) {
      if (isVirtual && to > 0 && !follows(rows[to - 1], rows[to])) break;
      const mayCome = this.isAll && !takesBlanks && (isVirtual || to >= rows.length - 50);
      const lacksCells = isVirtual && rows[to].parts.length < headings.length;
      if (mayCome && (isPlaceholder(rows[to]) || lacksCells)) break;
    }
    return { from, to };
  }

  /** Takes the rows that are drawn and new. */
  async take() {
    const { state } = this;
    let view = this.view();
    let range = this.fresh(view);
    if (!range || (range.from === range.to && range.to < view.rows.length)) {
      const hasRows = () => this.hasFresh();
      const isStuck = range && this.fresh(view, true)?.to === range.to;
      if (!isStuck) await until(hasRows, { idleMs: END_IDLE_MS, end: this.end });
      view = this.view();
      range = this.fresh(view, !hasRows());
      if (!range) throw new Incomplete(`${SHIFTED}: the last row that was read is gone`);
      const blanks = view.rows.slice(range.from, range.to).filter(isPlaceholder);
      if (view.isVirtual() && blanks.length > 2) throw new Incomplete("some rows did not load");
    }
    if (state.anchor && !view.isVirtual() && range.from - 1 > state.anchor.ordinal)
      state.doubt = `${SHIFTED}: rows were added among those that had been read`;
    const rows = view.rows.slice(range.from, range.to);
    if (!rows.length) return;
    const side = sidePaneOf(view);
    const canCross =
      side && this.isAll && rows[0].index !== undefined && rows[0].parts[0].ariaColIndex;
    if (side && !canCross) state.doubt = "some columns are drawn only when they are scrolled to";
    const across = canCross ? await readAcross(view, rows, side, this.end) : undefined;
    if (canCross && !across) throw new Incomplete("some columns did not load");
    const seen = new Set();
    let taken = 0;
    for (const row of rows) {
      const fields = across?.[taken] ?? row.read();
      const values = this.place(fields);
      this.rows.push(values);
      this.length += values.reduce((sum, value) => sum + value.length + 3, 0);
      if (row.index !== undefined) state.skipped += row.skipped;
      seen.add(hashOfFields(fields));
      if (++taken > seen.size) state.hasEqualRows = true;
      if (this.length >= BATCH_LENGTH && !across) break;
    }
    state.count += taken;
    const last = rows[taken - 1];
    const now = across ? this.view() : view;
    const at = across
      ? now.rows.findIndex(({ index }) => index === last.index)
      : range.from + taken - 1;
    if (at < 0) throw new Incomplete(`${SHIFTED}: the last row that was read is gone`);
    state.anchor = anchorAt(now, at);
    if (this.length < BATCH_LENGTH && this.hasFresh()) await this.take();
  }

  /** @param {Field[]} fields */
  place(fields) {
    try {
      return valuesOf(fields, this.state.columns);
    } catch {
      throw new Incomplete("the rows have more than 1000 columns");
    }
  }

  hasFresh(takesBlanks = false) {
    const view = look(this.state.shape);
    const range = view && this.fresh(view, takesBlanks);
    return Boolean(range && range.to > range.from);
  }

  /** Scrolls past the last row. Returns whether that has brought more. */
  async scrollOn() {
    const { state } = this;
    const view = this.view();
    if (this.hasFresh(true)) return true;
    const isVirtual = view.isVirtual();
    if (!state.anchor) return false;
    const row = view.rows[findAnchor(view, state.anchor)];
    const { total } = state;
    if (!row || (total?.isFirm && total.form && isCounted(this.state))) return false;
    let idleMs = END_IDLE_MS;
    if (!isVirtual && !state.scrolls) {
      const { pager, total } = this.survey(view);
      const fillsPages = total?.isFirm && pager.last === Math.ceil(total.count / view.rows.length);
      const isWhole = state.scrolls === false || total?.to === state.count || fillsPages;
      if (pager.next ?? pager.more) idleMs = PAGE_IDLE_MS;
      if (isWhole && idleMs === PAGE_IDLE_MS) return (state.scrolls = false);
    }
    const hasMore = await this.scrollPast(row, isVirtual, idleMs);
    state.scrolls ||= hasMore;
    if (hasMore && !isVirtual) {
      const now = this.view();
      checkTotal(state, this.survey(now).total);
      const added = now.rows.slice(findAnchor(now, state.anchor) + 1).slice(0, 8);
      if (overlaps(state.anchor.tail, added.map(hashOfRow))) state.overlap ??= state.count + 1;
    }
    return hasMore;
  }

  /**
   * @param {SourceRow} row
   * @param {boolean} isVirtual
   * @param {number} idleMs
   */
  async scrollPast(row, isVirtual, idleMs) {
    const pane = paneOf(row);
    const wait = async () => {
      await untilDrawn();
      const isReady = (/** @type {boolean} */ isWorking) =>
        (isVirtual || !isWorking) && this.hasFresh();
      const outcome = await until(isReady, { idleMs, end: this.end });
      if (outcome === "late" && !this.hasFresh())
        throw new Incomplete("the next rows were still loading");
      return this.hasFresh(true);
    };
    const { y } = placeOf(row, pane);
    // The page must see its end go out of view, or it will not notice that coming back.
    if (!isVirtual) await untilDrawn();
    beginWork();
    // The row stays in view, so that what follows it can be told from what was read.
    let hasMoved = scrollPane(pane, y - 1);
    const isDue = isVirtual && !isCounted(this.state);
    if (isVirtual && (await (isDue ? afterScroll(pane, "top", wait) : wait()))) return true;
    await untilDrawn();
    if (this.hasFresh()) return true;
    const hasRoom =
      pane !== document.scrollingElement &&
      pane.scrollHeight - pane.scrollTop > pane.clientHeight * 3;
    if (isVirtual && hasRoom && !isCounted(this.state))
      throw new Incomplete("scrolling brought no more rows, though there is room for them");
    hasMoved = scrollPane(pane, pane.scrollHeight) || hasMoved;
    if (await wait()) return true;
    const mayBeMissed = (!hasMoved || this.state.scrolls) && !isVirtual;
    if (!mayBeMissed || !scrollPane(pane, pane.scrollTop - pane.clientHeight)) return false;
    await untilDrawn();
    beginWork();
    scrollPane(pane, pane.scrollHeight);
    return wait();
  }

  /** @returns {Outcome} */
  goOn() {
    const view = this.view();
    const survey = this.survey(view);
    const { pager, total } = survey;
    const { state } = this;
    if (state.total?.form === "" && total?.form === "") state.total = total;
    if (state.anchor && findAnchor(view, state.anchor) < Math.max(view.rows.length - 1, 0))
      throw new Incomplete("scrolling passed over some rows");
    const isLast = pager.current !== undefined && pager.current === pager.last;
    const isDone = isCounted(this.state) && (isLast || (state.total?.isFirm && state.total.form));
    if (!isDone && pager.more) return this.press("more", pager.more, pager, total);
    if (!isDone && pager.next) return this.press("next", pager.next, pager, total);
    return conclude(this.state, this.view(), survey);
  }

  /**
   * @param {"back" | "next" | "more"} step
   * @param {Element} control
   * @param {Pager} pager
   * @param {Total | undefined} total
   * @returns {Outcome}
   */
  press(step, control, pager, total) {
    const view = this.view();
    const first = view.rows.length ? hashOfRow(view.rows[0]) : 0;
    const isPlainLink =
      step === "next" &&
      this.state.left?.link === location.href &&
      this.state.left.origin !== performance.timeOrigin &&
      Boolean(linkOf(control));
    const left = {
      print: view.print(),
      first,
      place: placeIn(pager, total),
      current: pager.current,
      link: linkOf(control),
      origin: performance.timeOrigin,
    };
    if (step === "next") this.state.lastPage = pager.last;
    Object.assign(this.state, { step, left, origin: performance.timeOrigin });
    const id = idOf(itemOf(control));
    beginWork();
    return { then: "press", control: id, isPlainLink };
  }

  /**
   * Says whether the rows that are drawn are all. Only scrolling can tell whether a list goes on.
   * @returns {Promise<Outcome>}
   */
  async judgeOnePage() {
    const view = this.view();
    const survey = this.survey(view);
    const { total, doubt } = this.state;
    /** @type {(why: string) => Outcome} */
    const more = (why) => ({ then: "enough", reason: `${why}; all gets the rest` });
    if (doubt) return more(doubt);
    if (total?.isFirm && total.form && isCounted(this.state)) return { then: "complete" };
    if (survey.pager.next ?? survey.pager.more) return more("there are more pages");
    if (view.isVirtual()) return more("only the rows near the scroll position are drawn");
    const row = view.rows.at(-1);
    if (row) {
      const places = [paneOf(row), document.scrollingElement].map((pane) => ({
        pane,
        top: pane?.scrollTop,
      }));
      const hasMore = await this.scrollPast(row, false, END_IDLE_MS).finally(() => {
        for (const { pane, top } of places) pane?.scrollTo({ top, behavior: "instant" });
      });
      if (hasMore) return more("scrolling brings more rows");
    }
    return conclude(this.state, this.view(), this.survey());
  }
}

/**
 * What a page says of which one it is.
 * @param {Pager} pager
 * @param {Total | undefined} total
 */
function placeIn(pager, total) {
  return `${pager.current} ${total?.from}`;
}
