// Finds what the user points at in a picture of the page.

import { boundsOf, rectOf } from "./boxes.js";
import { describe } from "./describe.js";
import { elementAt, isFrame, lineage } from "./dom.js";
import { itemOf } from "./items.js";
import { CONTROL_ROLES, roleOf } from "./roles.js";
import { visualView } from "./visibility.js";

/** How far out a control is looked for, from an icon or a word inside it. */
const MAX_STEPS_OUT = 6;

/** What a picture of the tab shows. */
export function picturedArea() {
  const { offsetLeft, offsetTop, width, height, scale } = visualView();
  // The visual viewport leaves out scroll bars, but only it follows a pinch or a phone's scale.
  const size = scale === 1 ? { width: innerWidth, height: innerHeight } : { width, height };
  return { x: offsetLeft, y: offsetTop, ...size };
}

/** @param {Args.PointedAt} place */
export function pointedAt({ point: { x, y } }) {
  const hit = elementAt(x, y) ?? document.documentElement;
  const control = lineage(hit)
    .take(MAX_STEPS_OUT)
    .find((outer) => CONTROL_ROLES.has(roleOf(outer)));
  const element = isFrame(hit) ? hit : (control ?? hit);
  return {
    line: describe(itemOf(element)),
    rect: rectOf(boundsOf(element)),
    isFrame: isFrame(hit),
  };
}
