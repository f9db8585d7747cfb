// How `find` compares the words of a query with those of a page.

/**
 * @typedef {object} Term
 * @property {string} word
 * @property {string[]} synonyms
 * @property {string[]} roles The roles that it asks for, if it is a word such as "button".
 * @property {boolean} isContext Whether it says where the element is, rather than what it is.
 */

/** @param {string} text */
export function fold(text) {
  if (!/\P{ASCII}/u.test(text)) return text.toLowerCase();
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

/** @param {string} text */
export function wordsOf(text) {
  /** @type {(text: string) => string[]} */
  const split = (text) => fold(text).match(/[\p{L}\p{N}]+|[×✕✖+<>‹›«»←→☰⋮…?]/gu) ?? [];
  const plain = split(text);
  const parted = text.replace(/(\p{Ll})(\p{Lu})|(\p{L})(\d)/gu, "$1$3 $2$4");
  return { plain, all: parted === text ? plain : [...plain, ...split(parted)] };
}

/** @param {string} word */
export function stem(word) {
  return word.length > 3 ? word.replace(/(ing|ed|es|s|e)$/, "") : word;
}

/**
 * How well a term is met by some words, from 0 to 1.
 * @param {Term} term
 * @param {string[]} words
 */
export function strength({ word, synonyms }, words) {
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
