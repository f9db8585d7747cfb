// A page may get a field ready only after it has the focus, as a person's first key comes far later
// than ours. So input waits for the timers and requests that the focus starts.

import { focusedElement, holds, nextFrame } from "./dom.js";
import { Refusal } from "./refusal.js";
import { resolveEdited } from "./registry.js";
import { hasFocusWork, noteFocus } from "./work.js";

/** Enough for the longest timer that counts as an answer, and less than the host gives a command. */
const MAX_WAIT_MS = 1200;

/** Frameworks start their timers after a few promises. */
const MICROTASK_HOPS = 24;

/**
 * Resolves with the element that an id then stands for, as the page may draw it anew on its focus.
 * @param {number} id
 * @param {Element} element
 * @param {(element: Element) => Element | null | undefined} focusableFor
 */
export async function focusAndWait(id, element, focusableFor) {
  let focusable = focusableFor(element);
  if (isFocusable(focusable) && ((await hasWaitedFor(focusable)) || !focusable.isConnected)) {
    element = resolveEdited(id);
    focusable = focusableFor(element);
    if (isFocusable(focusable)) focusable.focus();
  }
  if (!focusable || !holds(focusable, focusedElement()))
    throw new Refusal("unfocused", "it does not take the focus");
  return element;
}

/** @param {Element | null | undefined} element */
function isFocusable(element) {
  return element instanceof HTMLElement || element instanceof SVGElement;
}

/** @param {HTMLElement | SVGElement} element */
async function hasWaitedFor(element) {
  const listening = new AbortController();
  const [{ signal }, end] = [listening, performance.now() + MAX_WAIT_MS];
  // What the last field does on leaving is no reason to wait.
  for (const root of [focusedElement()?.getRootNode(), window])
    root?.addEventListener("focusout", noteFocus, { signal });
  let [isUsers, hasWaited] = [false, false];
  addEventListener("tabwire:release", () => (isUsers = true), { signal });
  // None of our own input is under way, and the focus must stay where the user puts it.
  for (const type of ["pointerdown", "keydown"])
    addEventListener(type, (event) => (isUsers ||= event.isTrusted), { capture: true, signal });
  noteFocus();
  element.focus();
  for (let hop = 0; hop < MICROTASK_HOPS; hop++) await null;
  while (!isUsers && performance.now() < end && hasFocusWork()) {
    await nextFrame();
    hasWaited = true;
  }
  listening.abort();
  if (isUsers) throw new Refusal("unfocused", "the user has begun to use the page");
  return hasWaited;
}
