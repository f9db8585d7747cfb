// The controls that lead to more of a set's rows. Nothing else may ever be pressed for them.

import { isSeen, textsOf } from "./extract-surroundings.js";
import { linkOf } from "./extract-values.js";
import {
  AMBIGUOUS,
  KNOWN_LANGUAGES,
  LABELS,
  MAY_LEAD_ON,
  NO_MORE_ROWS,
  numbersIn,
  PAGE_WORD,
  wordsOf,
} from "./extract-words.js";
import {
  holds,
  isA,
  isDisabled,
  lineage,
  nearest,
  parentOf,
  shownValueOf,
  squash,
} from "./shared.js";

/** @import {Nearby} from "./extract-surroundings.js" */

/**
 * @typedef {object} Pager
 * @property {Element} [next] What leads to the next page.
 * @property {Element} [more] What adds rows.
 * @property {Element} [back] What leads to the first page, or towards it.
 * @property {Element} [doubtful] What may lead to more rows, and may as well do something else.
 * @property {number} [current] The page's number.
 * @property {number} [last] The highest number that is offered.
 * @property {Element} [box] What holds the numbers.
 * @property {boolean} isThere Whether the set has any such control, enabled or not.
 */

/** @typedef {Nearby & {number: number}} Numbered */

/** A control with more text than this between it and the rows is about something else. */
const MAX_GAP = 100;

const PAGING = /pag(er|ing|inat)|page-?(nav|link|item|numbers)/i;
const NO_PAGING = /step|wizard|rating|carousel|slide|calendar|datepicker/i;
const PAGE_PARAMETER = /^_?(p|pg|page[_-]?(d|no|num|number|index)?|seite|pagina)$/i;
const OFFSET_PARAMETER = /^_?(offset|start|skip|from)$/i;
const CURSOR_PARAMETER = /^_?(next|after|starting_after)$/i;

const ARROWS = {
  next: /^[›>→❯▶▸►⟩〉＞]\ufe0f?$/,
  previous: /^[‹<←❮◀◂◄⟨〈＜]\ufe0f?$/,
  farNext: /^(»|>>|≫)$/,
  farPrevious: /^(«|<<|≪)$/,
};

/**
 * @param {Nearby[]} around
 * @param {{pages: number, count: number}} done What has been read, with this page.
 * @returns {Pager}
 */
