// Finds the point at which input reaches a node, and nothing else.

import { mutationCount, touch } from "./changes.js";
import { describeCover } from "./describe.js";
import { listened } from "./discovery.js";
import {
  elementAt,
  elementOf,
  holds,
  isA,
  lineage,
  nearest,
  nextFrame,
  parentOf,
  Refusal,
  squash,
} from "./dom.js";
import { armGuard } from "./guard.js";
import { itemOf } from "./items.js";
import { labelsOf } from "./names.js";
import { resolve } from "./registry.js";
import { CONTROL_ROLES, isDropDown, roleOf } from "./roles.js";
import { boxOfArea, imageOf, pointsOnStroke, shapesIn } from "./shapes.js";
import { fieldBoxOf, standInFor } from "./stand-ins.js";
import { controlOf, isDisabled } from "./states.js";
import { isPlainlyVisible, isShown, scrolls, visiblePart } from "./visibility.js";

/** @typedef {{x: number, y: number}} Point */
/** @import {Edges} from "./visibility.js" */

/** Where in a box to try, from its middle outward. */
const SPOTS = [0.5, 0.25, 0.75, 0.08, 0.92].flatMap((y, _, all) => all.map((x) => ({ x, y })));

/** What these do is often done by a link or a button in them. */
const LABELLED_BY_CONTROL = /^(columnheader|rowheader|tab|menuitem|treeitem|heading)$/;

const MAX_MOVE_MS = 3000;

/** An older look says too little of whether a node is still now. */
const GLANCE_MS = 50;

/** @type {ScrollLogicalPosition[]} */
const ALIGNMENTS = ["center", "end", "start"];

/**
 * @param {Node} node
 * @returns {DOMRect[]}
 */
export function boxesOf(node) {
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
    const texts = itemOf(node).texts;
    range.setStartBefore(node);
    range.setEndAfter(texts.at(-1) ?? node);
  }
  return [...range.getClientRects()].filter((box) => box.width && box.height);
}

/**
 * @param {Node} node
 * @returns {Edges}
 */
export function boundsOf(node) {
  const select = node instanceof HTMLOptionElement && node.closest("select");
  const boxes = boxesOf(select && isDropDown(select) ? select : node).slice(0, 1000);
  if (!boxes.length) return elementOf(node).getBoundingClientRect();
  /** @type {(pick: (...values: number[]) => number, edge: keyof Edges) => number} */
  const extreme = (pick, edge) => pick(...boxes.map((box) => box[edge]));
  return {
    left: extreme(Math.min, "left"),
    top: extreme(Math.min, "top"),
    right: extreme(Math.max, "right"),
    bottom: extreme(Math.max, "bottom"),
  };
}

/** @param {Edges} edges */
export function rectOf({ left, top, right, bottom }) {
  return { x: left, y: top, width: right - left, height: bottom - top };
}

/** @param {Node} node */
export function placeOf(node) {
  const whole = rectOf(boundsOf(node));
  const part = visiblePart(boundsOf(node), elementOf(node));
  const bbox = part && rectOf(part);
  return {
    bbox,
    isClipped: !bbox || bbox.width < whole.width - 1 || bbox.height < whole.height - 1,
  };
}

/**
 * The node or what stands in for it, and the labels that pass a click on to it.
 * @param {Node} node
 * @returns {Node[]}
 */
export function surfacesOf(node) {
  const select = node instanceof HTMLOptionElement && node.closest("select");
  if (select && isDropDown(select)) return [select];
  if (!(node instanceof Element)) return [node].filter(isShown);
  const standIn = standInFor(node);
  // A combobox draws its value over its input, or beside it.
  const box = isA(node, "input[role=combobox]") && !standIn ? [fieldBoxOf(node)] : [];
  const around = (node.localName === "input" && nearest(parentOf(node), "[role=combobox]")) || [];
  // A style sheet may draw a box on the label beside it, which a script then ties to the box.
  const beside = isA(node, "[type=checkbox],[type=radio]") && node.nextElementSibling;
  const label = beside instanceof HTMLLabelElement && !beside.control ? beside : [];
  const all = [standIn ?? node, box, around, labelsOf(node), label].flat();
  return [...new Set(all)].filter(isShown);
}

/**
 * Whether a click on `hit` would operate something inside `surface` rather than `surface` itself.
 * @param {Element} hit
 * @param {Node} surface
 * @param {Node} target
 */
