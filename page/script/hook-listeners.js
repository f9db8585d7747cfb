// Counts the pointer listeners that a page adds, since asking Chrome for all of them is slow.

import { afterCall, afterSet, prototypeOf } from "./hook-wrap.js";

const POINTER_EVENTS = "click dblclick mousedown mouseup pointerdown pointerup".split(" ");

export const listeners = { count: 0 };

export function followListeners() {
  const types = new Set(POINTER_EVENTS);
  afterCall(EventTarget.prototype, "addEventListener", (_result, _self, args) => {
    if (typeof args[0] !== "string" || types.has(args[0])) listeners.count++;
  });
  for (const owner of ["HTMLElement", "SVGElement", "MathMLElement"].map(prototypeOf))
    for (const type of POINTER_EVENTS) afterSet(owner, `on${type}`, () => listeners.count++);
}
