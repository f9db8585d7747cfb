// What a person can see.

import { clientRectOf, eachChild, elementOf, isA, lineage, parentOf, perCall } from "./dom.js";
import { labelsOf } from "./names.js";
import { imageOf } from "./shapes.js";
import { isAssistiveSwitch, standInFor } from "./stand-ins.js";

/** What is no larger than this is there for screen readers alone. */
const SPECK_PX = 1.5;

/** A closed drawer waits this near to an edge of the viewport. */
const DRAWER_PX = 120;

const OUT_OF_FLOW = /^(fixed|absolute)$/;

const SEEN = { opacityProperty: true, visibilityProperty: true };

/** @typedef {{left: number, top: number, right: number, bottom: number}} Edges */

/** @typedef {{width: number, height: number, x: number, y: number, isRightToLeft: boolean}} View */

/** @returns {View} */
export function currentView() {
  const isRightToLeft =
    getComputedStyle(document.body ?? document.documentElement).direction === "rtl";
  return { width: innerWidth, height: innerHeight, x: scrollX, y: scrollY, isRightToLeft };
}

const viewOf = perCall(currentView);

/** The part of the viewport that pinch zoom leaves. A document that is not active has none. */
export function visualView() {
  const unzoomed = { offsetLeft: 0, offsetTop: 0, pageLeft: 0, pageTop: 0, scale: 1 };
  return visualViewport ?? { ...unzoomed, width: innerWidth, height: innerHeight };
}

/**
 * Whether an element shows what is in it, given that its parent does. The walk makes the same
 * checks itself, as it needs their intermediate results.
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 */
export function isBoxShown(element, style) {
  const display = style.display;
  if (display === "contents") return true;
  if (display === "none" || !Element.prototype.checkVisibility.call(element)) return false;
  if (style.opacity === "0" && !isStyledAway(element)) return false;
  if (display === "inline") return true;
  const box = clientRectOf(element);
  return !conceals(element, style, box, viewOf(undefined));
}

/**
 * Whether a box that is drawn hides all that is in it, but for `escapeesOf`: it is collapsed,
 * clipped to nothing, or parked where no scrolling reaches.
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 * @param {DOMRect} box
 * @param {View} view
 */
export function conceals(element, style, box, view) {
  if (box.width <= SPECK_PX || box.height <= SPECK_PX) {
    // The overflow of these two belongs to the viewport.
    if (element === document.body || element === document.documentElement) return false;
    const overflow = box.height <= SPECK_PX ? style.overflowY : style.overflowX;
    if (style.clip !== "auto" || style.clipPath !== "none") return true;
    if (overflow !== "visible") return true;
    if (box.width === 0 && box.height === 0)
      return style.transform !== "none" && isScaledAway(style);
  }
  const isBefore = box.right <= 0 || box.bottom <= 0;
  const isAfter =
    box.left >= view.width || (box.top >= view.height && box.top < view.height + DRAWER_PX);
  if ((!isBefore && !isAfter) || (box.height === 0 && box.top >= 0 && box.left >= 0)) return false;
  if (style.position === "fixed") return style.transform !== "none" || !isScrolledAway(element);
  const isPastStart = (!view.isRightToLeft && box.right + view.x <= 0) || box.bottom + view.y <= 0;
  const isParked = style.position !== "static" || style.transform !== "none" || box.left < -999;
  return isPastStart && isParked && !isScrolledAway(element);
}

/** @param {CSSStyleDeclaration} style */
function isScaledAway(style) {
  return !new DOMMatrix(style.transform).inverse().a;
}

/**
 * The boxes in a concealed element that are seen all the same, as a fixed panel is in a parent
 * that is parked or collapsed.
 * @param {Element} element
 */
export function escapeesOf(element) {
  /** @type {Element[]} */
  const found = [];
  /** @param {Node} node */
  const visit = (node) => {
    if (!(node instanceof Element)) return;
    const { display, position } = getComputedStyle(node);
    if (display === "none") return;
    if (OUT_OF_FLOW.test(position) && isPlainlyVisible(node) && !isConcealed(node))
      found.push(node);
    else eachChild(node, visit);
  };
  const mayHold = isPlainlyVisible(element) || getComputedStyle(element).display === "contents";
  if (mayHold) eachChild(element, visit);
  return found;
}