function isInnerControl(hit, surface, target) {
  for (const element of lineage(hit)) {
    if (element === surface || element === target || !holds(surface, element)) return false;
    const isControl = CONTROL_ROLES.has(roleOf(element)) || element instanceof HTMLLabelElement;
    if (isControl && !isLabelOf(element, surface, LABELLED_BY_CONTROL)) return true;
    const isListened = listened.has(element) && !isLabelOf(element, surface, /./);
    if (isListened && surface === target && (listened.has(surface) || roleOf(elementOf(surface))))
      return true;
  }
  return false;
}

/**
 * Whether a part has all the text of a whole with such a role. That is where a person clicks it.
 * @param {Element} part
 * @param {Node} whole
 * @param {RegExp} roles
 */
function isLabelOf(part, whole, roles) {
  const text = squash(part.textContent);
  return text !== "" && text === squash(whole.textContent) && roles.test(roleOf(elementOf(whole)));
}

/**
 * Without scrolling. With neither a point nor a cover, the node is out of view.
 * @param {Node} node
 * @param {number} [misses] Each moves the first try to another height.
 * @returns {{point?: Point, cover?: Element}}
 */
export function aimPoint(node, misses = 0) {
  const spots = [{ x: 0.5, y: [0.5, 0.5, 0.92, 0.08][misses % 4] }, ...SPOTS];
  /** @type {{point?: Point, cover?: Element}} */
  const fallback = {};
  const surfaces = surfacesOf(node);
  for (const surface of surfaces) {
    for (const point of pointsToTry(surface, spots)) {
      const hit = elementAt(point.x, point.y);
      if (!hit) continue;
      const under = surfaces.find((other) => holds(elementOf(other), hit)) ?? surface;
      if (!isOnTarget(hit, node, surfaces)) fallback.cover ??= hit;
      else if (!isInnerControl(hit, elementOf(under), node)) return { point };
      else if (under === node && !(node instanceof HTMLLabelElement)) fallback.point ??= point;
      else fallback.cover ??= hit;
    }
  }
  return fallback;
}

/**
 * @param {Node} surface
 * @param {Point[]} spots Shares of a box's width and height.
 * @returns {Generator<Point>}
 */
function* pointsToTry(surface, spots) {
  const holder = elementOf(surface);
  for (const box of boxesToTry(surface)) {
    const part = visiblePart(box, holder);
    if (!part || part.right - part.left < 2 || part.bottom - part.top < 2) continue;
    for (const spot of spots) {
      const x = Math.floor(part.left + (part.right - part.left) * spot.x) + 0.5;
      const y = Math.floor(part.top + (part.bottom - part.top) * spot.y) + 0.5;
      yield { x, y };
    }
  }
  yield* pointsOnStroke(surface);
}

/**
 * A node's boxes, and then those of its own texts, for when a link takes up most of it.
 * @param {Node} surface
 */
function* boxesToTry(surface) {
  // A wide header may sort only for a click on its words.
  const isWordsFirst = surface instanceof Element && LABELLED_BY_CONTROL.test(roleOf(surface));
  if (isWordsFirst) yield* boxesOfTexts(surface);
  yield* boxesOf(surface).slice(0, 8);
  if (!isWordsFirst) yield* boxesOfTexts(surface);
}

