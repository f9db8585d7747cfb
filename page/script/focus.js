// A page may get a field ready only after it has the focus, as a person's first key comes far later
// than ours. So input waits for the timers and requests that the focus starts.

import { focusedElement, nextFrame } from "./dom.js";
import { Refusal } from "./refusal.js";
import { hasFocusWork, noteFocus } from "./work.js";

/** Enough for the longest timer that counts as an answer, and less than the host gives a command. */
const MAX_WAIT_MS = 1200;

/** Frameworks start their timers after a few promises. */
const MICROTASK_HOPS = 24;

/**
 * Resolves with whether it had to wait. The page may then have moved the focus, or the element.
 * @param {HTMLElement | SVGElement} element
 */
export async function focusAndWait(element) {
  const [focused, listening] = [focusedElement(), new AbortController()];
  const { signal } = listening;
  // What the last field does on leaving is no reason to wait.
  for (const root of [focused?.getRootNode(), window])
    root?.addEventListener("focusout", noteFocus, { signal });
  noteFocus();
  element.focus();
  listening.abort();
  for (let hop = 0; hop < MICROTASK_HOPS; hop++) await null;
  if (!hasFocusWork()) return false;
  let isReleased = false;
  const expiry = AbortSignal.timeout(MAX_WAIT_MS);
  addEventListener("tabwire:release", () => (isReleased = true), { signal: expiry });
  do {
    await nextFrame();
    if (isReleased) throw new Refusal("unfocused", "the tab is no longer this session's");
  } while (!expiry.aborted && hasFocusWork());
  return true;
}

export function unfocused() {
  return new Refusal("unfocused", "it does not take the focus");
}
