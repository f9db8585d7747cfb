// Messages that come and go while an action's work goes on, and that its result would miss.

import { activity, BUSY_ELEMENTS, isBusyText } from "./activity.js";
import { clip, elementOf, holds, nearest, squash } from "./dom.js";
import { textIn } from "./items.js";

/** @import {Item} from "./item.js" */

/** @typedef {{text: string, element: Element, isAlert: boolean, isTicker: boolean}} Transient */

const MAX_TRANSIENTS = 30;
const MAX_READS_PER_LOOK = 12;
const MAX_REPORTED = 3;
const MAX_MESSAGE = 200;

/** What a widget shows while it is being operated. */
const WIDGET_PARTS =
  "[role=listbox],[role=option],[role=menu],[role=grid],[role=tooltip],[role=combobox],:read-write";
/** A clock or a percentage, which on a slow machine may be seen only once. */
const READING = /(?<!\bin |[\d.])[\d.]+ ?(m?s|%)$/;
const TROUBLE =
  /\b(error|fail(s|ed|ure)?|invalid|denied|refused|rejected|unable|wrong|expired|lost|cannot|not)\b|n['’]t\b/i;

/**
 * By their text less its numbers, so that a counter is one entry.
 * @type {Map<string, Transient>}
 */
const transients = new Map();

export function forgetTransients() {
  transients.clear();
}

/** @param {string} text */
function shapeOfText(text) {
  return text.replace(/\d[\d.,:]*/g, "0");
}

/**
 * Notes text that may be gone again by the time that the action's work is done.
 * @param {(element: Element) => string} knownText What an element said before the action.
 */
export function noteTransients(knownText) {
  const changed = [...activity.unsearchedForText].filter((node) => node.isConnected);
  const elements = new Set(changed.map(elementOf));
  activity.unsearchedForText.clear();
  /** @param {Element} element */
  const mayBeMessage = (element) => {
    const length = element.childElementCount <= 10 ? element.textContent.length : 0;
    return (
      length > 0 && length < MAX_MESSAGE && !nearest(element, `${WIDGET_PARTS},${BUSY_ELEMENTS}`)
    );
  };
  for (const element of elements.values().filter(mayBeMessage).take(MAX_READS_PER_LOOK)) {
    const text = textIn(element);
    if (!/\p{L}{2}/u.test(text) || text === knownText(element)) continue;
    // A button may say "Copied" for a moment. One that comes and goes, such as Cancel, says nothing.
    const control = nearest(element, "button,a,[role=button]");
    if (control && !knownText(control)) continue;
    // A text that grows, as a streamed one does, is one message.
    for (const [key, old] of transients)
      if (old.text !== text && text.startsWith(old.text)) transients.delete(key);
    const [key, isAlert] = [shapeOfText(text), isInAlert(element) || TROUBLE.test(text)];
    const like = transients.get(key);
    const isTicker = READING.test(text) || Boolean(like && (like.isTicker || like.text !== text));
    if (like || transients.size < MAX_TRANSIENTS)
      transients.set(key, { text, element, isAlert, isTicker });
  }
}

/** The announcements and the errors so far, for when the document is about to go. */
export function partingMessages() {
  /** @param {Transient} seen */
  const isMessage = ({ text, element, isAlert, isTicker }) =>
    (isAlert || nearest(element, "[role=status],[aria-live=polite]")) &&
    !isTicker &&
    !isBusyText(text);
  return [...transients.values()]
    .filter(isMessage)
    .map(({ text }) => text)
    .filter((text, _, all) => !all.some((other) => other !== text && other.includes(text)))
    .slice(-MAX_REPORTED);
}

/** @param {Element} element */
function isInAlert(element) {
  const alerts = "[role=alert],[aria-live=assertive]";
  return Boolean(nearest(element, alerts) ?? element.querySelector(alerts));
}

/**
 * The messages that have gone again, alerts first.
 * @param {Item[]} fresh What the result shows as new.
 * @param {Item[]} removed What the page had before the action, and has no more.
 */
export function takeTransients(fresh, removed) {
  if (!transients.size) return [];
  /** @param {Item[]} items */
  const wordsOf = (items) => new Set(items.flatMap((item) => split(item.text)));
  /** @param {string} text */
  const split = (text) =>
    squash(text)
      .toLowerCase()
      .split(/[^\p{L}\p{N}]+/u)
      .filter(Boolean);
  const [shown, old] = [wordsOf(fresh), wordsOf(removed)];
  /** @param {Transient} seen */
  const matters = ({ text, element, isAlert, isTicker }) => {
    const isTrouble = TROUBLE.test(text);
    if (!isTrouble && (isTicker || isBusyText(text))) return false;
    const now = element.isConnected ? textIn(element) : "";
    if (now.includes(text) || split(text).every((word) => shown.has(word))) return false;
    if (isAlert) return true;
    // A step on the way to what the same place now shows, or a part of the old page on its way out.
    const isSuperseded = fresh.some((item) => holds(element, item.node));
    return !isSuperseded && !split(text).every((word) => old.has(word) || shown.has(word));
  };
  const told = [...transients.values()].filter(matters);
  transients.clear();
  return told
    .filter((one) => !told.some((other) => other !== one && other.text.includes(one.text)))
    .sort((one, other) => Number(other.isAlert) - Number(one.isAlert))
    .slice(0, MAX_REPORTED)
    .map(({ text, isAlert }) => ({ text: clip(text, 100), isAlert }));
}
