// Accessible names, computed as Chrome does, and hints for what has none.

import { clip, descendants, eachChild, isFrame, perCall, squash } from "./dom.js";
import { CONTENT_ROLES, roleOf } from "./roles.js";
import { isPassword, shownValueOf } from "./states.js";

const HINT_LENGTH = 60;
const ICON_CLASS = /icon|^(fa[a-z]?|bi|mdi|glyphicon|lucide|octicon|ti|ri|ph|pi)-/i;
const CAPTIONS = new Map([
  ["fieldset", "legend"],
  ["table", "caption"],
  ["figure", "figcaption"],
  ["svg", "title"],
]);
const DEFAULT_LABELS = new Map([
  ["submit", "Submit"],
  ["reset", "Reset"],
  ["image", "Submit"],
]);
const UNSPOKEN = /^(script|style|template|noscript|title|desc)$/;

/** @typedef {{subject: Element, isReferenced: boolean, takesHidden: boolean}} Naming */

/**
 * @param {Element} element
 * @param {string} role
 */
export function nameOf(element, role) {
  const naming = { subject: element, isReferenced: false, takesHidden: false };
  const takesContent =
    element instanceof HTMLLabelElement ||
    (CONTENT_ROLES.has(role) && element.localName !== "input");
  return (
    squash(givenName(element, naming)) ||
    (takesContent && squash(contentOf(element, naming))) ||
    squash(element.getAttribute("title")) ||
    squash(element.getAttribute("placeholder") ?? element.getAttribute("aria-placeholder")) ||
    (element instanceof HTMLInputElement && element.type === "file" ? "Choose File" : "")
  );
}

/**
 * @param {Element} element
 * @param {Naming} naming
 * @returns {string}
 */
function givenName(element, naming) {
  if (!naming.isReferenced && element.hasAttribute("aria-labelledby")) {
    const parts = (element.ariaLabelledByElements ?? []).map((label) => {
      const takesHidden = !label.checkVisibility({ visibilityProperty: true });
      return spoken(label, { subject: naming.subject, isReferenced: true, takesHidden });
    });
    if (squash(parts.join(""))) return parts.join(" ");
  }
  return squash(element.getAttribute("aria-label")) || nativeName(element, naming);
}

/**
 * @param {Element} element
 * @param {Naming} naming
 * @returns {string}
 */
function nativeName(element, naming) {
  if (element === naming.subject && !naming.isReferenced) {
    const inLabel = { ...naming, isReferenced: true };
    const text = labelsOf(element).map((label) => spoken(label, inLabel));
    if (squash(text.join(""))) return text.join(" ");
  }
  if (element instanceof HTMLInputElement) {
    if (!/^(button|submit|reset|image)$/.test(element.type)) return "";
    const given = (element.type === "image" && (element.alt || element.title)) || element.value;
    return given || (DEFAULT_LABELS.get(element.type) ?? "");
  }
  if (element instanceof HTMLOptionElement || element instanceof HTMLOptGroupElement) {
    return element.label;
  }
  if (element.localName === "img" || element.localName === "area") {
    return element.getAttribute("alt") ?? "";
  }
  const caption = CAPTIONS.get(element.localName);
  return (caption && element.querySelector(`:scope > ${caption}`)?.textContent) || "";
}

/** Chrome searches a whole tree for each control's `labels`, so many controls share one search. */
const MAX_LABEL_SEARCHES = 16;

/** @type {(root: Node) => Set<Element>} */
const labelSearchesIn = perCall(() => new Set());

const labelsIn = perCall((/** @type {Document | ShadowRoot} */ root) =>
  Map.groupBy(root.querySelectorAll("label"), (label) => label.control),
);

/**
 * @param {Element} element
 * @returns {HTMLLabelElement[]}
 */
export function labelsOf(element) {
  if (!("labels" in element) || !(element instanceof HTMLElement)) return [];
  const root = Node.prototype.getRootNode.call(element);
  const isMany = labelSearchesIn(root).add(element).size > MAX_LABEL_SEARCHES;
  if (isMany && (root instanceof Document || root instanceof ShadowRoot)) {
    return labelsIn(root).get(element) ?? [];
  }
  return element.labels instanceof NodeList
    ? [...element.labels].filter((label) => label instanceof HTMLLabelElement)
    : [];
}

/**
 * What an element adds to the name of another.
 * @param {Element} element
 * @param {Naming} naming
 * @returns {string}
 */
function spoken(element, naming) {
  const isField = /^(textbox|searchbox|combobox|spinbutton|slider)$/.test(roleOf(element));
  if (isField && element !== naming.subject) {
    const value = isPassword(element) ? "" : shownValueOf(element);
    if (value !== undefined) return ` ${value} `;
  }
  const given = givenName(element, naming);
  if (given) return element.localName === "label" ? given : ` ${given} `;
  const content = contentOf(element, naming);
  return content.trim() ? content : (element.getAttribute("title") ?? content);
}

