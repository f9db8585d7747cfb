// Scores a document's items against a query that the host has taken apart.

import { aimPoint, placeOf } from "./aim.js";
import { remember } from "./changes.js";
import { describe, describeCover } from "./describe.js";
import { clip, elementOf, lineage, squash } from "./dom.js";
import { legibleText, nameOfItem } from "./items.js";
import { hintsOf, isMute } from "./names.js";
import { resolve } from "./registry.js";
import { CONTROL_ROLES, TEST_ATTRIBUTES, testIdOf } from "./roles.js";
import { columnOf, contextOf, rowOf } from "./rows.js";
import { selectorFor } from "./selectors.js";
import { controlOf, isDisabled } from "./states.js";
import { walk } from "./walk.js";

/** @import {Item} from "./walk.js" */

/**
 * @typedef {object} Term
 * @property {string} word
 * @property {string[]} synonyms
 * @property {string[]} roles The roles that it asks for, if it is a word such as "button".
 * @property {boolean} isContext Whether it says where the element is, rather than what it is.
 */

/** @typedef {{words: string[], terms: Term[], contextPhrase: string, ordinal?: number}} Query */

/** @typedef {{item: Item, index: number, score: number, reasons: string[], missed: Term[], lacksRole?: boolean}} Match */

/** How many of the best matches have their surroundings read, and are then checked for cover. */
const MAX_WITH_CONTEXT = 1500;
const MAX_CHECKED = 30;

const NAMING_ATTRIBUTES = ["aria-label", "title", "id", ...TEST_ATTRIBUTES];

/** @param {string} text */
function fold(text) {
  if (!/\P{ASCII}/u.test(text)) return text.toLowerCase();
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

/** @param {string} text */
function wordsOf(text) {
  /** @type {(text: string) => string[]} */
  const split = (text) => fold(text).match(/[\p{L}\p{N}]+|[×✕✖+<>‹›«»←→☰⋮…?]/gu) ?? [];
  const plain = split(text);
  const parted = text.replace(/(\p{Ll})(\p{Lu})|(\p{L})(\d)/gu, "$1$3 $2$4");
  return { plain, all: parted === text ? plain : [...plain, ...split(parted)] };
}

/** @param {string} word */
function stem(word) {
  return word.length > 3 ? word.replace(/(ing|ed|es|s|e)$/, "") : word;
}

/**
 * How well a term is met by some words, from 0 to 1.
 * @param {Term} term
 * @param {string[]} words
 */
function strength({ word, synonyms }, words) {
  if (words.includes(word)) return 1;
  if (/^\d+$/.test(word)) return 0;
  const joined = ` ${words.join(" ")} `;
  if (words.some((other, index) => stem(other) === stem(word) || other + words[index + 1] === word))
    return 0.9;
  if (synonyms.some((synonym) => joined.includes(` ${synonym} `))) return 0.7;
  // These scripts are written without spaces.
  if (/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Hangul}]/u.test(word)) {
    return joined.includes(word) ? 0.9 : 0;
  }
  return word.length >= 3 && joined.includes(` ${word}`) ? 0.5 : 0;
}

/**
 * @param {{query: Query, scope?: number, limit: number, isVisibleOnly?: boolean}} options
 */
