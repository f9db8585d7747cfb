// Gets a node ready for input: in view, uncovered, still and enabled.

import { boundsKey, boundsOf, boxesOf, forInput, frameGeometry, reveal } from "./boxes.js";
import { mutationCount, touch } from "./changes.js";
import { describeCover } from "./describe.js";
import { elementAt, elementOf, holds, lineage, nearest, nextFrame, parentOf } from "./dom.js";
import { armGuard } from "./guard.js";
import { aimPoint, surfacesOf } from "./hit-test.js";
import { Refusal } from "./refusal.js";
import { resolve } from "./registry.js";
import { CONTROL_ROLES, roleOf } from "./roles.js";
import { controlOf, isDisabled } from "./states.js";
import { isPlainlyVisible, paneAround, visiblePart } from "./visibility.js";

const MAX_MOVE_MS = 3000;

/** An older measurement does not tell whether a node is still now. */
const MAX_CHECK_AGE_MS = 50;

/** @type {ScrollLogicalPosition[]} */
const ALIGNMENTS = ["center", "end", "start"];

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
  const top = isBelow ? own.top - other.bottom - 1 : own.bottom - other.top + 1;
  (paneAround(parentOf(node)) ?? window).scrollBy({ top, behavior: "instant" });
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
let stillnessCheck;

/**
 * Starts watching a node for movement early, so that `aim` need not wait a whole frame for it.
 * @param {Node} node
 */
export function beginStillnessCheck(node) {
  const [bounds, mutations] = [boundsKey(node), mutationCount()];
  stillnessCheck = { node, bounds, mutations, frame: nextFrame(), at: performance.now() };
}

function takeStillnessCheck() {
  const taken = stillnessCheck;
  stillnessCheck = undefined;
  return taken && performance.now() - taken.at < MAX_CHECK_AGE_MS ? taken : undefined;
}

/**
 * @param {Args.Aim} aim
 * @returns {Promise<Op.Point>}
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
  const earlier = takeStillnessCheck();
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
    const before = boundsKey(surface);
    const isWatched = !hasScrolled && earlier?.node === surface && earlier.bounds === before;
    await (isWatched && earlier.mutations === mutationCount() ? earlier.frame : nextFrame());
    const isMoving = boundsKey(surface) !== before || isAnimated(surface);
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
 * Whether a field can be typed in as it is, so that `aim` has nothing to do or to refuse.
 * @param {Element} field
 */
export function isInReach(field) {
  touch(field);
  return window === top && !isDisabled(field) && Boolean(aimPoint(field).point);
}

/** @param {Args.PointInView} target */
export function pointInView({ id }) {
  const { point } = aimPoint(resolve(id));
  return point && forInput(point);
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
 * Converts a point in a frame to this document's coordinates, and checks that nothing covers it.
 * @param {Args.PassOutward} inner
 * @returns {Promise<Op.Point>}
 */
export async function passOutward({ id, point, isGuarded, needsStill }) {
  const owner = /** @type {Element} */ (resolve(id));
  const before = boundsKey(owner);
  if (needsStill) await nextFrame();
  if (boundsKey(owner) !== before) throw new Refusal("moving", "its frame keeps moving");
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
