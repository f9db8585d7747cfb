// Lists of repeated cards: which elements are the cards, and which of their parts form a column.

import { CHECKABLE, FIELDS, linkOf, once, shownIn } from "./extract-values.js";
import {
  childrenOf,
  eachDrawnChild,
  isA,
  isBoxShown,
  isStruck,
  lineage,
  nearest,
  squash,
} from "./shared.js";

/** @import {Field} from "./extract-values.js" */
/** @import {Listing} from "./extract-tables.js" */

/**
 * @typedef {object} CardShape
 * @property {string} tag
 * @property {string[]} classes Those that most of the cards have.
 * @property {string[]} keys The fields that most of them have.
 * @property {string} [group] The kind of the boxes that hold them, if there are several.
 */

const NO_CARDS =
  "script,style,template,br,hr,option,svg,td,th,tr,tbody,thead,input,h1,h2,h3,h4,h5,h6";
/** A class such as `font-bold` tells how a value looks, and not what it is. */
const LOOK = /^(text|font|flex|grid|block|inline|col|row|truncate|items|justify|muted|small)\b/;
const SAMPLES = 8;
const MAX_FIELDS = 200;

/** @param {Element} element */
export function elementsIn(element) {
  return childrenOf(element).flatMap(
    /** @returns {Element[]} */
    (child) =>
      child instanceof HTMLSlotElement
        ? elementsIn(child)
        : child instanceof Element
          ? [child]
          : [],
  );
}

/**
 * An element's tag, and its first class that is no number.
 * @param {Element} element
 */
export function kindOf(element) {
  const name = [...element.classList].find((name) => !/\d{2}|[-_]\d$|^(odd|even)$/.test(name));
  return name ? `${element.localName}.${name}` : element.localName;
}

/**
 * What an element's children have in common, if several are alike.
 * @param {Element} holder
 * @returns {CardShape | undefined}
 */
export function cardShapeIn(holder) {
  const children = elementsIn(holder).filter((child) => !isA(child, NO_CARDS) && isDrawn(child));
  const [alike] = [...Map.groupBy(children, (child) => child.localName).values()].sort(
    (one, other) => other.length - one.length,
  );
  if (!alike || alike.length < 2) return undefined;
  const step = Math.ceil(alike.length / SAMPLES);
  const samples = alike.filter((_, at) => at % step === 0);
  const keys = shared(samples.map((card) => partsOf(card).map(({ key }) => key)));
  const classes = shared(samples.map((card) => [...card.classList]));
  return keys.length ? { tag: alike[0].localName, classes, keys } : undefined;
}

/**
 * What more than half of the lists have.
 * @param {string[][]} lists
 */
function shared(lists) {
  const all = lists.flatMap((list) => [...new Set(list)]);
  const groups = Map.groupBy(all, (item) => item);
  return [...groups].filter(([, same]) => same.length * 2 > lists.length).map(([item]) => item);
}

/** Cards that fade in as they are scrolled to are there all the same. */
const isDrawn = (/** @type {Element} */ element) =>
  element.checkVisibility({ visibilityProperty: true }) ||
  getComputedStyle(element).display === "contents";

/**
 * @param {Element} root
 * @param {CardShape} shape
 * @returns {Listing}
 */
export function cardListing(root, { tag, classes, keys, group }) {
  const holders = group ? elementsIn(root).filter((child) => kindOf(child) === group) : [root];
  /** @param {Element} card */
  const isCard = (card) => {
    if (card.localName !== tag || !isDrawn(card)) return false;
    const isBlank = !card.firstElementChild && !card.shadowRoot && !card.textContent?.trim();
    if (classes.length && classes.every((name) => card.classList.contains(name))) return true;
    if (isBlank) return false;
    const own = partsOf(card).map(({ key }) => key);
    const common = keys.filter((key) => own.includes(key)).length;
    // Where each card is one text, only its class tells it from a note at the list's end.
    if (keys.length === 1 && keys[0] === "" && classes.length)
      return classes.some((name) => card.classList.contains(name));
    return common * 2 >= keys.length || (!classes.length && !card.className && tag === "li");
  };
  const cards = holders.flatMap((holder) => drawnIn(holder).filter(isCard));
  const numbered = (/** @type {Element | undefined} */ card) =>
    [card, card?.firstElementChild].find((one) => one?.ariaPosInSet && !one.ariaLevel);
  const rows = cards.map((card) => ({
    parts: [card],
    index: Number(numbered(card)?.ariaPosInSet) || undefined,
    skipped: 0,
    read: once(() => fieldsOf(card)),
  }));
  const size = parseInt(numbered(cards.at(-1))?.ariaSetSize ?? "");
  return { rows, headings: [], declared: Number.isNaN(size) ? undefined : Math.max(size, -1) };
}

/**
 * In the order of the screen.
 * @param {Element} holder
 * @returns {Element[]}
 */