/** @param {Node} surface */
function* boxesOfTexts(surface) {
  const texts = document.createTreeWalker(surface, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  for (let count = 0; count < 6 && texts.nextNode();) {
    if (!texts.currentNode.textContent?.trim()) continue;
    count++;
    range.selectNode(texts.currentNode);
    yield* [...range.getClientRects()].slice(0, 2);
  }
}

/**
 * Scrolls a node to just below, or just above, what covers it.
 * @param {Node} node
 * @param {Element} cover
 * @param {boolean} isBelow
 */
function scrollPast(node, cover, isBelow) {
  const bar = lineage(cover).find((outer) => /sticky|fixed/.test(getComputedStyle(outer).position));
  if (!bar || holds(bar, node)) return;
  const [own, other] = [boundsOf(node), bar.getBoundingClientRect()];
  const scroller = lineage(parentOf(node)).find(
    (outer) => outer !== document.documentElement && scrolls(outer),
  );
  const top = isBelow ? own.top - other.bottom - 1 : own.bottom - other.top + 1;
  (scroller ?? window).scrollBy({ top, behavior: "instant" });
}

/**
 * @param {Element} hit
 * @param {Node} node
 * @param {Node[]} surfaces
 */
export function isOnTarget(hit, node, surfaces) {
  if (surfaces.some((surface) => holds(elementOf(surface), hit))) return true;
  // A label or icon that lets the pointer through to the control that it is part of.
  const element = elementOf(node);
  const letsThrough = getComputedStyle(element).pointerEvents === "none";
  return (
    letsThrough &&
    !CONTROL_ROLES.has(roleOf(element)) &&
    (holds(hit, element) || liesUnder(hit, element)) &&
    hit !== document.body &&
    hit !== document.documentElement
  );
}

/**
 * Whether a shape is drawn behind a label of the same small group.
 * @param {Element} shape
 * @param {Element} label
 */
function liesUnder(shape, label) {
  const isEarlier = shape.compareDocumentPosition(label) & Node.DOCUMENT_POSITION_FOLLOWING;
  const groups = lineage(parentOf(label)).take(2);
  return (
    shape instanceof SVGElement && isEarlier > 0 && groups.some((it) => it === parentOf(shape))
  );
}

/**
 * A floating label or placeholder lies over its field, and does not keep anyone from typing.
 * @param {Element} cover
 * @param {Element} field
 */
function isDecoration(cover, field) {
  const wrapper = lineage(parentOf(field))
    .take(3)
    .find((outer) => holds(outer, cover));
  if (!wrapper || wrapper === document.body || holds(cover, field)) return false;
  const [own, around] = [field, wrapper].map((element) => element.getBoundingClientRect());
  return (
    around.height <= own.height + 48 &&
    cover.getBoundingClientRect().height <= around.height + 2 &&
    !CONTROL_ROLES.has(roleOf(cover))
  );
}

/** @type {{node: Node, bounds: string, mutations: number, frame: Promise<void>, at: number} | undefined} */
let glance;

/**
 * Begins the frame over which a node has to keep still, so that it passes while `aim` is on its way.
 * @param {Node} node
 */
export function glanceAt(node) {
  const [bounds, mutations] = [JSON.stringify(boundsOf(node)), mutationCount()];
  glance = { node, bounds, mutations, frame: nextFrame(), at: performance.now() };
}

function takeGlance() {
  const taken = glance;
  glance = undefined;
  return taken && performance.now() - taken.at < GLANCE_MS ? taken : undefined;
}

/**
 * @typedef {object} Aim
 * @property {number} id
 * @property {boolean} [needsEnabled]
 * @property {boolean} [needsStill]
 * @property {boolean} [isForTyping]
 * @property {number} [misses]
 * @property {boolean} [ignoresCover] For the goal of a drag, which what is dragged lies over.
 * @property {boolean} [isGuarded] Whether a press is to be watched, and stopped if it misses.
 * @property {number} [scrollTurn] From 1 up, scrolls even what is in view here, as it may not be in
 *   the frames around.
 */

/**
 * @param {Aim} aim
 * @returns {Promise<Point>}
 */
export async function aim({
  id,
  needsEnabled,
  needsStill,
  isForTyping,
  ignoresCover,
  isGuarded,
  misses,
  scrollTurn,
}) {
  const earlier = takeGlance();
  const node = resolve(id, true);
  const [surface] = surfacesOf(node).sort(
    (one, other) =>
      Number(isPlainlyVisible(elementOf(other))) - Number(isPlainlyVisible(elementOf(one))),
  );
  if (!surface || !boxesOf(surface).length) throw new Refusal("hidden", "it is not visible");
  if (needsEnabled && isDisabled(elementOf(node)) && !document.querySelector("dialog:modal")) {
    throw new Refusal("disabled", "it is disabled");
  }
  touch(node);
  const look = () => {
    const found = aimPoint(node, misses);
    const part = ignoresCover && visiblePart(boundsOf(node), elementOf(node));
    if (part && !found.point)
      return { point: { x: (part.left + part.right) / 2, y: (part.top + part.bottom) / 2 } };
    const isFree = isForTyping && found.cover && isDecoration(found.cover, elementOf(node));
    return isFree ? { point: { x: boundsOf(node).left + 1, y: boundsOf(node).top + 1 } } : found;
  };
  if (scrollTurn) reveal(surface, ALIGNMENTS[(scrollTurn - 1) % ALIGNMENTS.length]);
  let found = look();
  let hasScrolled = Boolean(scrollTurn);
  // A sticky header or footer covers it at one alignment, and not at another.
  for (const block of found.point ? [] : [...ALIGNMENTS, ALIGNMENTS[0]]) {
    reveal(surface, block);
    hasScrolled = true;
    if ((found = look()).point) break;
  }
  for (const isBelow of [true, false]) {
    if (found.point || !found.cover) break;
    const { cover } = found;
    scrollPast(surface, cover, isBelow);
    found = look();
    if (found.point) break;
    reveal(surface, ALIGNMENTS[0]);
    found = { cover };
  }
  if (needsStill || hasScrolled) {
    const before = JSON.stringify(boundsOf(surface));
    const isWatched = !hasScrolled && earlier?.node === surface && earlier.bounds === before;
    await (isWatched && earlier.mutations === mutationCount() ? earlier.frame : nextFrame());
    const isMoving = JSON.stringify(boundsOf(surface)) !== before || isAnimated(surface);
    if (resolve(id, true) !== node || (needsStill && isMoving))
      throw new Refusal("moving", "it keeps moving");
    found = look();
  }
  if (!found.point) throw missed(node, found.cover);
  const takesNoClick =
    isGuarded && nearest(controlOf(elementOf(node)), ":is(button,input,select,textarea):disabled");
  if (takesNoClick || (needsEnabled && isDisabled(elementOf(node))))
    throw new Refusal("disabled", "it is disabled");
  if (isGuarded) armGuard(node, found.point);
  return forInput(found.point);
}

/**
 * Input counts from the visual viewport, which pinch zoom moves.
 * @param {Point} point
 */
export function forInput({ x, y }) {
  const visual = window === top ? visualViewport : null;
  return { x: x - (visual?.offsetLeft ?? 0), y: y - (visual?.offsetTop ?? 0) };
}

/** @param {{id: number}} target */
export function pointInView({ id }) {
  const { point } = aimPoint(resolve(id));
  return point && forInput(point);
}

/**
 * Scrolls an element into view, for a picture of it.
 * @param {{id: number}} target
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
 * @param {Element | undefined} cover
 */
function missed(node, cover) {
  if (!cover) return new Refusal("off_screen", "no scrolling brings it into view");
  const element = elementOf(node);
  const isBehindModal = document.querySelector("dialog:modal") && !element.closest("dialog:modal");
  if (
    holds(cover, element) &&
    !isBehindModal &&
    getComputedStyle(element).pointerEvents === "none"
  ) {
    return new Refusal("disabled", "the page lets no pointer input reach it");
  }
  return new Refusal("covered", "it is covered", describeCover(cover, node));
}

/**
 * An eased move hardly changes a box in its first and last frames.
 * @param {Node} node
 */
function isAnimated(node) {
  return lineage(node).some((element) =>
    element.getAnimations().some((animation) => {
      const effect = animation.effect;
      if (animation.playState !== "running" || !(effect instanceof KeyframeEffect)) return false;
      const { progress, endTime } = effect.getComputedTiming();
      if (progress === null || !(Number(endTime) < MAX_MOVE_MS)) return false;
      return effect
        .getKeyframes()
        .some((frame) => /transform|translate|left|top|margin/.test(Object.keys(frame).join()));
    }),
  );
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
 * @param {{id: number}} owner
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

/**
 * Carries a point out of a frame, and checks that nothing here lies over it.
 * @param {{id: number, point: Point, isGuarded?: boolean, needsStill?: boolean}} inner
 * @returns {Promise<Point>}
 */
export async function passOutward({ id, point, isGuarded, needsStill }) {
  const owner = /** @type {Element} */ (resolve(id));
  const before = JSON.stringify(boundsOf(owner));
  if (needsStill) await nextFrame();
  if (JSON.stringify(boundsOf(owner)) !== before)
    throw new Refusal("moving", "its frame keeps moving");
  const { x, y, scale } = frameGeometry({ id });
  const outer = { x: x + point.x * scale.x, y: y + point.y * scale.y };
  const isInView = visiblePart(
    { left: outer.x, top: outer.y, right: outer.x + 1, bottom: outer.y + 1 },
    owner,
  );
  const hit = isInView ? elementAt(outer.x, outer.y) : null;
  if (hit !== owner) throw missed(owner, hit ?? undefined);
  if (isGuarded) armGuard(null, outer);
  return forInput(outer);
}
