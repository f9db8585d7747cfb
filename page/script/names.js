// Accessible names, computed as Chrome does, and hints for what has none.

import { clip, descendants, eachChild, isFrame, perCall, squash } from "./dom.js";
import { generatedName, mayGenerate, seenGeneratedName } from "./generated.js";
import { CONTENT_ROLES, FIELD_ROLES, roleOf } from "./roles.js";
import { isPassword, shownValueOf } from "./states.js";
import { isBoxShown, isLegible } from "./visibility.js";

const HINT_LENGTH = 60;
const ICON_CLASS = /icon|^(fa[a-z]?|bi|mdi|glyphicon|lucide|octicon|ti|ri|ph|pi)-/i;
const CAPTIONS = new Map([
  ["fieldset", "legend"],
  ["table", "caption"],
  ["figure", "figcaption"],
]);
const DEFAULT_LABELS = new Map([
  ["submit", "Submit"],
  ["reset", "Reset"],
  ["image", "Submit"],
]);
const UNNAMING_TAGS = /^(script|style|template|noscript|title|desc)$/;

/** A name takes in no popup or branch that hangs from its element. */
const UNNAMING_ROLES = /^(menu|menubar|tree|treegrid|dialog|alertdialog|tabpanel)$/;

/**
 * @typedef {object} Naming
 * @property {Element} subject
 * @property {Set<Element>} visited No element adds to a name twice.
 * @property {boolean} isReferenced Whether `aria-labelledby` has been followed.
 * @property {boolean} takesHidden
 * @property {boolean} isSeenOnly A heading is read as text, so its hidden words are left out.
 */

/**
 * @param {Element} element
 * @param {string} role
 */
export function nameOf(element, role) {
  /** @type {Naming} */
  const naming = {
    subject: element,
    visited: new Set(),
    isReferenced: false,
    takesHidden: false,
    isSeenOnly: role === "heading",
  };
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
  const labels = naming.isReferenced ? undefined : referencedLabels(element);
  if (labels) {
    const parts = labels.map((label) => {
      const takesHidden = isHiddenLabel(label);
      return namePartOf(label, { ...naming, isReferenced: true, isSeenOnly: false, takesHidden });
    });
    if (squash(parts.join(""))) return parts.join(" ");
  }
  const label = element instanceof HTMLSlotElement ? "" : element.getAttribute("aria-label");
  return (label && squash(label)) || nativeName(element, naming);
}

/**
 * Chrome also follows the American spelling, where the standard one is absent.
 * @param {Element} element
 */
export function referencedLabels(element) {
  const attribute = ["aria-labelledby", "aria-labeledby"].find((name) =>
    element.hasAttribute(name),
  );
  // The property, new in Chrome 135, also has the elements that a script has set.
  return attribute ? (element.ariaLabelledByElements ?? listedIn(element, attribute)) : undefined;
}

/**
 * The elements whose ids an attribute lists.
 * @param {Element} element
 * @param {string} attribute
 */
function listedIn(element, attribute) {
  const ids = element.getAttribute(attribute)?.split(/\s+/);
  return ids?.flatMap(
    (id) => /** @type {Document} */ (element.getRootNode()).getElementById?.(id) ?? [],
  );
}

/**
 * Whether a label is hidden as a whole, so that all that is in it counts.
 * @param {Element} label
 */
function isHiddenLabel(label) {
  const { display, visibility } = getComputedStyle(label);
  const isDrawn = display === "contents" || Element.prototype.checkVisibility.call(label);
  return !isDrawn || visibility !== "visible" || label.ariaHidden === "true";
}

/**
 * @param {Element} element
 * @param {Naming} naming
 * @returns {string}
 */
function nativeName(element, naming) {
  if (element === naming.subject || naming.isReferenced) {
    const labels = labelsOf(element).filter((label) => !naming.visited.has(label));
    const text = labels.map((label) => namePartOf(label, naming));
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
    return roleOf(element) ? (element.getAttribute("alt") ?? "") : "";
  }
  const tag = element instanceof SVGElement ? "title" : CAPTIONS.get(element.localName);
  const caption = tag && element.querySelector(`:scope > ${tag}`);
  if (!caption) return element.getAttribute("xlink:title") ?? "";
  return tag === "title" ? (caption.textContent ?? "") : namePartOf(caption, naming);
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
  // A custom element that is part of a form keeps its labels to itself.
  const isCustom = element.localName.includes("-");
  if (!(isCustom || "labels" in element) || !(element instanceof HTMLElement)) return [];
  const root = Node.prototype.getRootNode.call(element);
  const isMany = isCustom || labelSearchesIn(root).add(element).size > MAX_LABEL_SEARCHES;
  if (isMany && (root instanceof Document || root instanceof ShadowRoot)) {
    return labelsIn(root).get(element) ?? [];
  }
  return "labels" in element && element.labels instanceof NodeList
    ? [...element.labels].filter((label) => label instanceof HTMLLabelElement)
    : [];
}

