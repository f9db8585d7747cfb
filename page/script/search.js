// Finds nodes by selector or by text, for the tools that take either.

import { placeOf } from "./boxes.js";
import { bareLine, describe } from "./describe.js";
import { clip, descendants, isA, squash } from "./dom.js";
import { Excerpt } from "./excerpt.js";
import { newItem } from "./item.js";
import { itemOf } from "./items.js";
import { idOf, noteSeen, resolve } from "./registry.js";
import { contextOf } from "./rows.js";
import { matchAll, plainTest } from "./selectors.js";
import { isPassword, shownValueOf, typedSecrets } from "./states.js";
import { longestWord, mayShow, plain } from "./text-leads.js";
import { innermostShowing, itemsShowing } from "./text-match.js";
import { isShown } from "./visibility.js";
import { blocksWithPiecesOf, MAX_PIECED_LENGTH } from "./word-pieces.js";

/** @import {Item} from "./item.js" */

const VALUE_FIELDS = "input,textarea,select";

/** @param {Args.CountShown} wanted */
export function countShown({ selector }) {
  return matchAll(selector).filter(isShown).length;
}

/** @param {Args.FirstShown} wanted */
export function firstShown({ selector, scope }) {
  const node = matchAll(selector, scope ? resolve(scope) : document).find(isShown);
  return node && idOfSeen(itemOf(node));
}

/**
 * @param {Item} item
 * @param {Op.Line} line
 */
export function located(item, line = describe(item)) {
  return { line, context: contextOf(item.node), ...placeOf(item.node, item.texts) };
}

/** @param {Item} item */
function idOfSeen(item) {
  noteSeen([item]);
  return idOf(item);
}

/**
 * What an action's own input has left in each field.
 * @type {WeakMap<EventTarget, string | undefined>}
 */
const ownValues = new WeakMap();

/** @param {Event} event */
export function noteTyping(event) {
  const [field] = event.composedPath();
  if (event.isTrusted && field instanceof Element && isA(field, VALUE_FIELDS))
    ownValues.set(field, shownValueOf(field));
}

/**
 * Where a text is shown, also as a field's value. What the agent has typed does not count, or a
 * search box would pass for its results.
 * @param {Args.FirstWithText} wanted
 */
export function firstWithText({ text }) {
  const [match] = searchText({ text, limit: 1 }).matches;
  if (match) return { id: match.located.line.id, isTyped: false };
  const fits = plainTest(text, false);
  const fields = descendants(document)
    .filter((field) => isA(field, VALUE_FIELDS) && !isPassword(field) && !typedSecrets.has(field))
    .filter((field) => fits(squash(shownValueOf(field))) && isShown(field))
    .toArray();
  const field = fields.find((field) => ownValues.get(field) !== shownValueOf(field));
  return { id: field && idOfSeen(itemOf(field)), isTyped: fields.length > 0 };
}

/** @param {Args.SearchText} wanted */
export function searchText({ text, isExact = false, scope, takesHidden, limit }) {
  const root = scope ? resolve(scope) : document.documentElement;
  const fits = plainTest(text, isExact);
  const isLead = mayShow(text);
  const page = new Excerpt(root, isLead, { isAnywhere: true });
  const shortcuts = { mayFit: page.skipped.length ? isLead : undefined, isPart: !isExact };
  let fitting = innermostShowing(page.items, fits, shortcuts);
  const isSettled = fitting.size || !page.skipped.length || !mayBeApart(text, page, shortcuts);
  const items = isSettled ? page.items : page.whole();
  if (!fitting.size) fitting = itemsShowing(items, fits, shortcuts);
  noteSeen(items);
  const found = [...fitting.keys()];
  if (takesHidden) found.push(...hiddenTexts(root, fits, fitting));
  const matches = found.slice(0, limit).map((item) => ({
    located: located(item, bareLine(idOf(item), item.role, "")),
    text: excerpt(fitting.get(item)?.() ?? "", text),
  }));
  return { matches, total: found.length };
}

/**
 * A text may be spread over several items, or have something hidden in its midst.
 * @param {string} text
 * @param {Excerpt} page
 * @param {import("./text-match.js").Shortcuts} shortcuts
 */
function mayBeApart(text, page, shortcuts) {
  const word = longestWord(text);
  if (!word || word.length > MAX_PIECED_LENGTH) return true;
  return (
    itemsShowing(page.items, plainTest(word, false), shortcuts).size > 0 ||
    blocksWithPiecesOf(word, plain).length > 0
  );
}

/**
 * @param {Node} root
 * @param {(text: string) => boolean} fits
 * @param {Map<Item, () => string>} fitting
 */
function hiddenTexts(root, fits, fitting) {
  const shown = new Set([...fitting.keys()].flatMap((item) => item.texts));
  const elements = root instanceof Element ? [root, ...descendants(root)] : [];
  const nodes = elements
    .filter((element) => !/^(script|style|noscript|title)$/.test(element.localName))
    .flatMap((element) => [...element.childNodes])
    .filter((node) => node instanceof Text && !shown.has(node) && fits(squash(node.data)));
  return nodes.map((node) => {
    const item = { ...newItem(node, "text"), text: node.textContent ?? "" };
    fitting.set(item, () => squash(item.text));
    return item;
  });
}

/**
 * @param {string} text
 * @param {string} wanted
 */
function excerpt(text, wanted) {
  const start =
    text.length > 200 ? text.toLowerCase().indexOf(squash(wanted).toLowerCase()) - 60 : 0;
  return clip(start > 0 ? `…${text.slice(start)}` : text, 200);
}
