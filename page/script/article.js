// What a person can read, as plain HTML that the host turns into Markdown.

import { elementOf, isA, isFrame, OWN_ELEMENTS } from "./dom.js";
import { eachDrawnChild } from "./drawn.js";
import { itemOf } from "./items.js";
import { ownPart } from "./partial.js";
import { idOf, resolve } from "./registry.js";
import { checkedOf, shownValueOf } from "./states.js";
import { conceals, currentView, isConcealed, isLegible } from "./visibility.js";

/** The converter recurses, so deeper elements give only their text. */
const MAX_DEPTH = 40;
const MAX_LENGTH = 4_000_000;

const KEPT_TAGS = new Set(
  "h1 h2 h3 h4 h5 h6 p ul ol li table thead tbody tr th td pre code blockquote strong b em i hr br".split(
    " ",
  ),
);

/** @param {string} text */
function escapeHtml(text) {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/**
 * `parts` alternates HTML with the ids of the frames that stand between.
 * @param {{scope?: number}} wanted
 */
export function article({ scope }) {
  const root = scope ? elementOf(resolve(scope)) : document.documentElement;
  const view = currentView();
  /** @type {(string | number)[]} */
  const parts = [];
  let [html, length] = ["", 0];

  /**
   * @param {Element} element
   * @param {number} depth
   */
  const write = (element, depth) => {
    const style = getComputedStyle(element);
    const isBlock = !/^(inline|contents)/.test(style.display);
    if (style.display === "none" || style.opacity === "0" || length > MAX_LENGTH) return;
    if (style.display !== "contents" && element.localName !== "br" && !element.checkVisibility())
      return;
    if (
      style.display !== "inline" &&
      style.display !== "contents" &&
      conceals(element, style, element.getBoundingClientRect(), view)
    )
      return;
    if (isA(element, OWN_ELEMENTS)) return;
    const isVisible = style.visibility === "visible";
    if (isFrame(element)) {
      if (isVisible) parts.push(html.toWellFormed(), idOf(itemOf(element)));
      return void (html = isVisible ? "" : html);
    }
    const own = leafHtml(element);
    if (own !== undefined) return void (html += isVisible ? own : "");
    const [open, close] = depth < MAX_DEPTH ? tagsFor(element, isBlock) : [" ", " "];
    html += open;
    /** @type {boolean | undefined} */
    let isReadable;
    eachDrawnChild(element, style, style.display, (child) => {
      if (child instanceof Element) write(child, depth + Number(/^<(?!div)/.test(open)));
      else if (
        child instanceof Text &&
        (!child.data.trim() || (isReadable ??= isVisible && isLegible(element)))
      ) {
        html += escapeHtml(child.data);
        length += child.data.length;
      }
    });
    html += close;
    const part = isBlock && ownPart(element);
    if (part) html += `<p>(Partial: ${part}. Scroll for the rest.)</p>`;
  };
  if (root && !isConcealed(root)) write(root, 0);
  parts.push(html.toWellFormed());
  return {
    parts,
    isCut: length > MAX_LENGTH,
    url: location.href,
    title: document.title.toWellFormed(),
  };
}

/**
 * @param {Element} element
 * @returns {string | undefined}
 */
function leafHtml(element) {
  if (element instanceof HTMLImageElement) {
    const source = element.src.startsWith("http") ? element.src : "";
    return element.alt ? `<img alt="${escapeHtml(element.alt)}" src="${escapeHtml(source)}">` : "";
  }
  if (!/^(input|textarea|select)$/.test(element.localName)) return undefined;
  const checked = checkedOf(element);
  const shown = checked
    ? checked === "true"
      ? "checked"
      : "unchecked"
    : (shownValueOf(element) ?? element.getAttribute("value"));
  return shown ? ` (${escapeHtml(shown)}) ` : " ";
}

/**
 * Blocks with no meaning become breaks, so that they add no depth.
 * @param {Element} element
 * @param {boolean} isBlock
 */
function tagsFor(element, isBlock) {
  const tag = element.localName;
  if (element instanceof HTMLAnchorElement && /^(https?|mailto):/.test(element.href) && !isBlock) {
    return [`<a href="${escapeHtml(element.href)}">`, "</a>"];
  }
  if (KEPT_TAGS.has(tag)) return [`<${tag}>`, tag === "br" || tag === "hr" ? "" : `</${tag}>`];
  if (element instanceof HTMLAnchorElement && /^https?:/.test(element.href)) {
    return [`<div></div><a href="${escapeHtml(element.href)}">`, "</a><div></div>"];
  }
  if (tag === "button") return [" ", " "];
  return isBlock ? ["<div></div>", "<div></div>"] : ["", ""];
}