export function pagerIn(around, done) {
  const pressable = around
    .filter(
      ({ element, isControl }) =>
        isControl && !isA(element, "[aria-haspopup]:not([aria-haspopup=false]),[download]"),
    )
    .sort((one, other) => one.distance - other.distance);
  const controls = pressable.filter(({ element }) => !isMarked(element, NO_PAGING));
  const { numbered, box, current: marked } = pageNumbers(around, done.pages);
  const told = pageOfPages(around);
  const current = marked ?? told?.current;
  const last = Math.max(told?.last ?? 0, ...numbered.map(({ number }) => number)) || undefined;
  const byNumber = (/** @type {number} */ wanted) =>
    numbered.find(({ number, isControl }) => isControl && number === wanted);
  /** @param {(control: Nearby) => boolean} test */
  const all = (test) => controls.filter((control) => test(control) && isSeen(control));
  const isBeside = (/** @type {Nearby} */ { element }, /** @type {Element | undefined} */ other) =>
    Boolean(
      other &&
      lineage(element)
        .take(4)
        .some((outer) => outer !== document.body && holds(outer, other)),
    );
  const arrows = (/** @type {RegExp} */ glyph) =>
    all(({ element, text }) => glyph.test(logical(text, element)) && !labelsOf(element, "").length);
  const previous = [
    ...all((control) => says(control, "previous", "prev")),
    ...arrows(ARROWS.previous),
    ...arrows(ARROWS.farPrevious),
  ];
  const isInPager = (/** @type {Nearby} */ control) =>
    isBeside(control, box) || isBeside(control, told?.element) || isMarked(control.element, PAGING);
  const isPaired = (/** @type {Nearby} */ control) =>
    isInPager(control) || previous.some(({ element }) => isBeside(control, element));
  const isWorded = (/** @type {Nearby} */ { element, text }) => labelsOf(element, text).length > 0;
  const isSafe = (/** @type {Nearby} */ control) =>
    !maySubmit(control.element) ||
    isInPager(control) ||
    labelsOf(control.element, control.text).some(namesPage);
  const named = all((control) => says(control, "next", "next"));
  // A mailbox has a Forward, and a manual has a Next for its following chapter.
  const isAboutRows = (/** @type {Nearby} */ control) => {
    const { element, text, gap, distance } = control;
    const [labels, href] = [labelsOf(element, text), linkOf(element)];
    if (href) return isSamePath(href) || gap <= MAX_GAP || labels.some(namesPage);
    if (isPaired(control) || labels.some(namesPage)) return true;
    return (gap <= MAX_GAP || distance <= 2) && !labels.some((label) => AMBIGUOUS.test(label));
  };
  const following = current === undefined ? undefined : byNumber(current + 1);
  const forward = [
    ...named.filter((control) =>
      isWorded(control) || isA(control.element, "a[rel]")
        ? isSafe(control) && isAboutRows(control)
        : isPaired(control),
    ),
    ...(following ? [following] : []),
    ...all(({ element }) => isNextAddress(element, done)),
    ...arrows(ARROWS.next).filter(isPaired),
    // Beside numbers or a single arrow, a double one leads to the last page.
    ...(box || arrows(ARROWS.next).length ? [] : arrows(ARROWS.farNext).filter(isPaired)),
  ];
  // In a language that is not known, the second of a pager's two controls is its Next.
  const pair = all(({ gap }) => gap <= MAX_GAP)
    .slice(0, 3)
    .filter((control) => isMarked(control.element, PAGING));
  const isPair =
    !forward.length &&
    !box &&
    !previous.length &&
    pair.length === 2 &&
    pair.every((one) => isWorded(one) && !maySubmit(one.element));
  const isUnknownPair = isPair && !isInKnownLanguage(pair[1].element);
  if (isUnknownPair && (done.pages > 1 || !isEnabled(pair[0].element))) forward.push(pair[1]);
  const more = all((control) => control.gap <= MAX_GAP && saysMore(control));
  const first = [byNumber(1), ...all((control) => says(control, "first", "first"))];
  const back = [...first, ...previous].filter(
    (control) =>
      control &&
      isSafe(control) &&
      (isInPager(control) ||
        forward.some(({ element }) => isBeside(control, element)) ||
        (isPagedAddress() && (control.gap <= MAX_GAP || isSamePath(linkOf(control.element))))),
  );
  const usable = (/** @type {(Nearby | undefined)[]} */ found) =>
    found.find((control) => control && isEnabled(control.element))?.element;
  // A disabled Next beside the set outweighs an enabled one further off.
  const nearest = forward.filter(
    ({ distance }) => distance <= Math.min(...forward.map((one) => one.distance)) + 1,
  );
  const isThere = forward.length > 0 || more.length > 0 || Boolean(box);
  const inWizard = pressable.filter(
    (one) => one.distance <= 2 && one.gap <= MAX_GAP && says(one, "next", "next"),
  );
  const mayTurn = isUnknownPair || (isPair && pair.some(({ element }) => !isEnabled(element)));
  const unsure = isThere
    ? []
    : [
        ...named,
        ...inWizard,
        ...arrows(ARROWS.next),
        ...all(isUnknownWayOn),
        ...(mayTurn ? pair : []),
      ];
  return {
    next: usable(nearest),
    more: usable(more),
    back: current === 1 ? undefined : usable(back),
    doubtful: usable(unsure),
    current,
    last,
    box,
    isThere,
  };
}

const namesPage = (/** @type {string} */ label) => PAGE_WORD.test(label);

