// Tells the host at once that input has had its effect. A moment later the page may have left or
// opened a dialog, and can then be asked nothing.

import { checkedOf, rawValueOf } from "./states.js";

/** @type {AbortController | undefined} */
let watching;

/**
 * The function is a CDP binding, which only this world has.
 * @param {Op.Confirmation} kind
 */
export function confirmInput(kind) {
  Reflect.get(globalThis, "tabwireConfirm")?.(kind);
}

/**
 * A message that the page shows as it leaves, which is often the only word of how a save went.
 * @param {string} text
 */
export function reportParting(text) {
  Reflect.get(globalThis, "tabwireConfirm")?.(`parting ${text.toWellFormed()}`);
}

/**
 * Confirms the input when a field, or it and the boxes after it, first hold a value.
 * @param {Element} field
 * @param {string} value
 */
export function watchValue(field, value) {
  watching?.abort();
  const own = (watching = new AbortController());
  const boxes = new Set([field]);
  /** @param {Event} event */
  const look = (event) => {
    const [target] = event.composedPath();
    if (target instanceof HTMLInputElement && boxes.size <= value.length) boxes.add(target);
    const held = checkedOf(field) ?? [...boxes].map(rawValueOf).join("");
    // A mask may have put its spaces and dashes between digits.
    if (held !== value && !(/^\d+$/.test(value) && held.replace(/[ -]/g, "") === value)) return;
    own.abort();
    confirmInput("value");
  };
  addEventListener("input", look, { capture: true, signal: own.signal });
}
