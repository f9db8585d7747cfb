// How well one item fits a description.

import { aliasesOf, INPUT_ROLE } from "./aliases.js";
import { elementOf, nearest, perCall } from "./dom.js";
import { nameOfItem, textIn } from "./items.js";
import { isWordless } from "./names.js";
import { isDropDown } from "./roles.js";
import { rowOf } from "./rows.js";
import { textsAround } from "./surroundings.js";
import { CONTRARY } from "./vocabulary.js";
import { isNumber, strength, SURE, UNSPACED, wordsOf } from "./words.js";

/** @import {Description, Term} from "./description.js" */
/** @import {Excerpt} from "./excerpt.js" */
/** @import {Surrounding} from "./surroundings.js" */
/** @import {Item} from "./item.js" */

/**
 * @typedef {object} Match
 * @property {Item} item
 * @property {number} index Its place in the page's items, or -1.
 * @property {number} score
 * @property {number} ownScore The part of the score that is not for its surroundings.
 * @property {number} ownCount How many terms it has itself.
 * @property {string[]} reasons
 * @property {Map<Term, number>} missed The terms that it lacks, with the points for a likeness.
 * @property {Map<Term, Element>} rowTerms The terms that it has from a row.
 * @property {boolean} isWhole Whether the description holds the whole of its name.
 * @property {boolean} hasWord Whether more than its role fits.
 * @property {string} [unasked] A word of its name, such as "delete", that the description lacks.
 */

/** A whole name is worth more than a role, and a word that is lacking costs more than either. */
const POINTS = {
  word: 4,
  placeWord: 3,
  borrowedWord: 2,
  minorWord: 1.5,
  phrase: 1.5,
  share: 3,
  wholeName: 2,
  role: 3,
  nearRole: 1.5,
  wrongInput: 2,
  lackedCommand: 4,
  sameStart: 1,
  control: 2.5,
  missed: 2,
  complete: 2,
  unasked: 3,
};

const CONTRARY_WORDS = CONTRARY.split(" ");
const MAX_TITLE_LENGTH = 200;

const cachedWordsOf = perCall(wordsOf);
const shownTextOf = perCall(textIn);

/**
 * Scores an item by its own name, role and attributes. Returns undefined if none of them fits.
 * @param {Description} description
 * @param {Excerpt} page
 * @param {Item} item
 * @param {number} index
 * @returns {Match | undefined}
 */
export function scoreOwn(description, page, item, index) {
  const { terms } = description;
  const aliases = aliasesOf(page, item, index);
  /** @type {Match} */
  const match = {
    item,
    index,
    score: 0,
    ownScore: 0,
    ownCount: 0,
    reasons: [],
    missed: new Map(),
    rowTerms: new Map(),
    isWhole: false,
    hasWord: false,
  };
  const isNamed = terms.some((term) => term.use === "name");
  for (const term of terms) {
    let [best, isSure, reason] = [0, false, ""];
    for (const { kind, text, weight, trust } of aliases) {
      const isLoose = trust !== "title" || kind === "column";
      const found =
        isLoose && /^(role|verb|order)$/.test(term.use) ? 0 : strengthIn(term, text, terms);
      isSure ||= found >= SURE && trust !== "hint";
      if (found * weight <= best) continue;
      best = found * weight;
      reason = `${kind} has ${found > SURE ? "" : "something like "}"${term.word}"`;
    }
    const isMinor = term.use === "role" || term.use === "verb";
    const ownPoints = term.use === "place" ? POINTS.placeWord : POINTS.word;
    const points = best * sizeOf(term) * (isMinor ? POINTS.minorWord : ownPoints);
    match.score += points;
    if (reason) match.reasons.push(reason);
    if (isSure) match.ownCount += Number(!isMinor);
    else match.missed.set(term, points);
    match.hasWord ||=
      best > 0 &&
      (term.use === "name" ||
        (term.use === "owner" && term.isUnspaced) ||
        (!isNamed && term.use !== "place"));
  }
  const titles = aliases.filter(({ trust }) => trust === "title");
  const isAsked = terms.some(
    (term) => /^(role|verb)$/.test(term.use) && term.roles.includes(item.role),
  );
  // A field that has no name is known by its role and its surroundings.
  const isNameless = INPUT_ROLE.test(item.role) && isWordless(nameOfItem(item));
  if (!match.hasWord && !(isAsked && (!isNamed || isNameless))) return undefined;

  const shares = titles.map(({ text, weight }) => ({ weight, share: shareOf(description, text) }));
  const fits = shares.map(
    ({ share, weight }) => weight * (share * POINTS.share + (share > 0.9 ? POINTS.wholeName : 0)),
  );
  match.score += Math.max(0, ...fits);
  match.isWhole = shares.some(({ share }) => share > 0.9);
  if (match.isWhole) match.reasons.push("the whole name is in the query");
  match.score +=
    Math.max(0, ...titles.map(({ text }) => phrasesIn(terms, text))) * POINTS.phrase * 0.5;
  const start = cachedWordsOf(aliases[0]?.text ?? "").plain.slice(0, 1);
  if (match.isWhole || (terms[0].use === "name" && strength(terms[0], start) >= SURE))
    match.score += POINTS.sameStart;
  scoreRole(terms, match);
  // For "Remove Ada", the link "Ada" lacks the command, and must lose to the row's button.
  if (terms[0].isCommand && match.missed.get(terms[0]) === 0) match.score -= POINTS.lackedCommand;
  match.unasked = unaskedWordOf(terms, item);
  if (match.unasked) match.score -= POINTS.unasked;
  match.ownScore = match.score;
  return match;
}

