// A word may be shown whole although no element's text has it, as when a hidden part is in its midst.

import { shadowTrees } from "./discovery.js";
import { eachChild, lineage, parentOf } from "./dom.js";

/** For a longer word, reading the whole page costs less than looking for its pieces. */
export const MAX_PIECED_LENGTH = 64;

/** Room for the characters that `plain` takes out of a word's start. */
const TAIL_FACTOR = 4;

/**
 * The blocks with text nodes that would spell a word if nothing were shown between them.
 * @param {string} word
 * @param {(text: string) => string} plain Gives a text the form that the word has.
 */
export function blocksWithPiecesOf(word, plain) {
  const starts = Array.from({ length: word.length - 1 }, (_, at) => word.slice(0, at + 1));
  /** @type {Set<Element | undefined>} */
  const blocks = new Set();
  for (const root of [document, ...shadowTrees()]) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode());) {
      const tail = plain((node.nodeValue ?? "").slice(-TAIL_FACTOR * word.length));
      if (starts.some((start) => tail.endsWith(start))) blocks.add(blockAround(node));
    }
  }
  /** @param {Element} block */
  const piecesIn = (block) => textsIn(block).map((text) => plain(text).trim());
  return [...blocks].flatMap((block) => (block && spells(word, piecesIn(block)) ? block : []));
}

/**
 * The box that no word reaches out of. The items of a flex or grid box may touch.
 * @param {Node} node
 */
function blockAround(node) {
  /** @param {Element | null} element */
  const displayOf = (element) => (element ? getComputedStyle(element).display : "");
  return lineage(node).find(
    (element) =>
      !/inline|contents|ruby/.test(displayOf(element)) &&
      !/flex|grid/.test(displayOf(parentOf(element))),
  );
}

/** @param {Element} block */
function textsIn(block) {
  /** @type {string[]} */
  const texts = [];
  /** @param {Node} node */
  const visit = (node) => {
    if (node instanceof Text) texts.push(node.data);
    else if (node instanceof Element) eachChild(node, visit);
  };
  visit(block);
  return texts;
}

/**
 * In any order, as a style sheet may change that.
 * @param {string} word
 * @param {string[]} pieces
 */
function spells(word, pieces) {
  const reached = new Set();
  for (let at = 1; at < word.length; at++) {
    const [start, rest] = [word.slice(0, at), word.slice(at)];
    if (!reached.has(at) && !pieces.some((piece) => piece.endsWith(start))) continue;
    for (const piece of pieces) {
      if (piece.startsWith(rest)) return true;
      if (rest.startsWith(piece)) reached.add(at + piece.length);
    }
  }
  return false;
}
