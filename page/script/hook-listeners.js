// Follows the listeners that a page adds, since asking Chrome for them is slow.

import { afterCall, afterSet, apply, dispatch, isOf, prototypeOf } from "./hook-wrap.js";
import { POINTER_EVENTS } from "./pointer-events.js";

/** By these a page can tell typed text from one that comes at once, or get ready to tell. */
const TYPING_EVENTS =
  "keydown keypress keyup beforeinput textInput input selectionchange select focus focusin".split(
    " ",
  );

/** Past this, Chrome is asked. */
const MAX_UNTOLD = 20_000;

/** Stands for the function in a property such as `onclick`, of which there is one at a time. */
const HANDLER = {};

const listeners = {
  /** Grows with each one for the pointer. */
  count: 0,
  /**
   * The elements with such listeners that our own world has not been told of.
   * @type {WeakRef<Element>[]}
   */
  untold: [],
  /** @type {WeakMap<Element, {type: string, listener: unknown}[]>} */
  ofUntold: new WeakMap(),
  /** @type {WeakSet<EventTarget>} */
  ofTyping: new WeakSet(),
  hasMissedSome: false,
};

export function followListeners() {
  const pointer = new Set(/** @type {string[]} */ (POINTER_EVENTS));
  const [typing, element] = [new Set(TYPING_EVENTS), prototypeOf("Element")];
  afterCall(EventTarget.prototype, "addEventListener", (_result, self, args) => {
    const type = args[0];
    if (typeof type !== "string") doubtListeners();
    if (typing.has(type)) listeners.ofTyping.add(self ?? window);
    if (pointer.has(type) && isOf(self, element)) add(self, type, args[1]);
  });
  afterCall(EventTarget.prototype, "removeEventListener", (_result, self, args) =>
    remove(self, args[0], args[1]),
  );
  for (const owner of ["HTMLElement", "SVGElement", "MathMLElement"].map(prototypeOf))
    for (const type of POINTER_EVENTS)
      afterSet(owner, `on${type}`, (_result, self, args) => {
        remove(self, type, HANDLER);
        if (args[0]) add(self, type, HANDLER);
      });
}

/** @type {(element: Element, type: string, listener: unknown) => void} */
function add(element, type, listener) {
  listeners.count++;
  if (listeners.untold.length >= MAX_UNTOLD) doubtListeners();
  if (listeners.hasMissedSome || !listener) return;
  const own = listeners.ofUntold.get(element);
  if (own) return void (own.length < 100 && own.push({ type, listener }));
  listeners.ofUntold.set(element, [{ type, listener }]);
  listeners.untold.push(new WeakRef(element));
}

/** @type {(element: Element, type: string, listener: unknown) => void} */
function remove(element, type, listener) {
  const own = listeners.ofUntold.get(element);
  const at = own?.findIndex((one) => one.type === type && one.listener === listener) ?? -1;
  if (at >= 0) own?.splice(at, 1);
}

export function listenerCount() {
  return listeners.count;
}

/** For when the page may have added a listener past our wrappers. */
export function doubtListeners() {
  listeners.count++;
  listeners.hasMissedSome = true;
  listeners.untold = [];
}

/**
 * Fires an event on each element in the page that has begun to listen for the pointer. Returns
 * whether those are all.
 * @param {string} type
 */
export function tellListeners(type) {
  const [{ getRootNode }, shadowRoot] = [prototypeOf("Node"), prototypeOf("ShadowRoot")];
  for (const reference of listeners.untold.splice(0)) {
    const element = reference.deref();
    if (!element) continue;
    /** @type {any} */
    let root = apply(getRootNode, element, []);
    while (isOf(root, shadowRoot) && root.mode === "open") root = apply(getRootNode, root.host, []);
    // From outside, such an event seems to be for the closed tree's host.
    if (isOf(root, shadowRoot)) return (doubtListeners(), false);
    const listens = listeners.ofUntold.get(element)?.length;
    if (listens && root !== document) listeners.untold.push(reference);
    else listeners.ofUntold.delete(element);
    if (listens && root === document)
      apply(dispatch, element, [new Event(type, { composed: true })]);
  }
  return !listeners.hasMissedSome;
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