export function find({ query, scope, limit, isVisibleOnly }) {
  const items = walk(scope ? resolve(scope) : undefined);
  if (!scope) remember(items);
  const mayMatch = prefilter(query);
  /** @type {Match[]} */
  let matches = [];
  for (const [index, item] of items.entries()) {
    const isWanted = !item.isSilent && (!isVisibleOnly || item.isOnScreen);
    const match = isWanted && mayMatch(item) && scoreOwn(query, items, index);
    if (match) matches.push(match);
  }
  matches = best(matches, MAX_WITH_CONTEXT);
  for (const match of matches) scoreContext(query, items, match);
  matches = best(matches, MAX_WITH_CONTEXT);
  preferOrdinal(query, matches);

  const checked = best(matches, Math.max(limit, MAX_CHECKED)).map((match) => {
    const obstacle = obstacleOf(match.item);
    const score = match.score * (obstacle.reason && obstacle.reason !== "off-screen" ? 0.85 : 1);
    return { ...match, ...obstacle, score: score - (obstacle.reason ? 0.1 : 0) };
  });
  const usable = checked.filter((match) => !isVisibleOnly || !match.reason);
  /** @param {Item} item */
  const unmetRoles = (item) =>
    query.terms.filter(
      (term) => term.roles.length && !term.isContext && !fold(nameOfItem(item)).includes(term.word),
    );
  const everything = scope ? walk() : items;
  return best(usable, limit).map(({ item, score, reasons, reason, cover, missed, lacksRole }) => ({
    line: describe(item),
    testId: item.node instanceof Element ? testIdOf(item.node)?.[1] : undefined,
    ...selectorFor(item, everything),
    ...placeOf(item.node),
    context: contextOf(item.node),
    cover: cover && describeCover(cover, item.node),
    obstacle: reason,
    missed: [...missed, ...(lacksRole ? unmetRoles(item) : [])].map((term) => term.word),
    score,
    reasons,
  }));
}

/**
 * @template {Match} M
 * @param {M[]} matches
 * @param {number} count
 */
function best(matches, count) {
  return matches
    .sort((one, other) => other.score - one.score || one.index - other.index)
    .slice(0, count);
}

/**
 * Rules most items out without computing their names.
 * @param {Query} query
 * @returns {(item: Item) => boolean}
 */
function prefilter({ terms }) {
  const own = terms.filter((term) => !term.isContext);
  const isRoleOnly = own.every((term) => term.roles.length);
  /** @param {string} text */
  const escape = (text) => text.replace(/[+?]/g, "\\$&");
  const starts = own
    .filter((term) => isRoleOnly || !term.roles.length)
    .flatMap(({ word, synonyms }) => [
      // A compound may stand apart in the page, as "log in" does.
      escape(stem(word).slice(0, 3)),
      ...synonyms.map((synonym) => (/^\w/.test(synonym) ? `\\b${synonym}\\b` : escape(synonym))),
    ]);
  const pattern = new RegExp(starts.join("|"), "i");
  const roles = new Set(own.flatMap((term) => term.roles));
  return ({ node, role, text, isControl }) => {
    if (isRoleOnly && roles.has(role)) return true;
    if (pattern.test(text) || (/\P{ASCII}/u.test(text) && pattern.test(fold(text)))) return true;
    if (role === "text" || !(node instanceof Element)) return false;
    const isNamedApart =
      node.hasAttribute("aria-labelledby") ||
      NAMING_ATTRIBUTES.some(
        (name) => node.hasAttribute(name) && pattern.test(fold(node.getAttribute(name) ?? "")),
      );
    return (
      isNamedApart ||
      (isControl &&
        (isMute(text) || !/^(link|button)$/.test(role) || node.localName === "button")) ||
      /^(img|group|table|figure)$/.test(role)
    );
  };
}

/**
 * What else an item goes by, beside its name.
 * @param {Item[]} items
 * @param {number} index
 * @returns {[string, string][]}
 */
