// What a cell, or a part of a card, shows: its text, its controls' states and its links.

import {
  checkedOf,
  eachDrawnChild,
  generatedText,
  isA,
  isBoxShown,
  isLegible,
  isStruck,
  keepsSpace,
  mayGenerate,
  parentOf,
  shownValueOf,
  squash,
  textAfter,
} from "./shared.js";

/**
 * @typedef {object} Field
 * @property {string} key What makes it one column in all rows.
 * @property {string} name The column's name, if the page has one for it.
 * @property {string} text
 * @property {string} link Its links' URLs, with spaces between them.
 * @property {boolean} [isState] Whether the text is only that of a checkbox or switch.
 */

/**
 * @typedef {object} SourceRow
 * @property {Element[]} parts Its cells, or the card.
 * @property {number} [index] The number that the page gives it.
 * @property {number} skipped How many rows with no data of their own come right before it.
 * @property {() => Field[]} read
 */

export const CHECKABLE =
  "input[type=checkbox],input[type=radio],[role=checkbox],[role=switch],[role=radio]";
export const FIELDS = "input,select,textarea,progress,meter,[role=progressbar],[role=slider]";

const PRIVATE_USE = /\p{Co}/gu;
/** Stands for a space that the page keeps, until the others have been collapsed. */
const KEPT_SPACE = "\0";

/**
 * @param {Element} root
 * @param {string} [omitted] A selector for what is no part of the value.
 * @returns {Omit<Field, "key" | "name">}
 */
export function shownIn(root, omitted) {
  /** @type {{text: string, isStruck?: boolean}[]} */
  const runs = [];
  /** @type {Record<"links" | "states" | "labels", string[]>} */
  const { links, states, labels } = { links: [], states: [], labels: [] };
  /** @type {Text | undefined} */
  let last;
  /** @param {string} text */
  const add = (text) => (runs.push({ text }), (last = undefined));
  /** @param {Node} node */
  const visit = (node) => {
    if (node instanceof Text) {
      const parent = parentOf(node);
      if (!parent || !isWritten(parent)) return;
      const text = last ? textAfter(last, node) : node.data;
      const kept = keepsSpace(parent) ? text.replaceAll(" ", KEPT_SPACE) : undefined;
      const isLined = getComputedStyle(parent).whiteSpaceCollapse === "preserve-breaks";
      const shown = kept ?? (isLined ? text : text.replace(/[\t\n\r]+/g, " "));
      runs.push({ text: shown, isStruck: isStruck(parent) });
      last = node;
    }
    if (!(node instanceof Element) || (omitted && node !== root && isA(node, omitted))) return;
    const style = getComputedStyle(node);
    if (node.localName === "br") return void add("\n");
    if (isA(node, CHECKABLE) && node.checkVisibility()) {
      states.push(checkedOf(node) ?? "false");
      return;
    }
    if (node !== root && !isBoxShown(node, style)) return;
    const link = linkOf(node);
    if (link) links.push(link);
    if (isA(node, FIELDS)) return void add(` ${fieldText(node).replaceAll(" ", KEPT_SPACE)} `);
    const label = node.getAttribute("alt") ?? node.ariaLabel ?? node.getAttribute("title");
    if (label && !node.textContent?.trim()) labels.push(squash(label));
    if (node.localName === "svg") return void labels.push(squash(node.textContent));
    const gap = gapAround(node, style.display);
    const generates = mayGenerate(node) && node !== root;
    if (gap) add(gap);
    if (generates) runs.push({ text: generatedText(node, "::before") });
    eachDrawnChild(node, style, style.display, visit);
    if (generates) runs.push({ text: generatedText(node, "::after") });
    if (gap) add(gap);
  };
  visit(root);
  // An icon's label stands in only where there is nothing to read.
  const text = joined(runs) || labels.filter(Boolean).join(" ");
  const link = [...new Set(links)].join(" ");
  if (!states.length) return { text, link };
  return { text: [...states, text].join(" ").trim(), link, isState: !text };
}

/** @param {Element} element */
function isWritten(element) {
  return getComputedStyle(element).visibility === "visible" && isLegible(element);
}

/**
 * @param {Element} element
 * @param {string} display
 */
function gapAround(element, display) {
  if (display === "inline" || display === "contents") return "";
  const parent = parentOf(element);
  const around = parent && getComputedStyle(parent);
  const isInRow = around?.display.endsWith("flex") && around.flexDirection.startsWith("row");
  return isInRow || /^inline|cell$/.test(display) ? " " : "\n";
}

/** @param {Element} field */
function fieldText(field) {
  const isButton = field instanceof HTMLInputElement && /^(button|submit|reset)$/.test(field.type);
  return (isButton ? field.value : shownValueOf(field)) ?? "";
}

/** @param {Element} element */
export function linkOf(element) {
  if (!(element instanceof HTMLAnchorElement)) return "";
  return /^(#?$|javascript:|data:)/i.test(element.getAttribute("href")?.trim() ?? "")
    ? ""
    : element.href;
}

/**
 * An old price beside the new one must not read as part of it.
 * @param {{text: string, isStruck?: boolean}[]} runs
 */
function joined(runs) {
  const hasPlain = runs.some((run) => !run.isStruck && run.text.trim());
  const marked = runs.map(({ text, isStruck }) =>
    isStruck && hasPlain ? text.replace(/\S(.*\S)?/s, "~~$&~~") : text,
  );
  return marked
    .join("")
    .replace(PRIVATE_USE, "")
    .replace(/[\xad\u200b\u2060]/g, "")
    .replace(/[ \xa0]*\n[ \xa0]*/g, "\n")
    .replace(/[ \xa0]+/g, " ")
    .replace(/\n{2,}/g, (breaks) =>
      runs.some(({ text }) => text.includes("\n\n")) ? breaks : "\n",
    )
    .replaceAll(KEPT_SPACE, " ")
    .trim()
    .toWellFormed();
}

/**
 * A number that tells texts apart, small enough to be kept of each page.
 * @param {string} text
 */
export function hashOf(text) {
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  for (let at = 0; at < text.length; at++) {
    low = Math.imul(low ^ text.charCodeAt(at), 0x01000193);
    high = Math.imul(high ^ text.charCodeAt(at), 0x5bd1e995) ^ (high >>> 15);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/**
 * @template T
 * @param {() => T} compute
 * @returns {() => T}
 */
export function once(compute) {
  /** @type {T | undefined} */
  let value;
  return () => (value ??= compute());
}
