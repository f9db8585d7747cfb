// What tells a node from others, for a structured snapshot.

import { boundsOf, rectOf } from "./boxes.js";
import { clip, elementAt, holds, shadowOf } from "./dom.js";
import { peek, shownMeaning } from "./registry.js";
import { controlOf } from "./states.js";

const MAX_ATTRIBUTES = 32;
const MAX_ATTRIBUTE_LENGTH = 500;

/** A field's value may be a password, and is among its line's notes if it is not. */
const OMITTED_ATTRIBUTES = /^(value|style|on.*)$/;

/**
 * One for each id, or null if its node has gone.
 * @param {Args.Identities} wanted
 */
export function identities({ ids }) {
  /** @type {Map<Element, string>} */
  const steps = new Map();
  return ids.map((id) => {
    const [node, meaning] = [peek(id), shownMeaning(id)];
    return node?.isConnected && meaning ? identityOf(node, meaning, steps) : null;
  });
}

/**
 * @param {Node} node
 * @param {import("./registry.js").Meaning} meaning
 * @param {Map<Element, string>} steps
 */
export function identityOf(node, meaning, steps) {
  const box = rectOf(boundsOf(node));
  if (!(node instanceof Element) || meaning.role === "text") return { box };
  const { isControl, row, heading, dialog } = meaning;
  return {
    box,
    tag: clip(node.localName, 60),
    attributes: attributesOf(node),
    xpath: xpathOf(node, steps),
    inShadowRoot: node.getRootNode() !== document || undefined,
    hasShadowRoot: Boolean(shadowOf(node)) || undefined,
    onTop: isControl && isOnTop(node, box),
    rowKeys: isControl ? row?.keys.slice(0, 6) : undefined,
    inCollection: (isControl && row?.isCollection) || undefined,
    heading: heading.toWellFormed() || undefined,
    dialog: dialog || undefined,
  };
}

/** @param {Element} element */
function attributesOf(element) {
  // A label that stands for a hidden input is known by that input's attributes too.
  const all = [...new Set([...controlOf(element).attributes, ...element.attributes])];
  const told = all.filter(
    ({ name, value }) => !OMITTED_ATTRIBUTES.test(name) && value.length <= MAX_ATTRIBUTE_LENGTH,
  );
  return Object.fromEntries(
    told.slice(0, MAX_ATTRIBUTES).map(({ name, value }) => [clip(name, 60), value.toWellFormed()]),
  );
}

/**
 * @param {Element} element
 * @param {Op.Rect} box
 */
function isOnTop(element, box) {
  // The middle of a link that wraps may lie between its pieces.
  const pieces = element.getClientRects();
  const { x, y, width, height } = pieces.length > 1 ? pieces[0] : box;
  const [across, down] = [x + width / 2, y + height / 2];
  const isInView = across >= 0 && down >= 0 && across < innerWidth && down < innerHeight;
  const hit = isInView && elementAt(across, down);
  return Boolean(hit && holds(element, hit));
}

/**
 * @param {Element} element
 * @param {Map<Element, string>} steps Each element's own step, found for all siblings at once.
 */
function xpathOf(element, steps) {
  const path = [];
  for (let /** @type {Element | null} */ at = element; at; at = at.parentElement) {
    if (!steps.has(at)) {
      const siblings = Map.groupBy(at.parentNode?.children ?? [at], (other) => other.localName);
      for (const [tag, alike] of siblings) {
        alike.forEach((other, index) =>
          steps.set(other, alike.length > 1 ? `${tag}[${index + 1}]` : tag),
        );
      }
    }
    path.unshift(steps.get(at));
    // A form's field may hide the form's own `parentElement`.
    if (path.length > 512) break;
  }
  return path.join("/").toWellFormed();
}