/**
 * What an element adds to the name of another.
 * @param {Element} element
 * @param {Naming} naming
 * @returns {string}
 */
function namePartOf(element, naming) {
  naming.visited.add(element);
  const value = element === naming.subject ? undefined : embeddedValue(element, naming);
  if (value !== undefined) return ` ${value} `;
  const given = givenName(element, naming);
  if (given) return element.localName === "label" ? given : ` ${given} `;
  const content = contentOf(element, naming);
  const isOrnament = element.localName === "img" && !roleOf(element);
  const title = content.trim() || isOrnament ? "" : element.getAttribute("title");
  return title ? ` ${title} ` : content;
}

/**
 * A field inside a label adds what it holds.
 * @param {Element} element
 * @param {Naming} naming
 * @returns {string | undefined}
 */
function embeddedValue(element, naming) {
  const role = roleOf(element);
  if (!FIELD_ROLES.test(role)) return undefined;
  if (isPassword(element)) return "";
  const isRange = role === "slider" || role === "spinbutton";
  const declared = isRange ? (element.ariaValueText ?? element.ariaValueNow) : undefined;
  const value = declared ?? shownValueOf(element);
  if (value !== undefined) return value || undefined;
  if (role !== "listbox" && !element.querySelector("[role=option]")) {
    return squash(contentOf(element, naming)) || undefined;
  }
  const chosen = element.querySelectorAll("[role=option][aria-selected=true]");
  return [...chosen].map((option) => namePartOf(option, naming)).join(" ");
}

/**
 * @param {Element} element
 * @param {Naming} naming
 * @param {boolean} [isVisible] False if it is hidden, though its children may not be.
 * @returns {string}
 */
function contentOf(element, naming, isVisible = true) {
  let text = "";
  /** @param {Node} child */
  const add = (child) => {
    if (child instanceof Element) text += namePartOfChild(child, naming);
    else if (child instanceof Text && isVisible)
      text += !naming.isSeenOnly || isLegible(element) ? child.data : " ";
  };
  eachChild(element, add);
  for (const owned of listedIn(element, "aria-owns") ?? []) {
    if (owned.role !== "listbox") text += ` ${namePartOfChild(owned, naming)}`;
  }
  // The sheets tell which elements have generated words, but any leaf may have an icon's glyph.
  if (element.firstElementChild && !mayGenerate(element)) return text;
  // What is not rendered has no pseudo-elements.
  if (naming.takesHidden && !element.checkVisibility()) return text;
  const speak = naming.isSeenOnly ? seenGeneratedName : generatedName;
  return speak(element, "::before") + text + speak(element, "::after");
}

/**
 * @param {Element} child
 * @param {Naming} naming
 */
function namePartOfChild(child, naming) {
  if (child === naming.subject || naming.visited.has(child)) return "";
  if (UNNAMING_TAGS.test(child.localName)) return "";
  const style = getComputedStyle(child);
  const { takesHidden, isSeenOnly, isReferenced } = naming;
  if (!takesHidden && (style.display === "none" || child.ariaHidden === "true")) return "";
  if (isSeenOnly && !isBoxShown(child, style)) return "";
  const role = child.role ?? "";
  const isBranch = role === "group" && /^(tree|menu)item/.test(naming.subject.role ?? "");
  if (!isReferenced && (isBranch || UNNAMING_ROLES.test(role))) return "";
  const isVisible = takesHidden || style.visibility === "visible";
  const text = isVisible ? namePartOf(child, naming) : contentOf(child, naming, false);
  const isInline = /^(inline|contents)$/.test(style.display) && child.localName !== "br";
  return isInline ? text : ` ${text} `;
}

/**
 * Whether a name says nothing to a reader, as the glyph of an icon font does not.
 * @param {string} name
 */
export function isWordless(name) {
  return !/[\p{L}\p{N}]/u.test(name);
}

/**
 * The URL of the picture that a style sheet gives an element.
 * @param {Element} element
 */
export function drawnPictureOf(element) {
  const { backgroundImage, content } = getComputedStyle(element);
  return /url\("([^"]*)"/.exec(backgroundImage + content)?.[1];
}

/**
 * What else tells what a control is for, best first.
 * @param {Element} element
 * @param {boolean} [isLeaf] False if its descendants have lines of their own.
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
    const source = part.localName === "use" ? part.getAttribute("href") : part.getAttribute("src");
    const url = source ?? part.getAttribute("xlink:href") ?? drawnPictureOf(part);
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
