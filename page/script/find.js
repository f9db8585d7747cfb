// Scores a document's items against a query that the host has taken apart.

import { aimPoint, placeOf } from "./aim.js";
import { isInChange, pendingChanges, remember } from "./changes.js";
import { describe, describeCover } from "./describe.js";
import { clip, elementOf, lineage, squash } from "./dom.js";
import { Excerpt } from "./excerpt.js";
import { legibleText, nameOfItem } from "./items.js";
import { holdersOfLeads, leadPattern } from "./leads.js";
import { hintsOf, isMute } from "./names.js";
import { resolve } from "./registry.js";
import { CONTROL_ROLES, TEST_ATTRIBUTES, testIdOf } from "./roles.js";
import { columnOf, contextOf, rowOf } from "./rows.js";
import { selectorFor } from "./selectors.js";
import { controlOf, isDisabled } from "./states.js";
import { fold, stem, strength, wordsOf } from "./words.js";

/** @import {Item} from "./walk.js" */
/** @import {Term} from "./words.js" */

/** @typedef {{words: string[], terms: Term[], contextPhrase: string, ordinal?: number}} Query */

/** @typedef {{item: Item, index: number, score: number, reasons: string[], missed: Term[], lacksRole?: boolean}} Match */

/** How many of the best matches have their surroundings read, and are then checked for cover. */
const MAX_WITH_CONTEXT = 1500;
const MAX_CHECKED = 30;

const NAMING_ATTRIBUTES = ["aria-label", "title", "id", ...TEST_ATTRIBUTES];

/**
 * @param {{query: Query, scope?: number, limit: number, isVisibleOnly?: boolean}} options
 */
export function find({ query, scope, limit, isVisibleOnly }) {
  const own = query.terms.filter((term) => !term.isContext);
  const pattern = leadPattern(own);
  const isWanted = own.every((term) => term.roles.length) ? () => true : mayHold(pattern);
  const page = new Excerpt(scope ? resolve(scope) : undefined, isWanted);
  if (!scope) remember(page.items, [...page.skipped]);
  const mayMatch = prefilter(query);
  /** @type {Match[]} */
  let matches = [];
  for (const [index, item] of page.items.entries()) {
    const isEligible = !item.isSilent && (!isVisibleOnly || item.isOnScreen);
    // A control that was read only for the sake of its neighbours is not worth a name.
    const isBystander =
      item.isControl && !item.isOnScreen && page.skipped.length && !isWanted(elementOf(item.node));
    const match = isEligible && !isBystander && mayMatch(item) && scoreOwn(query, page, index);
    if (match) matches.push(match);
  }
  matches = best(matches, MAX_WITH_CONTEXT);
  for (const match of matches) scoreContext(query, page, match);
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
  const everything = scope ? new Excerpt(undefined, isWanted) : page;
  /** @param {string} [name] A name that makes a lead is in no block that was skipped. */
  const itemsWith = (name) =>
    name && pattern.test(fold(name)) ? everything.items : everything.whole();
  return best(usable, limit).map(({ item, score, reasons, reason, cover, missed, lacksRole }) => ({
    line: describe(item),
    testId: item.node instanceof Element ? testIdOf(item.node)?.[1] : undefined,
    ...selectorFor(item, itemsWith),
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
 * @param {RegExp} pattern
 * @returns {(block: Element) => boolean}
 */
function mayHold(pattern) {
  /** @type {Set<Node> | undefined} */
  let holders;
  // What the page has added must be seen now, or it could later pass for a candidate's replacement.
  return (block) =>
    (holders ??= holdersOfLeads(pattern, pendingChanges())).has(block) || isInChange(block);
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
 * @param {Excerpt} page
 * @param {number} index
 * @returns {[string, string][]}
 */
function aliasesOf(page, index) {
  const item = page.items[index];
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
    const before = [...page.before(index).take(2)];
    // The walk may have skipped it, and the field's line names it.
    item.before = before[0];
    const sides = /^(checkbox|radio)$/.test(item.role)
      ? [...page.after(index).take(1), item.before]
      : before;
    const beside = sides.find((other) => other?.text && !CONTROL_ROLES.has(other.role));
    if (beside) aliases.push(["label", clip(legibleText(beside), 80)]);
  }
  return aliases;
}

/**
 * @param {Query} query
 * @param {Excerpt} page
 * @param {number} index
 * @returns {Match | undefined}
 */
function scoreOwn({ terms, words }, page, index) {
  const item = page.items[index];
  const name = wordsOf(nameOfItem(item).slice(0, 2000));
  const aliases = aliasesOf(page, index).map(([kind, text]) => ({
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
 * @param {Excerpt} page
 * @param {Match} match
 */
function scoreContext({ contextPhrase }, page, match) {
  if (match.missed.length) {
    for (const [kind, text, weight] of surroundings(page, match.index)) {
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
 * @param {Excerpt} page
 * @param {number} index
 * @returns {Generator<[string, string, number]>}
 */
function* surroundings(page, index) {
  const item = page.items[index];
  const row = rowOf(item.node);
  if (row && row.element !== item.node) yield ["row", row.pieces.join("\n"), 1];
  // In "Add to cart", what looks like a place is part of the name.
  yield [
    "name",
    [nameOfItem(item), ...aliasesOf(page, index).map(([, text]) => text)].join("\n"),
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
  const heading = page
    .before(index)
    .take(80)
    .find((other) => other.role === "heading");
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