/**
 * Whether a box is the one by which a positioned descendant is placed, and so clipped.
 * @param {CSSStyleDeclaration} style
 * @param {string} position The descendant's.
 */
function isContainingBlock(style, position) {
  if (position === "absolute" && style.position !== "static") return true;
  const { transform, translate, scale, filter, perspective, contain, willChange } = style;
  return (
    [transform, translate, scale, filter, perspective].some((effect) => effect !== "none") ||
    /paint|layout|strict|content/.test(contain) ||
    willChange.includes("transform")
  );
}

/** @param {Element} element */
function isScrolledAway(element) {
  return lineage(parentOf(element)).some(
    (outer) => outer !== document.scrollingElement && (outer.scrollTop || outer.scrollLeft),
  );
}

/**
 * Whether the node is drawn somewhere that scrolling reaches.
 * @param {Node} node
 * @returns {boolean}
 */
export function isShown(node) {
  if (!node.isConnected) return false;
  const element = elementOf(node);
  if (element instanceof HTMLOptionElement) {
    const select = element.closest("select");
    return Boolean(select && !element.hidden && isShown(select));
  }
  const standIn = element instanceof HTMLAreaElement ? imageOf(element) : standInFor(element);
  if (standIn) return isShown(standIn);
  if (isAssistiveSwitch(element)) return true;
  const boxed = lineage(element).find((outer) => getComputedStyle(outer).display !== "contents");
  if (!boxed?.checkVisibility({ ...SEEN, opacityProperty: !isStyledAway(boxed) })) return false;
  return !isConcealed(element);
}

/** @param {Element | null} element */
export function isConcealed(element, view = currentView()) {
  // The position of the innermost box whose containing block is yet to come.
  let escaping = "";
  for (const outer of lineage(element)) {
    const style = getComputedStyle(outer);
    const { display, position } = style;
    if (display === "contents") continue;
    if (display === "none" || (style.opacity === "0" && !isStyledAway(outer))) return true;
    const isEscaped = escaping !== "" && !isContainingBlock(style, escaping);
    const applies = !isEscaped || style.clip !== "auto" || style.clipPath !== "none";
    const box = applies && display !== "inline" && clientRectOf(outer);
    if (box && conceals(outer, style, box, view)) return true;
    if (isEscaped) continue;
    escaping = OUT_OF_FLOW.test(position) && isPlainlyVisible(outer) ? position : "";
    if (escaping && isA(outer, ":modal,:popover-open")) return false;
  }
  return false;
}

/**
 * Pages make native fields transparent, and draw their own look beneath them. One that neither the
 * keyboard nor the pointer or a screen reader reaches only holds a widget's value.
 * @param {Element} element
 */
export function isStyledAway(element) {
  if (element.localName !== "input" && element.localName !== "select") return false;
  if (element.getAttribute("tabindex") !== "-1" || isReachedByLabel(element)) return true;
  if (element.getAttribute("type") === "file") return true;
  return element.ariaHidden !== "true" && getComputedStyle(element).pointerEvents !== "none";
}

/** @param {Element} element */
export function isReachedByLabel(element) {
  return (
    element instanceof HTMLInputElement &&
    /^(checkbox|radio|file)$/.test(element.type) &&
    !(element.ariaHidden === "true" && element.tabIndex < 0) &&
    labelsOf(element).some(isPlainlyVisible)
  );
}

/** @param {Element} element */
export function isPlainlyVisible(element) {
  return Element.prototype.checkVisibility.call(element, SEEN);
}

/** Whether text directly in this element can be read, given that the element is shown. */
export const isLegible = perCall((/** @type {Element} */ element) => {
  const style = getComputedStyle(element);
  if (parseFloat(style.fontSize) < 2 || parseFloat(style.textIndent) < -999) return false;
  if (element instanceof SVGElement) return true;
  if (lineage(element).take(4).some(isCutAway)) return false;
  if (standsOut(element, style.webkitTextFillColor)) return true;
  return style.textShadow !== "none" || parseFloat(style.webkitTextStrokeWidth) > 0;
});

