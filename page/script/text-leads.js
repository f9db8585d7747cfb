// Tells from the page's bare text which blocks can show a text, so that a search of a large page
// reads the styles of those alone. A false lead only costs time.

import { isInChange, noteShadow } from "./changes.js";
import { eachElement, parentOf, setOf } from "./dom.js";
import { generatorsOfWords } from "./generated.js";
import { asTyped } from "./typography.js";

/** Their name, or what they draw, need not be in their own text. */
const NAMED_APART = setOf("button input select textarea output meter progress area form");
const POINTING_ATTRIBUTES = setOf("aria-labelledby contenteditable role");
const NAMING_ATTRIBUTES = setOf("aria-label title alt");

/** @param {string | null} text */
const plain = (text) => asTyped(text ?? "").toLowerCase();

/**
 * Whether a block may hold an item that shows all of a text.
 * @param {string} text
 * @returns {(block: Element) => boolean}
 */
export function mayShow(text) {
  const words = plain(text).match(/[\p{L}\p{N}]+/gu) ?? [];
  /** @param {string | null} own */
  const hasWords = (own) => {
    const folded = plain(own);
    return words.every((word) => folded.includes(word));
  };
  /** @type {Set<Node> | null | undefined} */
  let holders;
  return (block) => {
    if (holders === undefined) holders = words.length ? holdersOfOtherText(words) : null;
    const isInShadow = block.getRootNode() !== document;
    return (
      !holders ||
      isInShadow ||
      holders.has(block) ||
      isInChange(block) ||
      hasWords(block.textContent)
    );
  };
}

/**
 * The elements that may add one of the words from elsewhere, with their ancestors. Null if any may.
 * @param {string[]} words
 */
function holdersOfOtherText(words) {
  const generators = generatorsOfWords();
  if (!generators) return null;
  /** @type {Set<Node>} */
  const holders = new Set();
  /** @param {Node | null} node */
  const add = (node) => {
    for (let at = node; at && !holders.has(at); at = parentOf(at)) holders.add(at);
  };
  generators.forEach(add);
  eachElement(document, (element, shadow) => {
    if (shadow) noteShadow(shadow);
    const isNamedApart = shadow || NAMED_APART.has(element.localName);
    if (isNamedApart || (element.hasAttributes() && mayBeNamed(element, words))) add(element);
  });
  return holders;
}

/**
 * @param {Element} element
 * @param {string[]} words
 */
function mayBeNamed(element, words) {
  for (const name of element.getAttributeNames()) {
    if (POINTING_ATTRIBUTES.has(name)) return true;
    const value = NAMING_ATTRIBUTES.has(name) && plain(element.getAttribute(name));
    if (value && words.some((word) => value.includes(word))) return true;
  }
  return false;
}
