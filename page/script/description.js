// Takes a description in plain words apart.

import { setOf } from "./dom.js";
import { isWordless } from "./names.js";
import {
  COMMANDS,
  COMPOUNDS,
  KINDS,
  LANGUAGES,
  RELATED,
  SYNONYMS,
  TRANSLATIONS,
  VERBS,
} from "./vocabulary.js";
import { fold, SIGNS, UNSPACED, WORD } from "./words.js";

/** @import {Language} from "./vocabulary.js" */

/**
 * @typedef {object} Term
 * @property {string} word
 * @property {string[]} synonyms
 * @property {string[]} related
 * @property {boolean} isUnspaced
 * @property {boolean} isCommand
 * @property {boolean} isInflecting Whether another ending leaves it the same word, as in German.
 * @property {"name" | "role" | "verb" | "order" | "owner" | "place"} use What it most likely tells.
 *   An owner, as in "the field for email", may be the element's name or its row. Any term may turn
 *   out to be a word of the name.
 * @property {string[]} roles The roles that a role word or a verb asks for, best first.
 * @property {string[]} nearRoles The roles that pass for those.
 * @property {number} [ordinal] From 0, and -1 for the last.
 * @property {boolean} [isTail] Whether it goes on with an identifier such as `sort_by_key`.
 * @property {Term} [previous] The term just before it, with no word between them.
 */

/**
 * @typedef {object} Description
 * @property {Term[]} terms
 * @property {string[]} words All of them, stop words included.
 * @property {Set<string>} stopWords
 */

/** @typedef {{word: string, isLiteral: boolean, isInIdentifier: boolean, isSign: boolean}} Token */

const MAX_QUERY_WORDS = 40;
/** A word, or signs that stand alone. */
const TOKEN = new RegExp(
  `${WORD.source}|(?<!\\S)${SIGNS.source}(?=[\\ufe0e\\ufe0f]?(?!\\S))`,
  "gv",
);
const COMMAND_WORDS = setOf(COMMANDS);
const CONTROL_KINDS = /^(button|link|checkbox|radio|toggle|slider|dropdown)$/;

/** The most words, or segments of a text without spaces, that the vocabulary takes as one. */
const MAX_JOINED = 4;

/**
 * @param {string} text
 * @returns {Description}
 */
export function parseDescription(text) {
  const tokens = queryTokensOf(text);
  if (!tokens.some(({ isSign }) => isSign)) return parseTokens(tokens);
  // Punctuation is the name in "the ? in Bob's row", and only parts the words in "Save - draft".
  const { place, kinds } = grammarFor(tokens);
  const placeAt = tokens.findIndex(({ word }) => place.has(word));
  const sure = tokens.filter(
    ({ word, isSign }, at) => !isSign || /\p{So}/u.test(word) || kinds.has(tokens[at + 1]?.word),
  );
  const whole = parseTokens(
    tokens.filter((token, at) => sure.includes(token) || placeAt < 0 || at < placeAt),
  );
  const isNamed = whole.terms.some(({ use, word }) => use === "name" && !isWordless(word));
  return isNamed ? parseTokens(sure) : whole;
}

/**
 * @param {Token[]} found
 * @returns {Description}
 */