/** @param {Element} element */
function isInKnownLanguage(element) {
  const language = nearest(element, "[lang]")?.getAttribute("lang");
  return Boolean(language && KNOWN_LANGUAGES.test(language));
}

/**
 * The labels of a control that have words in them.
 * @param {Element} element
 * @param {string} text
 */
function labelsOf(element, text) {
  const inner = element.querySelector("img[alt],[aria-label],title");
  const labels = [
    text,
    element instanceof HTMLInputElement ? element.value || element.alt : "",
    element.ariaLabel,
    element.getAttribute("title") ?? parentOf(element)?.closest("li")?.title,
    inner && (inner.getAttribute("alt") ?? inner.ariaLabel ?? inner.textContent),
  ];
  // An icon font draws its ligature, such as chevron_right, as a picture.
  const isWord = (/** @type {string} */ label) => label && !/^(\w+ )?(right|left)$/.test(label);
  return labels.map((label) => wordsOf(label ?? "")).filter(isWord);
}

/**
 * Whether a control's label, its `rel` or, if it is only an icon, its class says which way it leads.
 * @param {Nearby} control
 * @param {"next" | "previous" | "first"} way
 * @param {string} token
 */
function says({ element, text }, way, token) {
  const labels = labelsOf(element, text);
  if (labels.some((label) => LABELS[way].test(label))) return staysOnSite(element);
  const href = linkOf(element);
  const declared = document.querySelector(`link[rel~=${token}]`);
  const hasRel =
    isA(element, `[rel~=${token}]`) ||
    (declared instanceof HTMLLinkElement && declared.href === href);
  // An article's `rel=next` is the next article.
  if (hasRel) return labels.every((label) => label.split(" ").length <= 2) || isSamePath(href);
  if (labels.length || /\p{Nd}/u.test(text)) return false;
  const icon = { next: "right|forward", previous: "left|back", first: "first" }[way];
  const hint = new RegExp(
    `(?<![a-z])(${token}|${way}|(chevron|angle|arrow|caret)[-_]?(${icon}))(?![a-z])`,
    "i",
  );
  const parts = [element, parentOf(element)?.closest("li"), ...element.querySelectorAll("*")];
  const names = parts.map((part) => `${part?.id} ${part?.getAttribute("class")}`);
  return hint.test(`${text} ${names.join(" ")}`);
}

/** @param {Nearby} control */
function saysMore({ element, text }) {
  const labels = labelsOf(element, text);
  const href = linkOf(element);
  return (
    (labels.some((label) => LABELS.more.test(label)) ||
      /load[-_]?more/i.test(`${element.id} ${element.className}`)) &&
    !labels.some((label) => NO_MORE_ROWS.test(label)) &&
    (!href || isSamePath(href))
  );
}

/**
 * A control right below the rows that cannot be read, or that leads to more of them elsewhere.
 * @param {Nearby} control
 */
function isUnknownWayOn({ element, text, gap, distance }) {
  if (gap > 20 || distance > 2) return false;
  const labels = labelsOf(element, text);
  const saysAll = labels.some((label) => LABELS.more.test(label) || MAY_LEAD_ON.test(label));
  if (!labels.length && !/\p{Nd}/u.test(text))
    return !linkOf(element) || (isSamePath(linkOf(element)) && !isA(element, "[href^='#']"));
  const language = nearest(element, "[lang]")?.getAttribute("lang") ?? "";
  return saysAll || (labels.length > 0 && !KNOWN_LANGUAGES.test(language));
}

/**
 * These arrows are not mirrored in right-to-left text, as ‹ and › are.
 * @param {string} text
 * @param {Element} element
 */
function logical(text, element) {
  if (!/^[←→◀▶]$/.test(text) || getComputedStyle(element).direction !== "rtl") return text;
  return /[←◀]/.test(text) ? "→" : "←";
}

/**
 * @param {Element} element
 * @param {RegExp} words
 */
function isMarked(element, words) {
  return lineage(element)
    .take(4)
    .filter((outer) => !isA(outer, "body,html,main"))
    .some((outer) => words.test(`${outer.id} ${outer.getAttribute("class")} ${outer.ariaLabel}`));
}