const isCutAway = perCall((/** @type {Element} */ element) => {
  const style = getComputedStyle(element);
  if (style.filter.includes("opacity(0)")) return true;
  if (/^inset\((50|100)%|^circle\(0(px|%)/.test(style.clipPath)) return true;
  const position = style.position;
  if (position === "static") return false;
  return position === "relative"
    ? element.getBoundingClientRect().right < -999 && !isScrolledAway(element)
    : /^rect\(([01])px, \1px, \1px, \1px\)$/.test(style.clip);
});

const CLEAR = /^rgba\(.*, 0\)$/;

/**
 * @param {Element} element
 * @param {string} color
 */
function standsOut(element, color) {
  if (CLEAR.test(color)) {
    return lineage(element).some((outer) =>
      getComputedStyle(outer).backgroundClip.includes("text"),
    );
  }
  const backdrop = backdropOf(element);
  if ((backdrop ?? "rgb(255, 255, 255)") !== color || mayLieOnPicture(element)) return true;
  return !backdrop && (window !== top || getComputedStyle(element).colorScheme !== "normal");
}

/**
 * The colour behind an element's text, unless that is the canvas.
 * @type {(element: Element) => string | undefined}
 */
const backdropOf = perCall((element) => {
  const [color, parent] = [getComputedStyle(element).backgroundColor, parentOf(element)];
  return !CLEAR.test(color) ? color : parent ? backdropOf(parent) : undefined;
});

/** @type {(element: Element) => boolean} */
const mayLieOnPicture = perCall((element) => {
  const style = getComputedStyle(element);
  if (style.backgroundClip.includes("text") || style.backgroundImage !== "none") return true;
  if (!CLEAR.test(style.backgroundColor)) return false;
  // The picture may be no ancestor of it.
  if (style.position !== "static" || style.display === "grid") return true;
  if (getComputedStyle(element, "::before").content !== "none") return true;
  const parent = parentOf(element);
  return parent !== null && mayLieOnPicture(parent);
});

/**
 * The part of a box in an element that the viewport and the scrolling ancestors leave in view.
 * @param {Edges} box
 * @param {Element} element
 * @returns {Edges | undefined}
 */
export function visiblePart(box, element) {
  const { offsetLeft: left, offsetTop: top, width, height } = visualView();
  let part = overlap(box, { left, top, right: left + width, bottom: top + height });
  let position = getComputedStyle(element).position;
  for (const outer of lineage(parentOf(element))) {
    if (!part || position === "fixed" || outer === document.body) break;
    const style = getComputedStyle(outer);
    if (position === "absolute" && style.position === "static" && style.transform === "none")
      continue;
    if (style.overflow !== "visible" && !/^(inline|contents)$/.test(style.display)) {
      part = overlap(part, outer.getBoundingClientRect());
    }
    position = style.position;
  }
  return part;
}

/**
 * @param {Edges} one
 * @param {Edges} other
 * @returns {Edges | undefined}
 */
function overlap(one, other) {
  const [left, right] = [Math.max(one.left, other.left), Math.min(one.right, other.right)];
  const [top, bottom] = [Math.max(one.top, other.top), Math.min(one.bottom, other.bottom)];
  return right > left && bottom > top ? { left, top, right, bottom } : undefined;
}

/**
 * @param {Edges[]} boxes At least one.
 * @returns {Edges}
 */
export function edgesAround(boxes) {
  return {
    left: Math.min(...boxes.map((box) => box.left)),
    top: Math.min(...boxes.map((box) => box.top)),
    right: Math.max(...boxes.map((box) => box.right)),
    bottom: Math.max(...boxes.map((box) => box.bottom)),
  };
}

/** @param {Edges} box */
export function isInViewport({ left, top, right, bottom }) {
  return bottom > 0 && right > 0 && top < innerHeight && left < innerWidth;
}

/**
 * @param {Element} element
 * @param {CSSStyleDeclaration} [style]
 */
export function scrolls(element, style) {
  const allows = /auto|scroll/;
  return (
    (element.scrollHeight > element.clientHeight + 1 &&
      allows.test((style ?? getComputedStyle(element)).overflowY)) ||
    (element.scrollWidth > element.clientWidth + 1 &&
      allows.test((style ?? getComputedStyle(element)).overflowX))
  );
}

/**
 * The innermost box that scrolls, other than the page.
 * @param {Node | null} node
 */
export function paneAround(node) {
  return lineage(node).find((outer) => outer !== document.documentElement && scrolls(outer));
}