/**
 * @param {Element} element
 * @param {Naming} naming
 */
function contentOf(element, naming) {
  let text = generated(element, "::before");
  eachChild(element, (child) => {
    if (child instanceof Text) text += child.data;
    if (!(child instanceof Element) || child === naming.subject) return;
    if (UNSPOKEN.test(child.localName)) return;
    const style = getComputedStyle(child);
    const isHidden =
      style.display === "none" || style.visibility !== "visible" || child.ariaHidden === "true";
    if (isHidden && !naming.takesHidden) return;
    const isInline = /^(inline|contents|none)$/.test(style.display) && child.localName !== "br";
    text += isInline ? spoken(child, naming) : ` ${spoken(child, naming)} `;
  });
  return text + generated(element, "::after");
}

/**
 * @param {Element} element
 * @param {string} pseudo
 */
function generated(element, pseudo) {
  const style = getComputedStyle(element, pseudo);
  const content = style.content;
  if (!content.includes('"') || style.display === "none") return "";
  // The text after a slash replaces what is drawn.
  /** @type {string[]} */
  const parts = content.match(/url\("(?:[^"\\]|\\.)*"\)|"(?:[^"\\]|\\.)*"|\//g) ?? [];
  const text = parts
    .slice(parts.indexOf("/") + 1)
    .filter((part) => part.startsWith('"'))
    .map((part) => part.slice(1, -1).replace(/\\a ?/g, " ").replace(/\\(.)/g, "$1"))
    .join("");
  return style.display === "inline" ? text : ` ${text} `;
}

/**
 * Whether a name says nothing to a reader, as the glyph of an icon font does not.
 * @param {string} name
 */
export function isMute(name) {
  return !/[\p{L}\p{N}]/u.test(name);
}

/**
 * What else tells what a control is for, best first.
 * @param {Element} element
 * @param {boolean} [isLeaf] False if what is in it speaks for itself.
 * @returns {[string, string][]}
 */
export function hintsOf(element, isLeaf = true) {
  const inner = isLeaf ? [...descendants(element).take(6)] : [];
  const isDrawn = (/** @type {Element} */ part) =>
    part instanceof SVGElement || part.checkVisibility();
  const parts = [element, ...inner.filter(isDrawn)];
  /** @type {(name: string) => string[]} */
  const all = (name) => parts.flatMap((part) => part.getAttribute(name) || []);
  const classes = all("class").flatMap((names) => names.split(/\s+/));
  const pictures = parts.flatMap((part) => {
    const style = getComputedStyle(part);
    const drawn = /url\("([^"]*)"/.exec(style.backgroundImage + style.content)?.[1];
    const source = part.localName === "use" ? part.getAttribute("href") : part.getAttribute("src");
    const url = source ?? part.getAttribute("xlink:href") ?? drawn;
    return url && !url.startsWith("data:") ? (url.split("?")[0].split(/[/#]/).at(-1) ?? []) : [];
  });
  const named = [...all("data-icon"), ...classes.filter((name) => ICON_CLASS.test(name)).reverse()];
  // Of "icon icon-trash", only the second says anything. A sprite's file name says nothing.
  const telling = named.filter(
    (name) => !named.some((other) => other !== name && other.includes(name)),
  );
  const icons = telling.some((name) => name.includes("-")) ? telling : [...pictures, ...telling];
  const { fill, backgroundColor } = getComputedStyle(element);
  const isShape = element instanceof SVGGeometryElement;
  const isSwatch =
    isLeaf &&
    !element.firstChild &&
    /^(div|span)$/.test(element.localName) &&
    !backgroundColor.endsWith(", 0)");
  const isField = /^(input|textarea|select)$/.test(element.localName);
  /** @type {[string, string | null | undefined][]} */
  const hints = [
    ["title", all("title")[0] ?? all("data-tooltip")[0] ?? all("data-original-title")[0]],
    [isFrame(element) ? "src" : "icon", isField ? "" : [...new Set(icons)].join(" ")],
    ["data-testid", all("data-testid")[0]],
    ["shape", isShape ? `${element.localName} ${fill}` : ""],
    ["href", element.getAttribute("href")],
    ["id", element.getAttribute("id")],
    ["name", element.getAttribute("name")],
    ["class", element.getAttribute("class") || classes.join(" ")],
    ["color", isSwatch ? backgroundColor : ""],
  ];
  return hints.flatMap(([name, text]) =>
    squash(text) ? [[name, clip(squash(text), HINT_LENGTH)]] : [],
  );
}