/**
 * Text without spaces may be cut into single letters, which are worth less than a word.
 * @param {Term} term
 */
function sizeOf({ isUnspaced, word }) {
  return isUnspaced && word.length === 1 ? 0.5 : 1;
}

/**
 * @param {Term} term
 * @param {string} text
 * @param {Term[]} terms
 */
function strengthIn(term, text, terms) {
  const { all, plain } = cachedWordsOf(text);
  // "Last" is no ordinal in "Last name", or where it is the whole name.
  const next = terms.find((other) => other.previous === term);
  if (term.use === "order" && plain.length > 1 && !(next && isPhrase(next, plain))) return 0;
  return strength(term, isNumber(term.word) && !term.previous ? plain : all);
}

/**
 * Whether a term follows the one before it in some words too.
 * @param {Term} term
 * @param {string[]} words
 */
function isPhrase(term, words) {
  const { previous } = term;
  if (!previous) return false;
  if (term.isUnspaced && previous.isUnspaced)
    return words.some((word) => word.includes(previous.word + term.word));
  return words.some(
    (word, at) =>
      at > 0 && strength(term, [word]) > SURE && strength(previous, [words[at - 1]]) > SURE,
  );
}

/**
 * @param {Term[]} terms
 * @param {string} text
 */
function phrasesIn(terms, text) {
  const { plain } = cachedWordsOf(text);
  return terms.filter((term) => !term.isUnspaced && isPhrase(term, plain)).length;
}

/**
 * How much of a text the description holds, from 0 to 1.
 * @param {Description} description
 * @param {string} text
 */
function shareOf({ terms, words, stopWords }, text) {
  if (text.length > MAX_TITLE_LENGTH) return 0;
  // A shortcut or a count in brackets is no part of what people call it.
  const { plain } = cachedWordsOf(text.replace(/(?!^)[(（][^()]*[)）]\s*$/, ""));
  let [held, total] = [0, 0];
  for (const [at, word] of plain.entries()) {
    const pairs = [plain.slice(Math.max(at - 1, 0), at + 1), plain.slice(at, at + 2)];
    /** @param {Term} term */
    const fitOf = (term) => {
      const spansPair = pairs.some(
        (pair) => strength(term, pair) >= SURE && pair.every((one) => strength(term, [one]) < SURE),
      );
      const fit = spansPair ? SURE : strength(term, [word]);
      return fit >= SURE ? 1 : fit;
    };
    const rest =
      UNSPACED.test(word) &&
      words
        .toSorted((one, other) => other.length - one.length)
        .reduce((left, part) => left.replaceAll(part, ""), word);
    const fit =
      rest === false
        ? Math.max(Number(words.includes(word)), ...terms.map(fitOf))
        : 1 - rest.length / word.length;
    const isSlight =
      stopWords.has(word) || (isNumber(word) && !terms.some((term) => isNumber(term.word)));
    const weight = isSlight ? 0.08 : 1;
    [held, total] = [held + fit * weight, total + weight];
  }
  return total && held / total;
}

