// An item's text and name, computed when they are needed.

import { eachChild, elementOf, lineage, perCall, squash } from "./dom.js";
import { generatedText } from "./generated.js";
import { gapBefore, newItem } from "./item.js";
import { nameOf } from "./names.js";
import { CONTROL_ROLES, isEditor, isLabelled, roleOf } from "./roles.js";
import { controlOf, shownValueOf } from "./states.js";
import { isStruck, keepsSpace, textAfter } from "./typography.js";
import { isLegible } from "./visibility.js";
import { walk } from "./walk.js";

/** @import {Item} from "./item.js" */

/** The most nodes around a change or a target that are read with it. */
const NEIGHBOURHOOD_NODES = 500;

/** So many characters mostly make a few lines, though some are indentation or hidden. */
const FIRST_CHARACTERS = 240;

/**
 * What a person can read of an item's own text.
 * @param {Item} item
 */
export function legibleText(item) {
  return squash(drawnText(item, false));
}

/** For an item that the walk has finished. A search wants it for the name, and by itself. */
export const ownText = perCall(legibleText);

/**
 * An item's legible text with its indentation and lines, if the page draws those.
 * @param {Item} item
 */
export function preformattedText(item) {
  const first = item.texts[0];
  if (!first?.isConnected) return undefined;
  const isIndented = () => /^\xa0{2}/.test(gapBefore.get(first)?.[0]?.data ?? first.data);
  if (!keepsSpace(elementOf(first)) && !isIndented()) return undefined;
  const lines = drawnText(item, true).replaceAll("\xa0", " ").split("\n");
  const text = lines.map((line) => line.trimEnd()).join("\n");
  return text
    .replace(/[\xad\u200b]/g, "")
    .replace(/^\n+|^ (?=\S)/, "")
    .trimEnd();
}

/**
 * The part of an item's text that has a line through it.
 * @param {Item} item
 */
export function struckText(item) {
  const isCrossed = (/** @type {Text} */ node) => node.isConnected && isStruck(elementOf(node));
  if (!item.texts.some(isCrossed)) return "";
  if (item.texts.every(isCrossed)) return legibleText(item);
  const parts = item.texts.map((node) =>
    isCrossed(node) && isLegible(elementOf(node))
      ? (gapBefore.has(node) ? " " : "") + node.data
      : "\0",
  );
  return parts.join("").split("\0").map(squash).filter(Boolean).join(" … ");
}

/**
 * @param {Item} item
 * @param {boolean} isPreformatted
 */
function drawnText({ node: own, texts, text: raw, insets }, isPreformatted) {
  if ((!texts.length && !insets) || !own.isConnected) return raw;
  let text = "";
  /** @type {Text | undefined} */
  let last;
  for (let at = 0, next = 0; at <= texts.length; at++) {
    for (; insets?.[next] && insets[next].at <= at; next++, last = undefined) {
      const { element, pseudo, hasGap } = insets[next];
      text += (hasGap && text ? " " : "") + generatedText(element, pseudo);
    }
    const node = texts[at];
    if (!node || !isLegible(elementOf(node))) continue;
    const gap = gapBefore.get(node);
    if (gap) text += (isPreformatted && keptSpaceOf(gap)) || (text && " ");
    text += last && !gap ? textAfter(last, node) : node.data;
    last = node;
  }
  return text;
}

/** @param {Text[]} blanks */
function keptSpaceOf(blanks) {
  const kept = blanks.filter((blank) => keepsSpace(elementOf(blank)) || /^\xa0+$/.test(blank.data));
  return kept.map((blank) => blank.data).join("");
}

/** @param {Item} item */
export function nameOfItem(item) {
  return (item.name ??= computeName(item));
}

/** @param {Item} item */
function computeName(item) {
  const node = item.node;
  if (item.role === "text" || !(node instanceof Element)) return ownText(item);
  if (!node.isConnected) return squash(node.getAttribute("aria-label") ?? item.text);
  const control = controlOf(node);
  const given = nameOf(isLabelled(control) ? control : node, item.role);
  const isTitleOnly = !CONTROL_ROLES.has(item.role) && given === squash(node.getAttribute("title"));
  if (given && !isTitleOnly) return given;
  if (CONTROL_ROLES.has(item.role) || isEditor(node)) return given;
  return ownText(item) || given;
}

