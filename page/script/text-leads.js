// Tells from the page's bare text which blocks can show a text, so that a search of a large page
// reads the styles of those alone. A false lead only costs time.

import { isInChange } from "./changes.js";
import { shadowTrees } from "./discovery.js";
import { addLineage, isA } from "./dom.js";
import { generatorsOf } from "./generated.js";
import { selectAll } from "./selections.js";
import { asTyped } from "./typography.js";

/** Their name, or what they draw, need not be in their own text. */
const DRAWN_APART =
  "button,input,select,textarea,output,meter,progress,area,form,[aria-labelledby],[contenteditable],[role]";
const NAMING_ATTRIBUTES = ["aria-label", "title", "alt"];
const WORD = /[\p{L}\p{N}]+/gu;

/** @param {string | null} text */
export const plain = (text) => asTyped(text ?? "").toLowerCase();

/**
 * Empty if the text has only signs.
 * @param {string} text
 */
export function longestWord(text) {
  const words = [...(plain(text).match(WORD) ?? [])];
  return words.sort((one, other) => other.length - one.length).at(0) ?? "";
}

/**
 * Whether a block may hold an item that shows a text. It goes by the longest word.
 * @param {string} text
 * @returns {(block: Element) => boolean}
 */
export function mayShow(text) {
  const word = longestWord(text);
  const holdsWord = wordTest(word);
  /** @type {Set<Node> | null | undefined} */
  let holders;
  return (block) => {
    if (holders === undefined) holders = word ? holdersOfOtherText(word) : null;
    if (!holders || holders.has(block)) return true;
    const isInShadow = block.getRootNode() !== document;
    return isInShadow || holdsWord(block.textContent ?? "") || isInChange(block);
  };
}

/**
 * Making a long text plain is slow, and does nothing to the letters of ASCII.
 * @param {string} word
 * @returns {(text: string) => boolean}
 */
function wordTest(word) {
  if (!/^[a-z]+$/.test(word)) return (text) => plain(text).includes(word);
  const pattern = new RegExp([...word].join("[\\xad\\u200b\\u2060]*"), "iu");
  return (text) => pattern.test(text);
}

/**
 * The elements that may add the word from elsewhere, with their ancestors. Null if any may.
 * @param {string} word
 */
function holdersOfOtherText(word) {
  const generators = generatorsOf((content) => mayAddTo(word, content));
  if (!generators) return null;
  /** @param {Element} element */
  const mayAdd = (element) =>
    isA(element, DRAWN_APART) ||
    NAMING_ATTRIBUTES.some((name) => plain(element.getAttribute(name)).includes(word));
  const marked = selectAll(`${DRAWN_APART},[${NAMING_ATTRIBUTES.join("],[")}]`);
  /** @type {Set<Node>} */
  const holders = new Set();
  for (const element of [...generators, ...marked.filter(mayAdd)]) addLineage(holders, element);
  for (const shadow of shadowTrees()) addLineage(holders, shadow.host);
  return holders;
}

/**
 * Whether a style sheet's `content` may draw a word, or a part that the text beside it completes.
 * @param {string} word
 * @param {string} content
 */
function mayAddTo(word, content) {
  const drawn = plain(content);
  const runs = drawn.match(WORD) ?? [];
  const [first, last] = [runs.at(0), runs.at(-1)];
  if (!first || !last) return false;
  const isOneString = /^"[^"\\]*"$/.test(drawn);
  if (!isOneString || drawn.includes(word) || word.includes(first)) return true;
  return [...word].some(
    (_, at) => at > 0 && (last.endsWith(word.slice(0, at)) || first.startsWith(word.slice(at))),
  );
}