function drawnIn(holder) {
  /** @type {Element[]} */
  const found = [];
  const style = getComputedStyle(holder);
  eachDrawnChild(holder, style, style.display, (child) => {
    if (child instanceof HTMLSlotElement) found.push(...drawnIn(child));
    else if (child instanceof Element) found.push(child);
  });
  return found;
}

/** @typedef {{key: string, element: Element, label?: Element}} Part */

/**
 * The elements of a card that each hold one value, with the way to each as its key.
 * @param {Element} card
 */
export function partsOf(card) {
  /** @type {Part[]} */
  const parts = [];
  /** @type {(element: Element, key: string) => void} */
  const visit = (element, key) => {
    if (parts.length >= MAX_FIELDS) return;
    const children = drawnIn(element).filter((child) => isBoxShown(child, getComputedStyle(child)));
    const hasText = childrenOf(element).some(
      (node) => node instanceof Text && /\S/.test(node.data),
    );
    const kinds = children.map(kindOf);
    // Tags and the like come in any number, and make one value.
    const isRun =
      key !== "" &&
      kinds.length > 0 &&
      kinds.every((kind) => kind === kinds[0]) &&
      /^li|(tag|label|badge|chip)s?$/i.test(kinds[0]);
    if (
      hasText ||
      isRun ||
      isA(element, `${FIELDS},${CHECKABLE},img[alt],[role=img],h1,h2,h3,h4`)
    ) {
      const [first] = children;
      const isLabelled = hasText && first && /:\s*$/.test(first.textContent ?? "");
      if (element.getAttribute("alt") !== "")
        parts.push({ key, element, label: isLabelled ? first : undefined });
      return;
    }
    /** @type {Map<string, number>} */
    const seen = new Map();
    for (const [at, child] of children.entries()) {
      if (isLabel(child) && children[at + 1]) continue;
      const label = children[at - 1] && isLabel(children[at - 1]) ? children[at - 1] : undefined;
      const kind = label ? `${kinds[at]}=${squash(label.textContent)}` : kinds[at];
      const repeats = seen.get(kind) ?? 0;
      seen.set(kind, repeats + 1);
      const inner = `${key}/${kind}${repeats ? `:${repeats}` : ""}`;
      if (label) parts.push({ key: inner, element: child, label });
      else visit(child, inner);
    }
  };
  visit(card, "");
  return parts;
}

/** @param {Element} element */
function isLabel(element) {
  const text = element.firstElementChild ? "" : (element.textContent ?? "");
  return element.localName === "dt" || /^\s*\p{L}[^:]{0,30}[:：]\s*$/u.test(text);
}

/**
 * @param {Element} card
 * @returns {Field[]}
 */
function fieldsOf(card) {
  const fields = partsOf(card).map((part) => {
    const { element, label } = part;
    const shown = shownIn(element);
    const prefix = label && element.contains(label) ? squash(label.textContent) : "";
    const text = shown.text.startsWith(prefix)
      ? shown.text.slice(prefix.length).trim()
      : shown.text;
    const around = nearest(element, "a[href]");
    const link =
      shown.link || (around && around !== card && card.contains(around) ? linkOf(around) : "");
    const mark = isStruck(element) && element !== card ? " (struck)" : "";
    return { ...shown, key: part.key + mark, name: nameOf(part, card) + mark, text, link };
  });
  // Several parts of a card often lead to the same page.
  const links = fields.map(({ link }) => link);
  const distinct = fields.map((field, at) =>
    links.indexOf(field.link) < at ? { ...field, link: "" } : field,
  );
  const own = linkOf(card);
  const isTold = !own || links.includes(own);
  return isTold ? distinct : [...distinct, { key: "link", name: "link", text: own, link: "" }];
}

/**
 * @param {Part} part
 * @param {Element} card
 */
function nameOf({ element, label }, card) {
  if (label) return squash(label.textContent).replace(/\s*[:：]$/, "");
  const declared = ["itemprop", "data-label", "data-field"].map((name) =>
    element.getAttribute(name),
  );
  const named = declared.find(Boolean);
  if (named) return squash(named).slice(0, 60);
  if (element === card) return "text";
  if (isA(element, "h1,h2,h3,h4,h5,h6,[role=heading]")) return "title";
  if (isA(element, "img,[role=img]")) return "image";
  if (isA(element, CHECKABLE)) return "checked";
  if (isA(element, "button,[role=button]")) return "button";
  if (element.localName === "time") return "time";
  const words = lineage(element)
    .take(2)
    .filter((holder) => holder !== card)
    .flatMap((holder) => holder.classList.values())
    .filter((word) => /^[a-z]{3,}([-_]+[a-z]{3,}){0,3}$/.test(word) && !LOOK.test(word))
    .toArray();
  if (/title$/.test(words[0] ?? "")) return "title";
  return words[0]?.replace(/.*__/, "") ?? "text";
}