function aliasesOf(items, index) {
  const item = items[index];
  if (item.role === "text") return [];
  const element = controlOf(elementOf(item.node));
  /** @type {[string, string][]} */
  const aliases = [["test id", testIdOf(element)?.[1] ?? ""]];
  if (!item.isControl) return aliases;
  for (const name of ["placeholder", "title", "name", "id"])
    aliases.push([name, element.getAttribute(name) ?? ""]);
  if (item.texts.length && squash(item.text) !== nameOfItem(item))
    aliases.push(["text", legibleText(item)]);
  if (element instanceof HTMLInputElement) {
    aliases.push(["type", /^(text|button)$/.test(element.type) ? "" : element.type]);
  }
  if (element instanceof HTMLButtonElement && element.form && element.type === "submit")
    aliases.push(["type", "submit"]);
  if (item.role === "searchbox") aliases.push(["role", "search"]);
  const isField = /^(input|textarea|select)$/.test(element.localName) && item.role !== "button";
  const isUnlabelled = nameOfItem(item) === squash(element.getAttribute("placeholder"));
  if (isMute(nameOfItem(item))) aliases.push(...hintsOf(element, item.isLeaf));
  if (
    isUnlabelled &&
    (isField || /^(textbox|combobox|switch|checkbox|radio|slider)$/.test(item.role))
  ) {
    const sides = /^(checkbox|radio)$/.test(item.role) ? [1, -1] : [-1, -2];
    const beside = sides
      .map((step) => items[index + step])
      .find((other) => other?.text && !CONTROL_ROLES.has(other.role));
    if (beside) aliases.push(["label", clip(legibleText(beside), 80)]);
  }
  return aliases;
}

/**
 * @param {Query} query
 * @param {Item[]} items
 * @param {number} index
 * @returns {Match | undefined}
 */
function scoreOwn({ terms, words }, items, index) {
  const item = items[index];
  const name = wordsOf(nameOfItem(item).slice(0, 2000));
  const aliases = aliasesOf(items, index).map(([kind, text]) => ({
    kind,
    words: wordsOf(text).all,
  }));
  /** @type {Match} */
  const match = { item, index, score: 0, reasons: [], missed: [] };
  const isNameless = isMute(nameOfItem(item));
  const asksForRole = terms.some((term) => term.roles.length && !term.isContext);
  let [hasWord, hasRole, namedWords] = [false, false, 0];
  for (const term of terms) {
    if (term.isContext) {
      match.missed.push(term);
      continue;
    }
    const inName = strength(term, name.all);
    const isRole =
      term.roles.includes(item.role) ||
      (term.roles[0] === "button" && item.isControl && item.role === "generic");
    const alias = aliases
      .map(({ kind, words }) => ({
        kind,
        strength: strength(term, words) * (kind === "label" || isNameless ? 0.9 : 0.7),
      }))
      .reduce((one, other) => (other.strength > one.strength ? other : one), {
        kind: "",
        strength: 0,
      });
    const weight = term.roles.length ? 1.5 : 4;
    if (isRole) {
      hasRole = true;
      match.score += term.roles[0] === item.role ? 4 : 3;
      match.reasons.push(`role is ${item.role}`);
    } else if (inName || alias.strength) {
      hasWord = true;
      namedWords += isNameless ? alias.strength : inName;
      match.score +=
        weight * Math.max(inName, alias.strength) + (inName && alias.strength ? 0.2 : 0);
      const how = Math.max(inName, alias.strength) === 0.7 && inName ? "a synonym of " : "";
      match.reasons.push(
        `${inName >= alias.strength ? "name" : alias.kind} has ${how}"${term.word}"`,
      );
    } else if (!term.roles.length) match.missed.push(term);
  }
  const isRoleOnly = terms.every((term) => term.isContext || term.roles.length);
  if (!hasWord && !(hasRole && isRoleOnly)) return undefined;
  if (
    name.plain.length &&
    ` ${words.join(" ")} `.includes(` ${name.plain.join(" ")} `) &&
    hasWord
  ) {
    const isPartial = match.missed.some((term) => !term.isContext);
    match.score += (isPartial ? 1.5 : 3) + 0.3 * Math.min(name.plain.length, 5);
    match.reasons.push("the whole name is in the query");
  } else match.score += 2 * Math.min(namedWords / (name.plain.length || 1), 1);
  if (item.isControl) match.score += asksForRole && !hasRole ? 0.5 : 2.5;
  else if (asksForRole && !hasRole) match.score -= 2;
  match.lacksRole = asksForRole && !hasRole;
  return match;
}

