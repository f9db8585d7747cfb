// The text that an editor shows, line by line.

import { eachChild, elementOf, isA, lineage } from "./dom.js";
import { isMonospace } from "./stand-ins.js";

/** Editors put these where the caret needs something to stand on. */
const FILLERS = /[\u200b\ufeff]/g;

/**
 * Unlike `innerText`, this gives one line for each paragraph, and leaves out placeholders.
 * @param {Element} root
 */
export function linesIn(root) {
  /** @type {string[]} */
  const lines = [];
  let isOpen = false;
  /** @param {string} text */
  const add = (text) => {
    if (!text) return;
    if (isOpen) lines[lines.length - 1] += text;
    else lines.push(text);
    isOpen = true;
  };
  const endLine = () => {
    if (!isOpen) lines.push("");
    isOpen = false;
  };
  /** @type {(node: Node, collapses: boolean) => void} */
  const visit = (node, collapses) => {
    if (node instanceof Text && collapses) {
      const text = node.data.replace(/[ \t\n]+/g, " ");
      add(isOpen ? text : text.replace(/^ /, ""));
    } else if (node instanceof Text) {
      node.data.split("\n").forEach((text, index) => (index && endLine(), add(text)));
    }
    if (!(node instanceof Element)) return;
    if (node.localName === "br") return endLine();
    const style = getComputedStyle(node);
    if (node !== root && isDecorative(node, style)) return;
    const isBlock = !/^(inline|contents|ruby)/.test(style.display);
    const keepsSpace = style.getPropertyValue("white-space-collapse") !== "collapse";
    if (isBlock) isOpen = false;
    eachChild(node, (child) => visit(child, !keepsSpace));
    if (isBlock) isOpen = false;
  };
  visit(root, true);
  return lines.join("\n").replace(FILLERS, "").replaceAll("\u00a0", " ");
}

/**
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 */
function isDecorative(element, style) {
  if (style.display === "none" || style.visibility !== "visible") return true;
  if (isA(element, "textarea,style,script")) return true;
  const isFixed = element.getAttribute("contenteditable") === "false";
  return isFixed && (element.ariaHidden === "true" || style.pointerEvents === "none");
}

/**
 * Whether a box is an editor's column of line numbers, which would be read apart from the lines.
 * @param {Element} box
 */
export function isGutter(box) {
  if (box.getAttribute("aria-hidden") !== "true" || !box.firstElementChild) return false;
  if (!/^[^\p{L}\d]*\d[^\p{L}]*$/u.test(box.textContent ?? "")) return false;
  // A number may stand in its own line, far inside the editor.
  const holdsInput = (/** @type {Element} */ outer) =>
    (outer === box.parentElement || isMonospace(outer)) &&
    outer.querySelector("[role=textbox],textarea:not([name])");
  return isMonospace(box) && lineage(box).drop(1).take(9).some(holdsInput);
}

/**
 * The texts that are drawn in a box.
 * @param {Element} box
 * @returns {Generator<Text>}
 */
export function* drawnTexts(box) {
  const walker = document.createTreeWalker(box, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode());) {
    const holder = elementOf(node);
    const isDrawn = holder.checkVisibility({ visibilityProperty: true, opacityProperty: true });
    if (node instanceof Text && isDrawn && holder.localName !== "textarea") yield node;
  }
}

/**
 * What an editor with a hidden input shows, less its column of line numbers.
 * @param {Element} box
 */
export function codeIn(box) {
  const code = [...drawnTexts(box)].filter((text) => /[^\d\s\u200b]/.test(text.data));
  const [first, last] = [code[0], code.at(-1)];
  if (!first || !last) return linesIn(box);
  const hasBox = (/** @type {Element} */ outer) => getComputedStyle(outer).display !== "inline";
  return linesIn(lineage(first).find((outer) => outer.contains(last) && hasBox(outer)) ?? box);
}
