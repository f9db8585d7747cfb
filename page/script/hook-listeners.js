// Follows the listeners that a page adds, since asking Chrome for them is slow.

import { afterCall, afterSet, isOf, prototypeOf } from "./hook-wrap.js";

/** @type {Op.PointerEvents} */
const POINTER_EVENTS = ["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"];

/** By these a page can tell a text that is typed from one that comes at once. */
const TYPING_EVENTS = "keydown keypress keyup beforeinput textInput input selectionchange".split(
  " ",
);

const listeners = {
  pointerCount: 0,
  /** @type {WeakSet<EventTarget>} */
  ofTyping: new WeakSet(),
  hasMissedSome: false,
};

export function followListeners() {
  const [pointer, typing] = [
    new Set(/** @type {string[]} */ (POINTER_EVENTS)),
    new Set(TYPING_EVENTS),
  ];
  afterCall(EventTarget.prototype, "addEventListener", (_result, self, args) => {
    const type = args[0];
    const isUnknown = typeof type !== "string";
    if (isUnknown || pointer.has(type)) listeners.pointerCount++;
    if (isUnknown || typing.has(type)) listeners.ofTyping.add(self ?? window);
  });
  for (const owner of ["HTMLElement", "SVGElement", "MathMLElement"].map(prototypeOf))
    for (const type of POINTER_EVENTS) afterSet(owner, `on${type}`, () => listeners.pointerCount++);
}

export function pointerListenerCount() {
  return listeners.pointerCount;
}

/** For after a time in which the wrappers were off. */
export function doubtListeners() {
  listeners.pointerCount++;
  listeners.hasMissedSome = true;
}

/**
 * Whether the page may notice the single keys in the field that an event is for.
 * @param {Event} event
 */
export function mayHearKeys(event) {
  const path = event.composedPath();
  // A field in a closed shadow tree is not on the path.
  const isField = ["HTMLInputElement", "HTMLTextAreaElement"].some((name) =>
    isOf(path[0], prototypeOf(name)),
  );
  /** @param {EventTarget} target */
  const listens = (target) =>
    listeners.ofTyping.has(target) ||
    TYPING_EVENTS.some((type) => Reflect.get(target, `on${type}`));
  return listeners.hasMissedSome || !isField || path.some(listens);
}