function parseTokens(found) {
  const grammar = grammarFor(found);
  const tokens = joinKnown(found, grammar.known);
  const isControlKind = (/** @type {string} */ word) =>
    CONTROL_KINDS.test(grammar.kinds.get(word) ?? "");
  const ownerEnd = tokens.findLastIndex((one) => !one.isLiteral && grammar.owner.has(one.word));
  // An owner begins after the command in "Edit Ada's address", and after the place word in "Edit in Ada's row".
  const beforeOwner = tokens.findLastIndex(
    ({ word }, at) => at < ownerEnd - 1 && (grammar.place.has(word) || COMMAND_WORDS.has(word)),
  );
  /** @type {Term[]} */
  const terms = [];
  /** @type {Term["use"]} */
  let clause = "name";
  /** @type {Term | undefined} */
  let previous;
  for (const [at, { word, isLiteral, isInIdentifier }] of tokens.entries()) {
    const use = at > beforeOwner && at < ownerEnd && clause === "name" ? "owner" : clause;
    const before = previous;
    previous = undefined;
    // In "Zoom in" and "Zoom in button", "in" is no place word.
    const isLast = at === tokens.length - 1 && !UNSPACED.test(word);
    if (isInIdentifier && grammar.place.has(word)) continue;
    const endsName = isLast || (at === tokens.length - 2 && isControlKind(tokens[at + 1].word));
    if (!isLiteral && grammar.place.has(word) && !endsName) {
      if (!terms.length) continue;
      const isOwner =
        terms.every((term) => term.use !== "name" && term.use !== "place") &&
        !tokens.slice(at).some((later) => grammar.container.has(later.word));
      clause = isOwner ? "owner" : "place";
      continue;
    }
    const isFiller = [grammar.stop, grammar.pronoun, grammar.owner].some((set) => set.has(word));
    const isContainer = use !== "name" && grammar.container.has(word);
    if (!isLiteral && (isFiller || (isContainer && !isNumbered(word, tokens[at + 1])))) continue;
    // "Select the Anvil row" asks for something in the row.
    const isInstruction = terms.length > 1 && (terms[0].use === "verb" || terms[0].isCommand);
    if (word === "row" && isLast && isInstruction) continue;
    // In "the open dialog", only a dialog that is open can be seen anyway.
    if (word === "open" && use !== "name" && grammar.kinds.get(tokens[at + 1]?.word) === "dialog")
      continue;
    // In "Filter by date dropdown", what looked like a place was part of the name.
    const isLateRole =
      isLast && !isLiteral && isControlKind(word) && terms.every((term) => term.use !== "role");
    previous = { ...newTerm(word, isLateRole ? "name" : use), previous: before };
    previous.isTail = isInIdentifier && tokens[at - 1]?.isInIdentifier && terms.length > 0;
    if (!isLiteral && !isInIdentifier)
      classify(previous, grammar, !terms.length && at < tokens.length - 1);
    terms.push(previous);
  }
  const words = found.map(({ word }) => word);
  if (!terms.length) terms.push(...words.map((word) => newTerm(word, "name")));
  // In "View link for Ada" and "First", these are all that names the element.
  const hasName = terms.some((term) => term.use === "name");
  for (const term of hasName ? [] : terms) {
    const isAlone = terms.every((other) => other.use !== "role");
    if (term.use === "order" && isAlone) term.use = "name";
    if (term.use === "verb" && terms[1]?.previous === term && terms[1].use === "role")
      term.use = "name";
  }
  if (terms.every((term) => /^(place|verb|owner)$/.test(term.use)))
    for (const term of terms) if (term.use !== "owner") term.use = "name";
  return { terms, words, stopWords: new Set([...grammar.stop, ...grammar.place]) };
}

/**
 * @param {Term} term
 * @param {ReturnType<typeof grammarFor>} grammar
 * @param {boolean} isFirst
 */
function classify(term, { kinds, ordinals }, isFirst) {
  const verb = isFirst && VERBS.find(([words]) => words.split(" ").includes(term.word));
  const kind = term.use === "name" && kinds.get(term.word);
  if (verb) [term.use, term.roles] = ["verb", verb[1].split(" ")];
  else if (ordinals.has(term.word)) [term.use, term.ordinal] = ["order", ordinals.get(term.word)];
  else if (kind) {
    const [roles, near = []] = KINDS[kind].split(" | ").map((some) => some.split(" "));
    [term.use, term.roles, term.nearRoles] = ["role", roles, near];
  }
}

/**
 * @param {string} word
 * @param {Term["use"]} use
 * @returns {Term}
 */
function newTerm(word, use) {
  /** @param {string[]} rows */
  const beside = (rows) =>
    rows
      .map((row) => row.split(" "))
      .filter((row) => row.includes(word) || row.includes(word.replace(/s$/, "")))
      .flatMap((row) => row.filter((other) => other !== word))
      .map((other) => other.replaceAll("-", " "));
  return {
    word,
    use,
    synonyms: [...beside(SYNONYMS), ...translationsOf(word)],
    related: beside(RELATED),
    isUnspaced: UNSPACED.test(word),
    isInflecting: use === "name" && !/^(en|)$/.test(pageLanguage()),
    isCommand: COMMAND_WORDS.has(word),
    roles: [],
    nearRoles: [],
  };
}

/** @param {string} word */
function translationsOf(word) {
  const isEnglish = /^(en|)$/.test(pageLanguage());
  const rows = TRANSLATIONS.map((row) => fold(row).split(" "));
  const row = rows.find((words) => words.includes(word)) ?? [];
  return isEnglish && row[0] === word ? [] : row.filter((other) => other !== word);
}

/**
 * Whether a word and its number are a name on this page, as "Item 3" may be.
 * @param {string} word
 * @param {Token | undefined} next
 */