/**
 * @param {Term[]} terms
 * @param {Match} match
 */
function scoreRole(terms, match) {
  const { item, missed } = match;
  const { role } = item;
  const opensList =
    item.isControl && /^(true|menu|listbox)$/.test(elementOf(item.node).ariaHasPopup ?? "");
  let points = 0;
  for (const term of terms.filter(({ use }) => use === "role" || use === "verb")) {
    const isNear = term.nearRoles.includes(role) && (item.isControl || role !== "generic");
    if (term.use === "verb") {
      // To show a password is not to follow "Forgot your password?".
      const isDone = term.roles.includes(role) && (match.isWhole || INPUT_ROLE.test(role));
      if (!isDone) continue;
      missed.delete(term);
      match.score += 1;
    } else if (term.word === "icon" && match.isWhole && !isWordless(item.text) && item.isControl) {
      // It shows words, so it is less likely to be called an icon.
      points = Math.max(points, POINTS.nearRole);
      missed.delete(term);
    } else if (term.roles.includes(role) || (opensList && term.roles.includes("menu"))) {
      points = Math.max(points, POINTS.role - (term.roles[0] === role ? 0 : 0.4));
      missed.delete(term);
      match.reasons.push(`role is ${role}`);
    } else if (isNear) {
      points = Math.max(points, POINTS.nearRole);
      if (match.isWhole || isWordless(nameOfItem(item))) missed.delete(term);
      match.reasons.push(`a ${role} passes for "${term.word}"`);
    } else if (missed.has(term) && INPUT_ROLE.test(term.roles[0])) match.score -= POINTS.wrongInput;
  }
  const select = role === "option" && nearest(item.node, "select");
  const isFoldedAway = select && isDropDown(select) && !points;
  const isOperated =
    item.isControl || (role === "menu" && elementOf(item.node).ariaExpanded === "false");
  if (isOperated && !isFoldedAway) points += POINTS.control - (role === "generic" ? 0.5 : 0);
  match.score += points + (nearest(item.node, "main,[role=main]") ? 0.4 : 0);
}

/**
 * @param {Term[]} terms
 * @param {Item} item
 */
function unaskedWordOf(terms, item) {
  if (!/^(button|link|menuitem|option|generic)$/.test(item.role)) return undefined;
  const first = cachedWordsOf(nameOfItem(item).slice(0, 2000)).plain.slice(0, 2);
  const asked = terms.map(({ word }) => word).join("");
  return CONTRARY_WORDS.find(
    (word) =>
      (UNSPACED.test(word)
        ? first.some((run) => run.includes(word)) && !asked.includes(word)
        : first.includes(word)) && !terms.some((term) => strength(term, [word])),
  );
}

/**
 * Looks around an item for the words that it lacks itself.
 * @param {Description} description
 * @param {Excerpt} page
 * @param {Match} match
 */
