/**
 * An element that listens for one of these counts as one that can be clicked.
 * @type {Op.PointerEvents}
 */
export const POINTER_EVENTS = [
  "click",
  "dblclick",
  "mousedown",
  "mouseup",
  "pointerdown",
  "pointerup",
];
