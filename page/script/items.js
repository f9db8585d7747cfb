// An item's text and name, computed when they are needed.

import { eachChild, elementOf, lineage, squash } from "./dom.js";
import { nameOf } from "./names.js";
import { CONTROL_ROLES, isEditor, roleOf } from "./roles.js";
import { controlOf, shownValueOf } from "./states.js";
import { isLegible } from "./visibility.js";
import { afterGap, newItem, walk } from "./walk.js";

/** @import {Item} from "./walk.js" */

/** The most nodes around a change or a target that are read with it. */
const NEIGHBOURHOOD_NODES = 500;

/**
 * What a person can read of an item's own text.
 * @param {Item} item
 */
export function legibleText(item) {
  if (!item.texts.length || !item.node.isConnected) return squash(item.text);
  let [text, last, isReadable] = ["", /** @type {Element | null} */ (null), false];
  for (const node of item.texts) {
    const element = elementOf(node);
    if (element !== last) [last, isReadable] = [element, isLegible(element)];
    if (isReadable) text += afterGap.has(node) ? ` ${node.data}` : node.data;
  }
  return squash(text);
}

/** @param {Item} item */
export function nameOfItem(item) {
  return (item.name ??= computeName(item));
}

/** @param {Item} item */
function computeName(item) {
  const node = item.node;
  if (item.role === "text" || !(node instanceof Element)) return legibleText(item);
  if (!node.isConnected) return squash(node.getAttribute("aria-label") ?? item.text);
  const control = controlOf(node);
  const isUnlabelled =
    !control.hasAttribute("aria-label") && !control.hasAttribute("aria-labelledby");
  const subject = isUnlabelled ? node : control;
  if (item.role === "heading" && isUnlabelled && item.texts.length) return legibleText(item);
  const given = nameOf(subject, item.role);
  const isTitleOnly = !CONTROL_ROLES.has(item.role) && given === squash(node.getAttribute("title"));
  if (given && !isTitleOnly) return given;
  if (/^(treeitem|menuitem)$/.test(item.role) || isEditor(node)) return given;
  return (CONTROL_ROLES.has(item.role) ? "" : legibleText(item)) || given;
}

/**
 * The largest ancestor that is still small, or else the node itself.
 * @param {Node} node
 * @param {Map<Element, boolean>} [isSmall] Answers that are already known.
 */
export function neighbourhoodOf(node, isSmall = new Map()) {
  let largest = node;
  for (const outer of lineage(node)) {
    if (!isSmall.has(outer)) isSmall.set(outer, hasFewNodes(outer));
    if (!isSmall.get(outer)) break;
    largest = outer;
  }
  return largest;
}

/** @param {Element} root */
function hasFewNodes(root) {
  const open = [root];
  let count = 0;
  for (let element; (element = open.pop());) {
    count += element.childElementCount;
    if (count > NEIGHBOURHOOD_NODES) return false;
    eachChild(element, (child) => {
      if (!(child instanceof Element)) return;
      open.push(child);
      if (child.parentNode !== element) count++;
    });
  }
  return true;
}

/**
 * The item that a node has in a snapshot, or one made for it.
 * @param {Node} node
 * @returns {Item}
 */
export function itemOf(node) {
  const isLeaf = node instanceof Text || node.childNodes.length < 50;
  const items = isLeaf ? walk(node instanceof Text ? neighbourhoodOf(node) : node) : [];
  const found = items.find((item) => item.node === node);
  if (found) return found;
  const item = newItem(node, node instanceof Element ? roleOf(node) || "generic" : "text");
  item.isControl = CONTROL_ROLES.has(item.role);
  if (node instanceof Text) item.text = node.data;
  else if (items.length === 1 && items[0].role === "text") {
    return { ...items[0], node };
  }
  return item;
}

/**
 * All that a person can read in a node.
 * @param {Node} node
 */
export function textIn(node) {
  if (node instanceof Text) return legibleText(itemOf(node));
  const items = walk(node);
  const parts = items.map((item) => {
    const isRepeated = item.parent?.texts.length && item.texts.length;
    if (isRepeated) return "";
    const element = elementOf(item.node);
    if (element instanceof HTMLOptionElement) return element === node ? element.label : "";
    if (element instanceof HTMLInputElement && /^(button|submit|reset)$/.test(element.type)) {
      return nameOfItem(item);
    }
    const isField = item.node === element && /^(input|textarea|select)$/.test(element.localName);
    return isField ? (shownValueOf(element) ?? "") : legibleText(item);
  });
  return squash(parts.join(" "));
}