export function scoreContext({ terms }, page, match) {
  const { item, index, missed } = match;
  const wanted = () =>
    [...missed.keys()].filter(
      (term) =>
        term.use !== "verb" &&
        (term.use !== "role" || (term.previous && missed.has(term.previous))),
    );
  if (!wanted().length) return;
  const keys = rowOf(item.node)?.keys ?? [];
  const isRowTold = keys.some((key) =>
    terms.some((term) => !term.isCommand && strengthIn(term, key, terms) >= SURE),
  );
  /** @type {string[]} */
  const used = [nameOfItem(item).slice(0, 2000)];
  for (const around of textsAround(page, item, index)) {
    // On the page of an order, a line's Remove does not remove the order, and not every field is the order.
    const isTooWide =
      around.isWide &&
      (!match.ownCount || (!isRowTold && nearest(item.node, "td,[role=cell],[role=gridcell]")));
    const sought = wanted().filter((term) => !isTooWide || term.use !== "name");
    const met = termsIn(around, sought, terms);
    if (!met.size) continue;
    for (const [term, piece] of met) {
      const worth = term.use === "name" ? POINTS.borrowedWord : POINTS.placeWord;
      const points = around.weight * strengthIn(term, piece, terms) * sizeOf(term) * worth;
      match.score += Math.max(0, points - (missed.get(term) ?? 0));
      missed.delete(term);
      if (around.row) match.rowTerms.set(term, around.row);
    }
    const pieces = [...new Set(met.values())];
    const found = [...met.keys()];
    match.score +=
      around.weight * POINTS.phrase * Math.max(...pieces.map((piece) => phrasesIn(found, piece)));
    // Of "Ann" and "Ann Lee", the query for "Ann" means the first.
    if (pieces.some((piece) => isAllOf(terms, piece)))
      match.score +=
        around.weight *
        POINTS.wholeName *
        (found.every((term) => term.use === "name") ? 1.05 : 1.25);
    match.reasons.push(`${around.kind} has "${found.map((term) => term.word).join(" ")}"`);
    match.hasWord = true;
    used.push(...pieces);
    if (!wanted().length) break;
  }
  for (const term of terms) if (isOtherNumber(term, used)) missed.set(term, 0);
}

/**
 * Takes back the terms that a row has only in hidden text. That is too costly to tell for all rows.
 * @param {Match} match
 */
export function dropHiddenTerms(match) {
  for (const [term, row] of match.rowTerms) {
    const has = (/** @type {string} */ text) => strength(term, cachedWordsOf(text).all) >= SURE;
    const isPictured = () => [...row.querySelectorAll("img")].some((image) => has(image.alt));
    if (has(shownTextOf(row)) || isPictured()) continue;
    match.missed.set(term, 0);
    match.score -= POINTS.placeWord;
  }
}

/** @param {Match} match */
export function totalOf({ score, missed }) {
  return score + (missed.size ? -missed.size * POINTS.missed : POINTS.complete);
}

/**
 * The piece in which each term is found.
 * @param {Surrounding} around
 * @param {Term[]} wanted
 * @param {Term[]} terms
 */
function termsIn({ kind, pieces, commands }, wanted, terms) {
  /** @type {Map<Term, string>} */
  const met = new Map();
  for (const term of wanted) {
    const isOwn = term.use === "name";
    if (isOwn && term.isCommand && kind !== "row") continue;
    const holders = pieces.filter(
      (piece) =>
        strengthIn(term, piece, terms) >= SURE &&
        // In "the guest list", a role word is part of a label.
        (term.use !== "role" || isPhrase(term, cachedWordsOf(piece).plain)) &&
        // "Trash Update 55" is not the link "Update 55" in a row that also has a Trash.
        !(
          isOwn &&
          (commands?.has(piece) || (term.isCommand && cachedWordsOf(piece).plain.length < 2))
        ),
    );
    const fitOf = (/** @type {string} */ piece) =>
      phrasesIn(wanted, piece) + Number(isAllOf(terms, piece));
    if (!holders.length) continue;
    const best = holders.reduce((one, other) => (fitOf(other) > fitOf(one) ? other : one));
    met.set(term, best);
  }
  // Ann Smith and Bob Lee do not make an Ann Lee.
  for (const [term, piece] of met) {
    const other = term.previous && met.get(term.previous);
    if (other && other !== piece && !isAllOf(terms, piece) && !isAllOf(terms, other))
      met.delete(term);
  }
  return met;
}

/**
 * @param {Term[]} terms
 * @param {string} text
 */
function isAllOf(terms, text) {
  return (
    shareOf({ terms, words: terms.map(({ word }) => word), stopWords: new Set() }, text) > 0.95
  );
}

/**
 * Whether the word before a number stands before another number in the texts that fit. Customer 5
 * with 37 orders is not Customer 37.
 * @param {Term} term
 * @param {string[]} texts
 */
function isOtherNumber(term, texts) {
  const { previous } = term;
  if (!previous || !isNumber(term.word)) return false;
  const numbers = texts.flatMap((text) =>
    cachedWordsOf(text).plain.filter(
      (word, at, plain) => at > 0 && isNumber(word) && strength(previous, [plain[at - 1]]) > SURE,
    ),
  );
  return numbers.length > 0 && !strength(term, numbers);
}
