// Tells from text and attributes alone, which cost far less than styles, where in a large page an
// item that fits some words can be. A false lead only costs time, so any doubt makes a lead.

import { isInChange, noteShadow, pendingChanges } from "./changes.js";
import { HANDLING_CURSORS } from "./condense.js";
import { listened } from "./discovery.js";
import { addLineage, eachElement, isA, nearest, setOf } from "./dom.js";
import { isWordless } from "./names.js";
import { ANY_HEADER, ANY_HEADER_PART } from "./places.js";
import { CONTROL_ROLES, roleOf, TEST_ATTRIBUTES } from "./roles.js";
import { TABLES } from "./tables.js";
import { fold, stem } from "./words.js";

/** @import {Term} from "./description.js" */
/** @import {Item} from "./item.js" */

/** These may be named by a label, their type or the text beside them, and not by their content. */
const NAMED_APART = setOf("button input label select textarea output meter progress");

/** These have no content to have a name from, and no picture. */
const BREAKS = new Set(["br", "wbr"]);

/** How much text before a text node may hold the start of a word that ends in it. */
const SEAM_LENGTH = 24;

const NAMING_ATTRIBUTES = ["aria-label", "title", "id", ...TEST_ATTRIBUTES];

/** @param {string} word */
const bareStem = (word) => stem(word).replace(/^0+(?=\d)/, "");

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
  const forms = terms.flatMap(({ word, synonyms, related }) => [
    spread(bareStem(word)),
    ...[...synonyms, ...related].map((other) =>
      /^\w\w?$/.test(other) ? `(?<![a-z])${other}(?![a-z])` : spread(other),
    ),
  ]);
  return new RegExp(forms.join("|"), "u");
}

/**
 * Whether a block may hold an item that fits.
 * @param {RegExp} pattern
 * @returns {(block: Element) => boolean}
 */
export function mayHold(pattern) {
  /** @type {ReturnType<typeof holdersOfLeads> | undefined} */
  let leads;
  return (block) => {
    // What the page has added must be seen now, or it could later pass for a candidate's replacement.
    const { holders, tables } = (leads ??= holdersOfLeads(pattern, pendingChanges()));
    return holders.has(block) || isInChange(block) || tables.some((table) => table.contains(block));
  };
}

/**
 * Rules most items out without computing their names.
 * @param {Term[]} terms
 * @param {Term[]} naming Those of which an item must have one, unless it has no name.
 * @param {Item[]} items
 * @returns {(item: Item) => boolean}
 */
export function itemFilter(terms, naming, items) {
  /** @param {string} text */
  const escape = (text) => text.replace(/[+?]/g, "\\$&");
  const starts = naming.flatMap(({ word, synonyms, related }) => [
    // A compound may stand apart in the page, as "log in" does.
    escape(bareStem(word).slice(0, /^\p{sc=Hangul}/u.test(word) ? 2 : 3)),
    ...[...synonyms, ...related].map((other) =>
      /^\w/.test(other) ? `\\b${other}\\b` : escape(other),
    ),
  ]);
  const pattern = new RegExp(starts.join("|"), "i");
  /** @param {string} text */
  const fits = (text) =>
    pattern.test(text) || (/\P{ASCII}/u.test(text) && pattern.test(fold(text)));
  const isRoleOnly = naming.every((term) => term.use !== "name");
  const roles = new Set(isRoleOnly ? terms.flatMap((term) => term.roles) : []);
  const sorts = naming.some(({ word }) => word === "sort");
  const headed = items.filter((item) => fits(item.text) && nearest(item.node, ANY_HEADER));
  const tables = [...new Set(headed.flatMap((item) => nearest(item.node, TABLES) ?? []))];
  return ({ node, role, text, isControl }) => {
    if (roles.has(role) || fits(text) || tables.some((table) => table.contains(node))) return true;
    if (sorts && nearest(node, ANY_HEADER_PART)) return true;
    if (role === "text" || !(node instanceof Element)) return false;
    const isNamedApart =
      node.hasAttribute("aria-labelledby") ||
      NAMING_ATTRIBUTES.some(
        (name) => node.hasAttribute(name) && fits(node.getAttribute(name) ?? ""),
      );
    return (
      isNamedApart ||
      (isControl &&
        (isWordless(text) || !/^(link|button)$/.test(role) || node.localName === "button")) ||
      /^(img|group|table|figure|menu|alert|status|progressbar)$/.test(role)
    );
  };
}

/**
 * The leads with all their ancestors, and the tables with a lead in a heading, which names cells.
 * @param {RegExp} pattern
 * @param {Iterable<Node>} given Nodes that count as leads anyway.
 */
function holdersOfLeads(pattern, given) {
  /** @type {Set<Node>} */
  const holders = new Set();
  const add = (/** @type {Node} */ node) => addLineage(holders, node);
  for (const node of given) add(node);
  eachTextLead(document, pattern, add);
  /** @type {Map<string, boolean>} */
  const tested = new Map();
  // Most values are classes, which come again and again.
  const fits = (/** @type {string} */ value) => {
    if (!tested.has(value)) tested.set(value, pattern.test(fold(value)));
    return tested.get(value);
  };
  eachElement(document, (element, shadow) => {
    if (shadow) {
      // The walk may pass over this tree, and a frame in it must be searched all the same.
      noteShadow(shadow);
      eachTextLead(shadow, pattern, add);
    }
    if (!holders.has(element) && isLead(element, fits)) add(element);
  });
  const headed = [...holders].filter((node) => node instanceof Element && isA(node, ANY_HEADER));
  return {
    holders,
    tables: [...new Set(headed.flatMap((node) => nearest(node, TABLES) ?? []))],
  };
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
 * @param {(value: string) => boolean | undefined} fits
 */
function isLead(element, fits) {
  const tag = element.localName;
  // A form's fields shadow all that is asked of it below.
  if (NAMED_APART.has(tag) || element instanceof HTMLFormElement) return true;
  if (BREAKS.has(tag)) return false;
  for (const name of element.getAttributeNames()) {
    if (name === "aria-labelledby" || name === "contenteditable") return true;
    if (name === "role" && CONTROL_ROLES.has(roleOf(element))) return true;
    if (fits(element.getAttribute(name) ?? "")) return true;
  }
  return !element.firstElementChild && mayBeIcon(element);
}

/**
 * What has no words of its own may get them from a style sheet, or from the file name of a picture.
 * @param {Element} leaf
 */
function mayBeIcon(leaf) {
  const text = leaf.textContent ?? "";
  if (!isWordless(text) || !leaf.checkVisibility({ visibilityProperty: true })) return false;
  return !text.trim() || listened.has(leaf) || HANDLING_CURSORS.has(getComputedStyle(leaf).cursor);
}
