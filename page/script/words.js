// How `find` compares the words of a query with those of a page.

/** @import {Term} from "./description.js" */

/** From this strength on, a text has a term. Below it, the text has only something like it. */
export const SURE = 0.7;

const UNSPACED_LETTERS = String.raw`\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmr}\p{sc=Mymr}`;
const LETTERS = String.raw`[\p{L}\p{N}\p{M}]`;

/** A letter of a script that is written without spaces. */
export const UNSPACED = new RegExp(`[[${UNSPACED_LETTERS}]&&${LETTERS}]`, "v");

/** A word, a run of letters that has no spaces, or a sign that buttons show. */
export const WORD = new RegExp(
  `${UNSPACED.source}+|[${LETTERS}--[${UNSPACED_LETTERS}]]+|[×✕✖+<>‹›«»←→☰⋮]`,
  "gv",
);

/** All that a button may show in place of a word. */
export const SIGNS = /[\p{S}\p{P}]+/gu;

/**
 * Drops case, accents and vowel points. The marks of kana and of Indic scripts tell words apart.
 * @param {string} text
 */
export function fold(text) {
  if (!/\P{ASCII}/u.test(text)) return text.toLowerCase();
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]|[\u0591-\u05bd]|[\u064b-\u065f]|[\xad\u200b]|[\ufe0e\ufe0f]/g, "")
    .normalize()
    .toLowerCase()
    .replaceAll("ß", "ss");
}

/**
 * The folded words, or else the signs. `all` also has the parts of words in camel case, and the signs.
 * @param {string} text
 */
export function wordsOf(text) {
  const [folded, word] = [fold(text), /\P{ASCII}/u.test(text) ? WORD : /[a-z\d]+|[+<>]/g];
  const [words, signs] = [folded.match(word) ?? [], folded.match(SIGNS) ?? []];
  const parted = text.replace(/(\p{Ll})(\p{Lu})|(\p{L})(\d)/gu, "$1$3 $2$4");
  const parts = parted === text ? [] : (fold(parted).match(word) ?? []);
  return { plain: words.length ? words : signs, all: [...words, ...parts, ...signs] };
}

/** @param {string} word */
export function stem(word) {
  return word.length > 3 ? word.replace(/(?<=...)(ing|ed|ies|es|s|e|y)$/, "") : word;
}

/** @param {string} word */
export function isNumber(word) {
  return /^\d+$/.test(word);
}

/**
 * How well a term is met by some words, from 0 to 1.
 * @param {Term} term
 * @param {string[]} words
 */
export function strength({ word, synonyms, related, isUnspaced, isInflecting }, words) {
  if (words.includes(word)) return 1;
  if (isNumber(word)) {
    const value = word.replace(/^0+/, "");
    return words.some((other) => other.replace(/^0+/, "") === value) ? 0.9 : 0;
  }
  const joined = ` ${words.join(" ")} `;
  /** @param {string} other */
  const has = (other) => joined.includes(UNSPACED.test(other) ? other : ` ${other} `);
  if (isUnspaced && has(word)) return 0.9;
  if (words.some((other, at) => isOtherForm(word, other) || other + words[at + 1] === word))
    return 0.9;
  if (synonyms.some(has)) return SURE;
  if (words.some((other) => isInflected(word, other))) return isInflecting ? 0.8 : 0.6;
  if (related.some(has)) return 0.55;
  return word.length >= 3 && joined.includes(` ${word}`) ? 0.5 : 0;
}

/**
 * Whether one is the plural of the other, or in Korean the other with a particle.
 * @param {string} one
 * @param {string} other
 */
function isOtherForm(one, other) {
  if (one[0] !== other[0]) return false;
  const [short, long] = one.length < other.length ? [one, other] : [other, one];
  if (long === short.replace(/y$/, "ies") && long !== short) return true;
  const ending = long.startsWith(short) ? long.slice(short.length) : "";
  return short.length > 2 && /^e?s$/.test(ending)
    ? short !== "new"
    : /^([을를이가은는의에]|에서|하기)$/.test(ending);
}

/**
 * Whether two words differ only in their endings.
 * @param {string} one
 * @param {string} other
 */
function isInflected(one, other) {
  if (one[0] !== other[0] || /\d/.test(one)) return false;
  const shared = Math.max(4, one.length - 2, other.length - 2);
  return (
    stem(one) === stem(other) || (one.length >= shared && other.startsWith(one.slice(0, shared)))
  );
}
