// The text that style sheets add before and after an element.

import { countersAt, inStyle } from "./counters.js";
import { isA, perCall, rulesOf, shadowOf } from "./dom.js";

/** @typedef {"::before" | "::after" | "::marker"} Pseudo */

const CONTENT_TOKEN = /[\w-]+\((?:"(?:[^"\\]|\\.)*"|[^()"]|\([^()]*\))*\)|"(?:[^"\\]|\\.)*"|\//g;
const PSEUDO_ELEMENT = /(\w)?::(?:before|after)\b/g;

/** The glyphs of icon fonts. */
const PRIVATE_USE = /\p{Co}/gu;

/** Bullets, arrows, quotes and separators are ornament. */
const TELLING = /[\p{L}\p{N}\p{Sc}\p{Emoji_Presentation}+−*%#@()[\]✓✔✗✘★☆-]/u;

/**
 * What a person reads there. It is a space for an ornament, and nothing where no text is drawn.
 * @param {Element} element
 * @param {Pseudo} pseudo
 */
export function generatedText(element, pseudo) {
  const style = drawnStyle(element, pseudo);
  return style ? tellingText(element, pseudo, style) : "";
}

/**
 * What it adds to a name that leaves hidden words out. As a picture does, it goes by its
 * alternative text, if it has one.
 * @param {Element} element
 * @param {Pseudo} pseudo
 */
export function seenGeneratedName(element, pseudo) {
  const style = drawnStyle(element, pseudo);
  if (!style) return "";
  const alternative = textOf(tokensOf(style.content).alternative ?? [], element, pseudo);
  return alternative.trim() ? ` ${alternative} ` : tellingText(element, pseudo, style);
}

/**
 * @param {Element} element
 * @param {Pseudo} pseudo
 * @param {CSSStyleDeclaration} style
 */
function tellingText(element, pseudo, style) {
  const text = textOf(tokensOf(style.content).drawn, element, pseudo).replace(PRIVATE_USE, "");
  if (!TELLING.test(text)) return text && " ";
  // A margin often stands for the space between a label and its value.
  const inner = pseudo === "::after" ? style.marginInlineStart : style.marginInlineEnd;
  const gap = style.display !== "inline" || parseFloat(inner) > 0 ? " " : "";
  return gap + text + gap;
}

/**
 * `generatedText` for the walk, where counters cost too much: text with a counter gives "", and an
 * ornament or no text gives undefined.
 * @param {Element} element
 * @param {Pseudo} pseudo
 */
export function uncountedText(element, pseudo) {
  const style = drawnStyle(element, pseudo);
  if (!style) return undefined;
  if (style.content.includes("counter")) return "";
  const text = tellingText(element, pseudo, style);
  return text.trim() ? text : undefined;
}

/**
 * What it adds to an accessible name. The text after a slash replaces what is drawn.
 * @param {Element} element
 * @param {Pseudo} pseudo
 */
export function generatedName(element, pseudo) {
  const style = getComputedStyle(element, pseudo);
  if (!/"|counter/.test(style.content)) return "";
  if (style.display === "none" || style.visibility !== "visible") return "";
  const { drawn, alternative } = tokensOf(style.content);
  const text = textOf(alternative ?? drawn, element, pseudo);
  return style.display === "inline" && !(alternative && text) ? text : ` ${text} `;
}

/**
 * @param {Element} element
 * @param {Pseudo} pseudo
 */
function drawnStyle(element, pseudo) {
  const style = getComputedStyle(element, pseudo);
  if (!/"[^"]|counter/.test(style.content)) return undefined;
  const isUnseen =
    style.display === "none" ||
    style.visibility !== "visible" ||
    style.opacity === "0" ||
    parseFloat(style.fontSize) < 2 ||
    parseFloat(style.textIndent) < -999 ||
    /^rgba\(.*, 0\)$/.test(style.color) ||
    style.transform.startsWith("matrix(0, 0,") ||
    (style.overflow !== "visible" &&
      Math.min(parseFloat(style.width), parseFloat(style.height)) < 2);
  // In an editor it is a placeholder, and no part of the text.
  const isEditable = element instanceof HTMLElement && element.isContentEditable;
  return isUnseen || isEditable ? undefined : style;
}

/** @param {string} content */
function tokensOf(content) {
  /** @type {string[]} */
  const tokens = content.match(CONTENT_TOKEN) ?? [];
  const slash = tokens.indexOf("/");
  if (slash < 0) return { drawn: tokens, alternative: undefined };
  return { drawn: tokens.slice(0, slash), alternative: tokens.slice(slash + 1) };
}

/**
 * @param {string[]} tokens
 * @param {Element} element
 * @param {Pseudo} pseudo
 */
function textOf(tokens, element, pseudo) {
  const texts = tokens.map((token) => {
    if (token.startsWith('"')) return stringIn(token);
    const [, name, joiner, type = "decimal"] =
      /^counters?\(([^,)]+)(?:, ("(?:[^"\\]|\\.)*"))?(?:, ([^)]+))?\)$/.exec(token) ?? [];
    if (!name) return "";
    const values = countersAt(element, pseudo, name).map((value) => inStyle(value, type));
    return joiner ? values.join(stringIn(joiner)) : (values.at(-1) ?? "");
  });
  return texts.join("");
}

/** @param {string} token */
function stringIn(token) {
  // Only control characters are written by their number.
  return token.slice(1, -1).replace(/\\(?:[0-9a-f]{1,2} ?|(.))/g, (_, kept) => kept ?? " ");
}

/**
 * Asking for the style of a pseudo-element costs as much as all else that a walk does with an
 * element, so the sheets say whose to ask for.
 * @param {Element} element
 */
export function mayGenerate(element) {
  const selector = generatingIn(Node.prototype.getRootNode.call(element));
  if (selector === undefined || shadowOf(element)) return true;
  return selector !== "" && isA(element, selector);
}

/**
 * The document's elements that may have generated text of a sort, if that is known.
 * @param {(content: string) => boolean} isWanted It gets the value of a rule's `content`.
 */
export function generatorsOf(isWanted) {
  return selectorsOf(document, ({ content }) => isWanted(content))?.flatMap((selector) => {
    try {
      // Chrome has its shortcuts only for a selector that stands alone.
      return [...document.querySelectorAll(selector)];
    } catch {
      return [...document.querySelectorAll(forgiving(selector))];
    }
  });
}

/** @param {string} selector A sheet may have one that no query takes. */
const forgiving = (selector) => `:is(${selector})`;

const generatingIn = perCall((/** @type {Node} */ root) =>
  selectorsOf(root, () => true)
    ?.map(forgiving)
    .join(),
);

/** @typedef {{selector: string, content: string}} Generating */

/**
 * The selectors for what may have generated text, or undefined if a sheet is unreadable.
 * @param {Node} root
 * @param {(rule: Generating) => boolean} isWanted
 */
function selectorsOf(root, isWanted) {
  if (!(root instanceof Document || root instanceof ShadowRoot)) return [];
  const found = [...root.styleSheets, ...root.adoptedStyleSheets].map(generatingOf);
  if (found.includes(undefined)) return undefined;
  const wanted = found.flatMap((rules) => rules ?? []).filter(isWanted);
  return [...new Set(wanted.map(({ selector }) => selector))];
}

/** @type {WeakMap<CSSStyleSheet, {count: number, selectors: Generating[] | undefined}>} */
const readSheets = new WeakMap();

/**
 * @param {CSSStyleSheet} sheet
 * @returns {Generating[] | undefined}
 */
function generatingOf(sheet) {
  const rules = rulesOf(sheet);
  if (!rules) return undefined;
  const known = readSheets.get(sheet);
  if (known?.count === rules.length) return known.selectors;
  /** @type {Generating[]} */
  const found = [];
  const selectors = collectGenerating(rules, "", found) ? found : undefined;
  const isLoading = [...rules].some((rule) => rule instanceof CSSImportRule && !rule.styleSheet);
  if (!isLoading) readSheets.set(sheet, { count: rules.length, selectors });
  return selectors;
}

/**
 * Returns false if some rules are closed.
 * @param {CSSRuleList} rules
 * @param {string} outer The selector that they are nested in.
 * @param {Generating[]} found
 * @returns {boolean}
 */
function collectGenerating(rules, outer, found) {
  for (let index = 0, count = rules.length; index < count; index++) {
    const rule = rules[index];
    if (rule instanceof CSSImportRule) {
      const imported = rule.styleSheet ? generatingOf(rule.styleSheet) : [];
      if (!imported) return false;
      found.push(...imported);
      continue;
    }
    const own = () => (rule instanceof CSSStyleRule ? hostsOf(rule.selectorText, outer) : outer);
    const content = Reflect.get(rule, "style")?.content;
    if (content && mayTell(content) && own()) found.push({ selector: own(), content });
    const inner = Reflect.get(rule, "cssRules");
    if (inner?.length && !collectGenerating(inner, own(), found)) return false;
  }
  return true;
}

/** @param {string} content */
function mayTell(content) {
  if (/^(none|normal|url\(.*)$/.test(content)) return false;
  return /[^\s"]/.test(content.replace(PRIVATE_USE, ""));
}

/**
 * Matches at least the elements to whose pseudo-elements a selector applies.
 * @param {string} selector
 * @param {string} outer
 */
function hostsOf(selector, outer) {
  return selector
    .replace(PSEUDO_ELEMENT, (_, last) => last ?? ":is(*)")
    .replace(/"(?:[^"\\]|\\.)*"|\\.|&|:scope\b/g, (token) =>
      token === "&" || token === ":scope" ? `:is(${(token === "&" && outer) || "*"})` : token,
    );
}
