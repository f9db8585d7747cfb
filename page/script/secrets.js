// The page's part in typing named secrets, and in keeping them out of pictures.

import { shadowRoots } from "./changes.js";
import { elementOf, focusedElement, nextFrame, Refusal } from "./dom.js";
import { armKeyGuard, guardedNode, isFocusGuarded, takeGuard } from "./guard.js";
import { resolve } from "./registry.js";
import { isReadOnly, rawValueOf, typedSecrets } from "./states.js";

/** A longer text is always put in at once. */
const MAX_SECRET_KEYS = 120;

/** Covers that the host forgets to remove go by themselves. */
const COVER_MS = 60_000;

const COVER_NAME = "tabwire-secret";
const TEXT_SECURITY = "-webkit-text-security";

export function ownOrigin() {
  return self.origin;
}

/**
 * Readies a field for text at its caret.
 * @param {{id: number}} target
 */
export function beginAppending({ id }) {
  const focused = focusedElement();
  resolve(id, true);
  if (!focused?.matches(":read-write") || isReadOnly(focused))
    throw new Refusal("wrong_element", "what has the focus takes no text");
  armKeyGuard(focused);
}

/**
 * The page gets Chrome's own input events, and key events that are made here. The text goes in at
 * once where it can, so that no log or request holds its beginnings.
 * @param {{text: string, values: string[], isSlow: boolean, staysCovered: boolean}} wanted
 */
export async function typeSecret({ text, values, isSlow, staysCovered }) {
  const first = guardedNode();
  const isBox =
    first instanceof HTMLInputElement && first.maxLength > 0 && first.maxLength < text.length;
  const keys = (isSlow || isBox) && text.length <= MAX_SECRET_KEYS ? [...text] : [text];
  for (const [index, key] of keys.entries()) {
    // A page may need a moment to move on to the next box.
    if (index) await (isSlow ? nextFrame() : new Promise((resume) => setTimeout(resume)));
    if (!isFocusGuarded()) return;
    const field = elementOf(/** @type {Node} */ (guardedNode()));
    typedSecrets.set(field, values);
    secretHolders.add(field);
    if (staysCovered) coverField(field);
    const isKey = keys.length > 1 && key >= " ";
    const name = isKey ? key : "Unidentified";
    const common = { bubbles: true, cancelable: true, composed: true };
    /** @type {(type: string, keyCode: number) => boolean} */
    const tell = (type, keyCode) =>
      field.dispatchEvent(
        new KeyboardEvent(type, { ...common, key: name, keyCode, which: keyCode }),
      );
    const keyCode = /^[a-z\d ]$/i.test(key) ? key.toUpperCase().charCodeAt(0) : 0;
    const isHeard = tell("keydown", keyCode);
    const isTaken = isKey && !(isHeard && tell("keypress", key.charCodeAt(0)));
    const input = new InputEvent("beforeinput", { ...common, inputType: "insertText", data: key });
    if (!isTaken && field.dispatchEvent(input) && isFocusGuarded())
      document.execCommand("insertText", false, key);
    tell("keyup", keyCode);
  }
}

/** Whether all that was appended went to the field, and it kept some. */
export function endAppending() {
  const field = guardedNode();
  if (takeGuard() === "missed" || !field) return false;
  return !field.isConnected || Boolean(rawValueOf(elementOf(field)));
}

/**
 * The fields that secrets went into, which may hold one in pieces.
 * @type {Set<Element>}
 */
const secretHolders = new Set();

/** @type {(Element | Text)[]} */
let coverables = [];

/** @type {(() => void)[]} */
let uncoverings = [];

/** What the document shows as text, for the host to look for secrets in. */
export function coverable() {
  coverables = [];
  for (const root of [document, ...shadowRoots()]) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode());) {
      const isCode = /^(script|style)$/.test(node.parentElement?.localName ?? "");
      if (node instanceof Text && !isCode && node.data.trim()) coverables.push(node);
    }
    for (const field of root.querySelectorAll("input,textarea,select")) coverables.push(field);
  }
  return coverables.map((node) =>
    (node instanceof Text ? node.data : (rawValueOf(node) ?? "")).toWellFormed(),
  );
}

/** @param {{indexes: number[]}} wanted Into what `coverable` returned. */
export async function cover({ indexes }) {
  const nodes = new Set(indexes.map((index) => coverables[index]));
  coverables = [];
  for (const field of secretHolders) {
    if (field.isConnected && typedSecrets.has(field)) nodes.add(field);
    else secretHolders.delete(field);
  }
  if (!nodes.size) return;
  uncover();
  const texts = [...nodes].filter((node) => node instanceof Text);
  const fields = [...nodes].filter((node) => node instanceof Element);
  const timer = setTimeout(uncover, COVER_MS);
  uncoverings = [...fields.map(coverField), coverTexts(texts), () => clearTimeout(timer)];
  await nextFrame();
}

export function uncover() {
  for (const undo of uncoverings.splice(0)) undo();
}

/** @param {Element} field */
function coverField(field) {
  if (!(field instanceof HTMLElement)) return () => {};
  const { style } = field;
  const hadStyle = field.hasAttribute("style");
  const before = [style.getPropertyValue(TEXT_SECURITY), style.getPropertyPriority(TEXT_SECURITY)];
  style.setProperty(TEXT_SECURITY, "disc", "important");
  return () => {
    style.setProperty(TEXT_SECURITY, before[0], before[1]);
    if (!hadStyle && !field.getAttribute("style")) field.removeAttribute("style");
  };
}

/**
 * A highlight paints over a text without changing the page's tree or layout.
 * @param {Text[]} texts
 */
function coverTexts(texts) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(
    `::highlight(${COVER_NAME}){color:transparent!important;background-color:#777!important;text-shadow:none!important}`,
  );
  const roots = new Set(texts.map((text) => /** @type {ShadowRoot} */ (text.getRootNode())));
  for (const root of roots) root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
  const highlight = new Highlight();
  for (const text of texts) {
    const range = new Range();
    range.selectNodeContents(text);
    highlight.add(range);
  }
  CSS.highlights.set(COVER_NAME, highlight);
  return () => {
    CSS.highlights.delete(COVER_NAME);
    for (const root of roots)
      root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet);
  };
}
