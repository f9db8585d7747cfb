// Tells from text and attributes alone, which cost far less than styles, where in a large page an
// item that fits some words can be. A false lead only costs time, so any doubt makes a lead.

import { noteShadow } from "./changes.js";
import { listened } from "./discovery.js";
import { eachElement, parentOf } from "./dom.js";
import { isMute } from "./names.js";
import { CONTROL_ROLES, roleOf } from "./roles.js";
import { HANDLING_CURSORS } from "./walk.js";
import { fold, stem } from "./words.js";

/** @import {Term} from "./words.js" */

/** These go by more than is in them: a label, their type, or the text beside them. */
const NAMED_APART = new Set("button input label select textarea output meter progress".split(" "));

/** These have no content to have a name from, and no picture. */
const BREAKS = new Set(["br", "wbr"]);

/** How much text before a text node may hold the start of a word that ends in it. */
const SEAM_LENGTH = 24;

/**
 * Matches at least the folded texts in which `strength` finds one of the terms.
 * @param {Term[]} terms
 */
export function leadPattern(terms) {
  /** @param {string} word */
  const spread = (word) =>
    [...word.replaceAll(" ", "")]
      .map((letter) => letter.replace(/[+?]/, "\\$&"))
      .join("[^\\p{L}\\p{N}]*");
  const forms = terms.flatMap(({ word, synonyms }) => [
    spread(stem(word)),
    ...synonyms.map((other) =>
      /^\w\w?$/.test(other) ? `(?<![a-z])${other}(?![a-z])` : spread(other),
    ),
  ]);
  return new RegExp(forms.join("|"), "u");
}

/**
 * The leads, and all their ancestors.
 * @param {RegExp} pattern
 * @param {Iterable<Node>} given Nodes that count as leads anyway.
 */
export function holdersOfLeads(pattern, given) {
  /** @type {Set<Node>} */
  const holders = new Set();
  /** @param {Node | null} node */
  const add = (node) => {
    for (let at = node; at && !holders.has(at); at = parentOf(at)) holders.add(at);
  };
  for (const node of given) add(node);
  eachTextLead(document, pattern, add);
  eachElement(document, (element, shadow) => {
    if (shadow) {
      // The walk may pass over this tree, and a frame in it must be searched all the same.
      noteShadow(shadow);
      eachTextLead(shadow, pattern, add);
    }
    if (!holders.has(element) && isLead(element, pattern)) add(element);
  });
  return holders;
}

/**
 * @param {Document | ShadowRoot} root
 * @param {RegExp} pattern
 * @param {(text: Node) => void} visit
 */
function eachTextLead(root, pattern, visit) {
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node, seam = ""; (node = texts.nextNode());) {
    const data = /** @type {Text} */ (node).data.trim();
    if (!data) continue;
    const text = `${seam} ${fold(data)}`;
    if (pattern.test(text)) visit(node);
    seam = text.slice(-SEAM_LENGTH);
  }
}

/**
 * @param {Element} element
 * @param {RegExp} pattern
 */
function isLead(element, pattern) {
  const tag = element.localName;
  // A form's fields shadow all that is asked of it below.
  if (NAMED_APART.has(tag) || element instanceof HTMLFormElement) return true;
  if (BREAKS.has(tag)) return false;
  for (const name of element.getAttributeNames()) {
    if (name === "aria-labelledby" || name === "contenteditable") return true;
    if (name === "role" && CONTROL_ROLES.has(roleOf(element))) return true;
    if (pattern.test(fold(element.getAttribute(name) ?? ""))) return true;
  }
  return !element.firstElementChild && mayBeIcon(element);
}

/**
 * What has no words of its own may get them from a style sheet, or from the file name of a picture.
 * @param {Element} leaf
 */
function mayBeIcon(leaf) {
  const text = leaf.textContent ?? "";
  if (!isMute(text) || !leaf.checkVisibility({ visibilityProperty: true })) return false;
  return !text.trim() || listened.has(leaf) || HANDLING_CURSORS.has(getComputedStyle(leaf).cursor);
}