function isNumbered(word, next) {
  if (!/^\d/.test(next?.word ?? "") || !/^\p{L}+$/u.test(word)) return false;
  return new RegExp(`${word}\\s#?\\d`, "iu").test(document.body?.textContent ?? "");
}

function pageLanguage() {
  return document.documentElement?.getAttribute("lang")?.slice(0, 2).toLowerCase() ?? "";
}

/**
 * @param {string} text
 * @returns {Token[]}
 */
function queryTokensOf(text) {
  const segmenter = UNSPACED.test(text) && new Intl.Segmenter("und", { granularity: "word" });
  // Every second piece stood in quotes.
  const pieces = text.replace(/(?<!\p{L})['‘](.+?)['’](?!\p{L})/gu, '"$1"').split(/["“”„「」]/);
  const tokens = pieces.flatMap((piece, index) =>
    [...piece.normalize("NFKC").matchAll(TOKEN)].flatMap(({ 0: run, index: at, input }) => {
      const isSplit = segmenter && UNSPACED.test(run);
      const parts = isSplit ? [...segmenter.segment(run)].map(({ segment }) => segment) : [run];
      // The letter of "Plan A" or "A-100" is no article.
      const isLetter = /^[A-Z]$/.test(run) && (at > 0 || input[at + 1] !== " ");
      const isInIdentifier = input[at - 1] === "_" || input[at + run.length] === "_";
      return parts.map((part) => ({
        word: fold(part),
        isLiteral: index % 2 === 1 || isLetter,
        isInIdentifier,
        isSign: !fold(part).match(WORD),
      }));
    }),
  );
  return tokens.filter(({ word }) => word).slice(0, MAX_QUERY_WORDS);
}

/**
 * Joins the tokens that are one word of the vocabulary, such as "check box".
 * @param {Token[]} tokens
 * @param {Set<string>} known
 */
function joinKnown(tokens, known) {
  const joined = [];
  for (let at = 0; at < tokens.length;) {
    const run = tokens.slice(at, at + MAX_JOINED);
    while (run.length > 1 && (run[0].isLiteral || !known.has(keyOf(run)))) run.pop();
    joined.push({ ...run[0], word: run.map(({ word }) => word).join("") });
    at += run.length;
  }
  return joined.flatMap((token) => {
    // German writes "search field" as one word.
    const [, name, kind] = /^(.{3,}?)((?:eingabe)?feld|knopf|schaltflache)$/.exec(token.word) ?? [];
    const isCompound = kind && known.has(kind) && !known.has(token.word) && !token.isLiteral;
    return isCompound ? [name, kind].map((word) => ({ ...token, word })) : [token];
  });
}

/** @param {Token[]} tokens */
function keyOf(tokens) {
  return tokens.map(({ word }) => word).join(UNSPACED.test(tokens[0].word) ? "" : "-");
}

/**
 * English, and the languages that the page or the query is in. One language's article is another's
 * name, so no others count.
 * @param {Token[]} tokens
 */
function grammarFor(tokens) {
  /** @param {string} words */
  const listOf = (words) => fold(words).split(" ").filter(Boolean);
  const isLatin = tokens.every(({ word }) => !/\P{ASCII}/u.test(word));
  const languages = Object.entries(LANGUAGES)
    .filter(([code, { kinds }]) => {
      if (code === "en" || code === pageLanguage()) return true;
      if (/^(ru|zh|ja|ko|th)$/.test(code)) return !isLatin;
      const telling = listOf(`${kinds.button} ${kinds.field}`);
      return tokens.some(({ word }) => telling.includes(word));
    })
    .map(([, language]) => language);
  const known = new Set(COMPOUNDS.split(" "));
  /** @param {string} words */
  const learnt = (words) =>
    listOf(words).map((word) => (known.add(word), word.replaceAll("-", "")));
  /** @param {(language: Language) => string} pick */
  const all = (pick) => new Set(languages.map(pick).flatMap(learnt));
  /** @type {<T>(words: string, value: T) => [string, T][]} */
  const entries = (words, value) => learnt(words).map((word) => [word, value]);
  return {
    known,
    stop: all(({ stop }) => stop),
    pronoun: all(({ pronoun }) => pronoun ?? ""),
    place: all(({ place }) => place),
    owner: all(({ owner }) => owner ?? ""),
    container: all(({ container }) => container),
    ordinals: new Map(
      languages.flatMap(({ ordinals }) => ordinals.flatMap((words, at) => entries(words, at - 1))),
    ),
    kinds: new Map(
      languages.flatMap(({ kinds }) =>
        Object.entries(kinds).flatMap(([kind, words]) => entries(words, kind)),
      ),
    ),
  };
}