/**
 * The Next of a checkout or a wizard sends what the person has entered.
 * @param {Element} element
 */
function maySubmit(element) {
  if (linkOf(element)) return false;
  const form = nearest(element, "form,dialog,[role=dialog]");
  const posts = form?.getAttribute("method")?.toLowerCase() === "post";
  const entry =
    "textarea,input:not([type=hidden],[type=search],[type=checkbox],[type=submit],[type=button])";
  return Boolean(
    form && ((posts && Reflect.get(element, "type") === "submit") || form.querySelector(entry)),
  );
}

/** @param {Element} element */
export function isEnabled(element) {
  const marked = [element, parentOf(element)].some((part) =>
    /(^|[\s_-])disabled($|\s)/i.test(part?.getAttribute("class") ?? ""),
  );
  return !marked && !isDisabled(element) && getComputedStyle(element).pointerEvents !== "none";
}

/** @param {Element} element */
function staysOnSite(element) {
  return !linkOf(element) || new URL(linkOf(element), location.href).origin === location.origin;
}

/** @param {string} path */
const withoutPage = (path) => path.replace(/\/(page|p)[/-]?\d+\/?$/, "").replace(/\d+|\/$/g, "");

/** @param {string} href */
function isSamePath(href) {
  const url = URL.parse(href);
  return (
    url?.origin === location.origin && withoutPage(url.pathname) === withoutPage(location.pathname)
  );
}

/** Whether the address is that of a later page. */
export function isPagedAddress() {
  const isLater = (/** @type {[string, string]} */ [name, value]) =>
    (PAGE_PARAMETER.test(name) && name !== "p" && Number(value) > 1) ||
    (/^_?(offset|skip)$/.test(name) && Number(value) > 0) ||
    (/^(_next|starting_after|cursor)$/.test(name) && value !== "");
  return [...new URLSearchParams(location.search)].some(isLater);
}

/**
 * Whether a link, whatever it says, leads to this address with the next page's number.
 * @param {Element} element
 * @param {{pages: number, count: number}} done
 */
function isNextAddress(element, { count }) {
  const url = URL.parse(linkOf(element));
  if (!url || !isSamePath(url.href)) return false;
  const here = new URLSearchParams(location.search);
  const changed = [...url.searchParams].filter(
    ([name, value]) => value && here.get(name) !== value,
  );
  const numberIn = (/** @type {string} */ path) =>
    Number(/\/page[/-]?(\d+)\/?$/.exec(path)?.[1] ?? 1);
  if (url.pathname !== location.pathname)
    return !changed.length && numberIn(url.pathname) === numberIn(location.pathname) + 1;
  if (changed.length !== 1) return false;
  const [[name, value]] = changed;
  if (PAGE_PARAMETER.test(name)) return Number(value) === Number(here.get(name) ?? 1) + 1;
  if (OFFSET_PARAMETER.test(name)) return Number(value) === count;
  return CURSOR_PARAMETER.test(name) && !/^(\/|http|\d{4}-)/.test(value);
}

/**
 * The nearest run of page numbers, and which of them is the current one.
 * @param {Nearby[]} around
 * @param {number} pages How many have been read.
 * @returns {{numbered: Numbered[], box?: Element, current?: number}}
 */
