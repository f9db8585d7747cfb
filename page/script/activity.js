// When a page's content last changed, and whether it has begun to show that it is busy.

import { elementOf, isA, OWN_ELEMENTS, quote, squash } from "./dom.js";
import { isShown } from "./visibility.js";

export const BUSY_ELEMENTS = "[aria-busy=true],[role=progressbar],progress";
const BUSY_WORDS =
  /\b(busy|loading|processing|saving|sending|thinking|generating|queued?|please wait)\b|^(running|working)$|^(?!warning|\p{L}+thing)\p{L}+ing\b.*(…|\.{3})/iu;
const MAX_BUSY_TEXT = 40;
const MAX_TOUCHED = 200;
const MAX_SIGNS = 20;

export const activity = {
  changedAt: 0,
  /**
   * What has changed, and has not been searched for transient messages.
   * @type {Set<Node>}
   */
  unsearchedForText: new Set(),
  /**
   * The same, for signs of being busy.
   * @type {Set<Node>}
   */
  unsearchedForBusy: new Set(),
  /** @type {Set<Element>} */
  signs: new Set(),
};

export function forgetActivity() {
  for (const nodes of [activity.unsearchedForText, activity.unsearchedForBusy, activity.signs])
    nodes.clear();
}

/** @param {MutationRecord[]} mutations */
export function noteActivity(mutations) {
  let hasChanged = false;
  for (const mutation of mutations) {
    const { type, target, addedNodes } = mutation;
    hasChanged ||= changesContent(mutation);
    for (const node of type === "childList" ? addedNodes : [target]) {
      if (activity.unsearchedForText.size < MAX_TOUCHED) activity.unsearchedForText.add(node);
      if (activity.unsearchedForBusy.size < MAX_TOUCHED) activity.unsearchedForBusy.add(node);
    }
  }
  if (hasChanged) activity.changedAt = performance.now();
}

/** @param {MutationRecord} mutation */
function changesContent({ type, target, attributeName, oldValue, addedNodes, removedNodes }) {
  // Scripted animations set these for ever.
  if (/^(style|transform|d|points|c?[xy])$/.test(attributeName ?? "")) return false;
  // A poll may write the same value or text again and again.
  if (attributeName) return oldValue !== Element.prototype.getAttribute.call(target, attributeName);
  if (type === "characterData") return oldValue !== target.nodeValue;
  const [added, removed] = [[...addedNodes], [...removedNodes]];
  if (![...added, ...removed].every((node) => node instanceof Text)) return true;
  const textOf = (/** @type {Node[]} */ nodes) => nodes.map((node) => node.nodeValue).join("");
  return textOf(added).trim() !== textOf(removed).trim();
}

/** @param {string} text */
export function isBusyText(text) {
  return text.length <= MAX_BUSY_TEXT && BUSY_WORDS.test(text);
}

/** Describes a busy indicator that has appeared since the last action began, if there is one. */
export function busySign() {
  const { unsearchedForBusy, signs } = activity;
  for (const node of unsearchedForBusy) {
    if (!node.isConnected) continue;
    const element = elementOf(node);
    const inner = element.childElementCount < MAX_SIGNS && element.querySelector(BUSY_ELEMENTS);
    for (const each of [element, inner])
      if (each && signs.size < MAX_SIGNS && signOf(each)) signs.add(each);
  }
  unsearchedForBusy.clear();
  for (const element of signs) {
    const sign = element.isConnected && signOf(element);
    if (sign) return sign;
    signs.delete(element);
  }
}

/** @param {Element} element */
function signOf(element) {
  if (isA(element, BUSY_ELEMENTS)) {
    // A bar that stands at some value may be a gauge, such as a quota or a step of a form.
    const isGauge = element.hasAttribute("value") || element.hasAttribute("aria-valuenow");
    return !isGauge && isShown(element) && "a progress indicator";
  }
  const isText = element.childElementCount < 5 && !isA(element, `${OWN_ELEMENTS},:read-write`);
  const text = isText && element instanceof HTMLElement ? squash(element.textContent) : "";
  return isBusyText(text) && isShown(element) && quote(text, MAX_BUSY_TEXT);
}
