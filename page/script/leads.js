// Tells from text and attributes alone, which cost far less than styles, where in a large page an
// item that fits some words can be. A false lead only costs time, so any doubt makes a lead.

import { IMPLIED } from "./aliases.js";
import { isInChange, pendingChanges } from "./changes.js";
import { HANDLING_CURSORS } from "./condense.js";
import { listened, shadowTrees } from "./discovery.js";
import { addLineage, descendants, escapePattern, isA, lineage, nearest } from "./dom.js";
import { generatorsOf, mayGenerate } from "./generated.js";
import { ownText } from "./items.js";
import { leadIndex } from "./lead-index.js";
import { drawnPictureOf, isWordless } from "./names.js";
import { ANY_HEADER, ANY_HEADER_PART } from "./places.js";
import { TEST_ATTRIBUTES } from "./roles.js";
import { TABLES } from "./tables.js";
import { fold, stem } from "./words.js";

/** @import {Term} from "./description.js" */
/** @import {Item} from "./item.js" */

const NAMING_ATTRIBUTES = ["aria-label", "title", "id", ...TEST_ATTRIBUTES];

/** @param {string} content */
const isComputed = (content) => /\b(var|counters?)\(/.test(content);

/** @param {string} word */
const bareStem = (word) => stem(word).replace(/^0+(?=\d)/, "");

/**
 * Matches at least the folded texts in which `strength` finds one of the terms.
 * @param {Term[]} terms
 */
export function leadPattern(terms) {
  /** @param {string} word */
  const spread = (word) =>
    [...word.replaceAll(" ", "")].map(escapePattern).join("[^\\p{L}\\p{N}]*");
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
 * @param {Element[]} given Blocks that count with all that is in them.
 * @returns {(block: Element) => boolean}
 */
export function mayHold(pattern, given) {
  /** @type {ReturnType<typeof holdersOfLeads> | undefined} */
  let leads;
  return (block) => {
    // What the page has added must be seen now, or it could later pass for a candidate's replacement.
    if (leads === undefined)
      leads = holdersOfLeads(pattern, [
        ...pendingChanges(),
        ...given.flatMap((outer) => [outer, ...descendants(outer)]),
      ]);
    if (!leads) return true;
    const { holders, tables } = leads;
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
  const starts = naming.flatMap(({ word, synonyms, related }) => [
    // A compound may stand apart in the page, as "log in" does.
    escapePattern(bareStem(word).slice(0, /^\p{sc=Hangul}/u.test(word) ? 2 : 3)),
    ...[...synonyms, ...related].map((other) =>
      /^\w/.test(other) ? `\\b${other}\\b` : escapePattern(other),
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
  return (item) => {
    const { node, role, text, isControl, insets } = item;
    if (roles.has(role) || fits(text) || tables.some((table) => table.contains(node))) return true;
    // The walk leaves counters out of the text.
    if (insets && fits(ownText(item))) return true;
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
 * Null if a style sheet is closed to us, as it may give any element the words.
 * @param {RegExp} pattern
 * @param {Iterable<Node>} given Nodes that count as leads anyway.
 */
function holdersOfLeads(pattern, given) {
  const generators = generatorsOf((content) => isComputed(content) || pattern.test(fold(content)));
  if (!generators) return null;
  /** @type {Set<Node>} */
  const holders = new Set();
  const add = (/** @type {Node} */ node) => addLineage(holders, node);
  const { texts, values, unknown, wordlessLeaves } = leadIndex(shadowTrees());
  for (const node of [...given, ...unknown, ...generators]) add(node);
  for (const { node, text } of texts) if (pattern.test(text)) add(node);
  for (const { text, elements } of values.values()) if (pattern.test(text)) elements.forEach(add);
  const isImplied = Object.values(IMPLIED).some((word) => pattern.test(word));
  for (const leaf of wordlessLeaves)
    if (!holders.has(leaf) && mayBeIcon(leaf, isImplied)) add(leaf);
  const headed = [...holders].filter((node) => node instanceof Element && isA(node, ANY_HEADER));
  return {
    holders,
    tables: [...new Set(headed.flatMap((node) => nearest(node, TABLES) ?? []))],
  };
}

/**
 * What has no words of its own may get them from a style sheet, or from the file name of a picture.
 * @param {Element} leaf
 * @param {boolean} isImplied Whether a control may have the words from its place or state.
 */
function mayBeIcon(leaf, isImplied) {
  if (!leaf.checkVisibility({ visibilityProperty: true })) return false;
  if (!leaf.textContent?.trim()) return true;
  if (!listened.has(leaf) && !HANDLING_CURSORS.has(getComputedStyle(leaf).cursor)) return false;
  for (const part of lineage(leaf)) {
    if (!isWordless(part.textContent ?? "")) break;
    if (isImplied || mayGenerate(part) || drawnPictureOf(part)) return true;
  }
  return false;
}