function pageNumbers(around, pages) {
  const atoms = around.flatMap((one) => {
    const { numbers, form } = numbersIn(one.isControl ? one.text : one.ownText);
    const rest = form.replace(PAGE_WORD, "").replace(/\(?current\)?|\.{2,}|[\s[\]|…]/gi, "");
    return rest === "#" ? [{ ...one, number: numbers[0] }] : [];
  });
  const boxOf = (/** @type {Numbered} */ { element }) =>
    lineage(element)
      .take(4)
      .find((outer) =>
        atoms.some((other) => other.element !== element && holds(outer, other.element)),
      );
  const groups = [...Map.groupBy(atoms.slice(0, 400), boxOf)].sort(
    ([, [one]], [, [other]]) => one.distance - other.distance,
  );
  for (const [box, group] of groups) {
    const numbered = group.filter((one) => isSeen(one) && one.element !== box);
    // The number of this page may be bare text among the links, and then has no place of its own.
    const bare = group.find(({ element }) => element === box);
    if (bare) numbered.splice(numbered.filter((one) => one.number < bare.number).length, 0, bare);
    if (!box || !arePageNumbers(numbered, isMarked(box, PAGING))) continue;
    const isCalendar = numbered.length >= 28 && nearest(box, "table,[role=grid]");
    if (isCalendar || isMarked(box, NO_PAGING) || nearest(box, "[role=tablist],[role=radiogroup]"))
      continue;
    const current = currentOf(numbered)?.number;
    if (current !== undefined) return { numbered, box, current };
    if (isMarked(box, PAGING) || isA(box, "nav,nav *")) return { numbered, box, current: pages };
  }
  return { numbered: [] };
}

/**
 * Counts of stars or comments are small numbers that can be pressed, too.
 * @param {Numbered[]} numbered In the page's order.
 * @param {boolean} isDeclared Whether their box says that it is a pager.
 */
function arePageNumbers(numbered, isDeclared) {
  const numbers = numbered.map(({ number }) => number);
  const steps = numbers.slice(1).map((number, at) => number - numbers[at]);
  if (!steps.includes(1) || !numbered.some(({ isControl }) => isControl)) return false;
  if (isDeclared) return true;
  const leadsElsewhere = (/** @type {Numbered} */ { element }) =>
    (linkOf(element) && !isSamePath(linkOf(element))) ||
    labelsOf(element, "").some((label) => !PAGE_WORD.test(label));
  const isRun =
    steps.every((step) => step > 0) && (numbers[0] === 1 || (numbers[0] > 1 && steps.length > 1));
  return isRun && !numbered.some(leadsElsewhere);
}

/** @param {Numbered[]} numbered */
function currentOf(numbered) {
  const marks = (/** @type {Element} */ element) =>
    [element, parentOf(element)].map((part) => squash(part?.getAttribute("class"))).join(" ");
  /** @type {((one: Numbered) => unknown)[]} */
  const tests = [
    ({ element }) =>
      nearest(element, "[aria-current]:not([aria-current=false]),[aria-pressed=true]"),
    ({ element }) => /(?<![a-z])(active|current|selected)(?![a-z:])/i.test(marks(element)),
    ({ isControl }) => !isControl,
    ({ element }) => !isEnabled(element),
    ({ element }) => linkOf(element) === location.href,
    ({ element }) =>
      numbered.length > 2 &&
      numbered.every(
        (other) => other.element === element || marks(other.element) !== marks(element),
      ),
  ];
  return tests.map((test) => numbered.filter(test)).find((found) => found.length === 1)?.[0];
}

/**
 * What a text such as "Page 2 of 7" says.
 * @param {Nearby[]} around
 */
function pageOfPages(around) {
  for (const one of around.toSorted((one, other) => one.distance - other.distance)) {
    for (const { numbers, form } of textsOf(one)) {
      const rest = form.replace(new RegExp(PAGE_WORD, "giu"), "").trim();
      const fits = rest !== form && /^第? ?# ?[\p{L}/,，]{1,5} ?共? ?#$/u.test(rest);
      if (fits && numbers[0] <= numbers[1] && isSeen(one))
        return { element: one.element, current: numbers[0], last: numbers[1] };
      // The number of this page may be in a field, with which a person goes to another.
      const isInField = rest !== form && /^[\p{L}/]{1,5} ?#$/u.test(rest);
      const field = isInField && one.element.querySelector("input,select");
      const current = field ? numbersIn(shownValueOf(field) ?? "").numbers[0] : NaN;
      if (current <= numbers[0] && isSeen(one))
        return { element: one.element, current, last: numbers[0] };
    }
  }
  return undefined;
}