/**
 * The largest ancestor that is still small, or else the node itself.
 * @param {Node} node
 * @param {Map<Element, boolean>} [isSmall] Answers that are already known.
 */
export function neighbourhoodOf(node, isSmall = new Map()) {
  let largest = node;
  for (const outer of lineage(node)) {
    if (!isSmall.has(outer)) isSmall.set(outer, hasFewNodes(outer));
    if (!isSmall.get(outer)) break;
    largest = outer;
  }
  return largest;
}

/** @param {Element} root */
function hasFewNodes(root) {
  const open = [root];
  let count = 0;
  for (let element; (element = open.pop());) {
    count += element.childElementCount;
    if (count > NEIGHBOURHOOD_NODES) return false;
    eachChild(element, (child) => {
      if (!(child instanceof Element)) return;
      open.push(child);
      if (child.parentNode !== element) count++;
    });
  }
  return true;
}

/**
 * The item that a node has in a snapshot, or one made for it.
 * @param {Node} node
 * @returns {Item}
 */
export function itemOf(node) {
  const isLeaf = node instanceof Text || node.childNodes.length < 50;
  const items = isLeaf ? walk(node instanceof Text ? neighbourhoodOf(node) : node) : [];
  const found = items.find((item) => item.node === node);
  if (found) return found;
  const item = newItem(node, node instanceof Element ? roleOf(node) || "generic" : "text");
  item.isControl = CONTROL_ROLES.has(item.role);
  if (node instanceof Text) item.text = node.data;
  else if (items.length === 1 && items[0].role === "text") {
    return { ...items[0], node };
  }
  return item;
}

/**
 * All that a person can read in a node.
 * @param {Node} node
 */
export function textIn(node) {
  return node instanceof Text ? legibleText(itemOf(node)) : textOfItems(node, walk(node));
}

/**
 * The same, but it may end once there is enough.
 * @param {Element} element
 * @param {(text: string) => boolean} isEnough
 */
export function startOfTextIn(element, isEnough) {
  /** @type {number | undefined} */
  let end;
  /** @type {import("./walk.js").Pruning["skips"]} */
  const skips = (_, { items, characters }) =>
    characters >= FIRST_CHARACTERS && Boolean((end ??= items));
  const items = walk(element, { skips, skipped: [], isAnywhere: true });
  const start = textOfItems(element, items.slice(0, end));
  return end === undefined || isEnough(start) ? start : textIn(element);
}

/**
 * @param {Node} node
 * @param {Item[]} items Its own.
 */
function textOfItems(node, items) {
  /** @param {Item} item */
  const partOf = (item) => {
    const isRepeated = item.parent?.texts.length && item.texts.length;
    if (isRepeated) return "";
    const element = elementOf(item.node);
    if (element instanceof HTMLOptionElement) return element === node ? element.label : "";
    if (element instanceof HTMLInputElement && /^(button|submit|reset)$/.test(element.type)) {
      return nameOfItem(item);
    }
    const isField = item.node === element && /^(input|textarea|select)$/.test(element.localName);
    return isField ? (shownValueOf(element) ?? "") : legibleText(item);
  };
  let text = "";
  /** @type {Text | undefined} */
  let last;
  for (const item of items) {
    const part = partOf(item);
    if (!part) continue;
    text += last && touches(last, item.texts[0]) ? part : ` ${part}`;
    last = item.texts.at(-1);
  }
  return squash(text);
}

/**
 * Whether a text follows another with no gap, as a full stop does a link.
 * @param {Text} before
 * @param {Text | undefined} node
 */
function touches(before, node) {
  if (!node || gapBefore.has(node) || /\s/.test(before.data.slice(-1) + node.data[0])) return false;
  return textAfter(before, node) === node.data;
}
