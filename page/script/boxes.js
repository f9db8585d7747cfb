// Where a node is drawn, and how it is scrolled into view.

import { elementOf, lineage, nextFrame } from "./dom.js";
import { itemOf } from "./items.js";
import { Refusal } from "./refusal.js";
import { resolve } from "./registry.js";
import { isDropDown } from "./roles.js";
import { boxOfArea, imageOf, shapesIn } from "./shapes.js";
import { standInFor } from "./stand-ins.js";
import { edgesAround, isShown, visiblePart } from "./visibility.js";

/** @import {Edges} from "./visibility.js" */

/**
 * @param {Node} node
 * @param {Text[]} [run] The texts of its item, if that is at hand.
 * @returns {DOMRect[]}
 */
export function boxesOf(node, run) {
  if (node instanceof HTMLAreaElement) return [boxOfArea(node) ?? []].flat();
  const standIn = standInFor(node);
  if (standIn) return boxesOf(standIn);
  const range = document.createRange();
  if (node instanceof SVGGraphicsElement && shapesIn(node).length) {
    // The box of a level or upright line leaves out its stroke.
    const { x, y, width, height } = node.getBoundingClientRect();
    if (!width !== !height) return [new DOMRect(x - 1, y - 1, width + 2, height + 2)];
  }
  if (node instanceof Element) {
    const own = [...node.getClientRects()].filter((box) => box.width && box.height);
    if (own.length) return own;
    range.selectNodeContents(node);
  } else {
    const texts = run ?? itemOf(node).texts;
    range.setStartBefore(node);
    range.setEndAfter(texts.at(-1) ?? node);
  }
  return [...range.getClientRects()].filter((box) => box.width && box.height);
}

/**
 * @param {Node} node
 * @param {Text[]} [run]
 * @returns {Edges}
 */
export function boundsOf(node, run) {
  const select = node instanceof HTMLOptionElement && node.closest("select");
  const boxes = boxesOf(select && isDropDown(select) ? select : node, run).slice(0, 1000);
  return boxes.length ? edgesAround(boxes) : elementOf(node).getBoundingClientRect();
}

/**
 * Differs once a node has moved or changed its size.
 * @param {Node} node
 */
export function boundsKey(node) {
  return JSON.stringify(boundsOf(node));
}

/** @param {Edges} edges */
export function rectOf({ left, top, right, bottom }) {
  return { x: left, y: top, width: right - left, height: bottom - top };
}

/**
 * @param {Node} node
 * @param {Text[]} [run]
 */
export function placeOf(node, run) {
  const bounds = boundsOf(node, run);
  const whole = rectOf(bounds);
  const part = visiblePart(bounds, elementOf(node));
  const bbox = part && rectOf(part);
  return {
    bbox,
    isClipped: !bbox || bbox.width < whole.width - 1 || bbox.height < whole.height - 1,
  };
}

/**
 * Input counts from the visual viewport, which pinch zoom moves.
 * @param {Op.Point} point
 */
export function forInput({ x, y }) {
  const visual = window === top ? visualViewport : null;
  return { x: x - (visual?.offsetLeft ?? 0), y: y - (visual?.offsetTop ?? 0) };
}

/**
 * Scrolls an element into view, for a picture of it.
 * @param {Args.ShowWhole} target
 */
export async function showWhole({ id }) {
  const node = resolve(id);
  if (!isShown(node) || !boxesOf(node).length) throw new Refusal("hidden", "it is not visible");
  if (placeOf(node).isClipped || window !== top) reveal(node, "center");
  await nextFrame();
  return rectOf(boundsOf(node));
}

/**
 * @param {Node} node
 * @param {ScrollLogicalPosition} block
 */
export function reveal(node, block) {
  const element = (node instanceof HTMLAreaElement && imageOf(node)) || elementOf(node);
  const boxed = lineage(element).find((outer) => outer.getClientRects().length) ?? element;
  boxed.scrollIntoView({ block, inline: block, behavior: "instant" });
  const { top, bottom } = boundsOf(node);
  // A run of text may be far from the middle of a tall parent.
  if (node !== boxed && (bottom < 0 || top > innerHeight)) {
    scrollBy({ top: top - innerHeight / 2, behavior: "instant" });
  }
}

/**
 * How a frame's viewport lies in this document's.
 * @param {Args.FrameGeometry} owner
 */
export function frameGeometry({ id }) {
  const owner = /** @type {HTMLElement} */ (resolve(id));
  const [box, style] = [owner.getBoundingClientRect(), getComputedStyle(owner)];
  const scale = {
    x: box.width / (owner.offsetWidth || 1),
    y: box.height / (owner.offsetHeight || 1),
  };
  const part = visiblePart(box, owner);
  return {
    x: box.left + (owner.clientLeft + parseFloat(style.paddingLeft)) * scale.x,
    y: box.top + (owner.clientTop + parseFloat(style.paddingTop)) * scale.y,
    scale,
    visible: part && rectOf(part),
  };
}
