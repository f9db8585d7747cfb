// What the way in which text is set adds to its meaning.

import { elementOf, parentOf, perCall, squash } from "./dom.js";

const LEVEL_SIGNS = "0123456789+-−=()";
const RAISED_SIGNS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾";
const LOWERED_SIGNS = "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎";
const SHIFTED_RUN = new RegExp(`(\\d?)([${RAISED_SIGNS}]+|[${LOWERED_SIGNS}]+)`, "g");

/** A gap of more than this many ems parts two words. */
const WORD_GAP = 0.3;

/** How much of a line's box lies below its baseline. */
const DESCENT = 0.2;

/**
 * A text as it reads right after another, with no white space between them: raised as in 10⁶,
 * lowered, or set apart by a margin.
 * @param {Text} before
 * @param {Text} node
 */
export function textAfter(before, node) {
  const data = node.data;
  if (!mayReadApart(before, node)) return data;
  const [last, own] = [lineBoxesOf(before).at(-1), lineBoxesOf(node)[0]];
  if (!last || !own || own.top >= last.bottom || own.bottom <= last.top) return data;
  const rise = last.bottom - last.height * DESCENT - (own.bottom - own.height * DESCENT);
  if (own.height <= last.height && Math.abs(rise) > own.height * 0.15) {
    const shifted = inSigns(data, rise > 0 ? RAISED_SIGNS : LOWERED_SIGNS);
    if (shifted) return shifted;
    // "1st" is no power.
    const isPower = /\d$/.test(before.data) && /^(\d|\p{L}(?!\p{L}))/u.test(data);
    if (isPower && rise > 0) return `^${data}`;
  }
  const gap = Math.max(own.left - last.right, last.left - own.right);
  const em = parseFloat(getComputedStyle(elementOf(node)).fontSize);
  return gap > em * WORD_GAP ? ` ${data}` : data;
}

/**
 * Whether two texts would make one word or number, unless their styles part them.
 * @param {Text} before
 * @param {Text} node
 */
export function mayReadApart(before, node) {
  if (!/^[\p{L}\p{N}+−-]/u.test(node.data) || before.nextSibling === node) return false;
  return /[\p{L}\p{N})%]$/u.test(before.data.slice(-2));
}

/**
 * @param {string} text
 * @param {string} signs
 */
function inSigns(text, signs) {
  if (!/^[\d+−=()-]+\s*$/.test(text)) return undefined;
  return text.replace(/\S/g, (sign) => signs[LEVEL_SIGNS.indexOf(sign)]);
}

/** Every live range slows each change to the page, so there is one. */
const measuring = new Range();

/** @param {Text} node */
function lineBoxesOf(node) {
  measuring.selectNodeContents(node);
  const boxes = [...measuring.getClientRects()];
  measuring.selectNodeContents(document);
  return boxes;
}

/**
 * A text with no trace of how it is typed, for matching: m² is m2, and 10⁶ is 10^6 but not 106.
 * @param {string} text
 */
export function asTyped(text) {
  if (!/[^ -~]/.test(text)) return text;
  return squash(text)
    .normalize()
    .replace(/[‐‑−]/g, "-")
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(SHIFTED_RUN, (_, digit, run) => {
      const mark = digit && (RAISED_SIGNS.includes(run[0]) ? "^" : "_");
      return digit + mark + run.normalize("NFKC").replaceAll("−", "-");
    });
}

/**
 * A line is drawn through all that is in an element, but for what floats or is a box of its own.
 * @type {(element: Element) => boolean}
 */
export const isStruck = perCall((element) => {
  const style = getComputedStyle(element);
  if (element.localName === "del" || style.textDecorationLine.includes("line-through")) return true;
  const parent = parentOf(element);
  if (!parent || !isStruck(parent)) return false;
  return !style.display.startsWith("inline-") && !/absolute|fixed/.test(style.position);
});

/** Whether the spaces and the line ends of an element's text are drawn as they are written. */
export const keepsSpace = perCall((/** @type {Element} */ element) =>
  /^(preserve|break-spaces)$/.test(
    getComputedStyle(element).getPropertyValue("white-space-collapse"),
  ),
);