/**
 * Looks for the words that an item lacks in its row, its containers and the heading above it.
 * @param {Query} query
 * @param {Item[]} items
 * @param {Match} match
 */
function scoreContext({ contextPhrase }, items, match) {
  if (match.missed.length) {
    for (const [kind, text, weight] of surroundings(items, match.index)) {
      const { all, plain } = wordsOf(text);
      const met = match.missed.filter((term) => strength(term, all) >= 0.7);
      if (!met.length) continue;
      match.missed = match.missed.filter((term) => !met.includes(term));
      match.score +=
        weight * met.reduce((sum, term) => sum + strength(term, all) * (term.isContext ? 3 : 2), 0);
      if (contextPhrase && ` ${plain.join(" ")} `.includes(` ${contextPhrase} `))
        match.score += 2 * weight;
      // Of "Ann" and "Ann Lee", the query for "Ann" means the first.
      const isWhole = text
        .split("\n")
        .some((piece) => wordsOf(piece).plain.join(" ") === contextPhrase);
      if (isWhole && contextPhrase) match.score += weight;
      match.reasons.push(`${kind} has "${met.map((term) => term.word).join(" ")}"`);
      if (!match.missed.length) break;
    }
  }
  match.score += match.missed.length ? -match.missed.length : 2;
}

/**
 * @param {Item[]} items
 * @param {number} index
 * @returns {Generator<[string, string, number]>}
 */
function* surroundings(items, index) {
  const item = items[index];
  const row = rowOf(item.node);
  if (row && row.element !== item.node) yield ["row", row.pieces.join("\n"), 1];
  // In "Add to cart", what looks like a place is part of the name.
  yield [
    "name",
    [nameOfItem(item), ...aliasesOf(items, index).map(([, text]) => text)].join("\n"),
    0.9,
  ];
  yield ["column", columnOf(item.node) ?? "", 0.9];
  for (let outer = item.parent; outer; outer = outer.parent) {
    const kind = {
      navigation: "nav navbar menu",
      banner: "header",
      contentinfo: "footer",
      complementary: "sidebar",
      dialog: "modal popup",
    }[outer.role];
    yield [outer.role, `${nameOfItem(outer)}\n${outer.role} ${kind ?? ""}`, 0.9];
  }
  for (const outer of lineage(item.node).drop(1).take(3)) {
    if (outer.childElementCount > 8 || (row && outer.contains(row.element))) break;
    const pieces = [...outer.childNodes].map((child) => child.textContent?.slice(0, 200) ?? "");
    if (pieces.join("").length < 300) yield ["nearby text", pieces.join("\n"), 0.6];
  }
  const heading = items
    .slice(Math.max(0, index - 80), index)
    .findLast((other) => other.role === "heading");
  if (heading) yield ["heading", heading.text, 0.7];
}

/**
 * @param {Query} query
 * @param {Match[]} matches Best first.
 */
function preferOrdinal({ ordinal }, matches) {
  if (ordinal === undefined || !matches.length) return;
  const [top] = matches;
  const tied = matches.filter(
    (match) => match.item.role === top.item.role && match.score > top.score - 1.5,
  );
  const chosen = tied.sort((one, other) => one.index - other.index).at(ordinal);
  if (!chosen) return;
  chosen.score = top.score + 2;
  chosen.reasons.push(
    ordinal < 0 ? "it is the last such" : `it is number ${ordinal + 1} of ${tied.length}`,
  );
}

/**
 * @param {Item} item
 * @returns {{reason?: string, cover?: Element}}
 */
function obstacleOf({ node, isControl }) {
  if (isControl && isDisabled(elementOf(node))) return { reason: "disabled" };
  const { point, cover } = aimPoint(node);
  return point ? {} : { reason: cover ? "covered" : "off-screen", cover };
}
