// Facts about one element: for an action's result, inspect and the checks.

import { beginStillnessCheck } from "./aim.js";
import { boundsOf, rectOf } from "./boxes.js";
import { touch } from "./changes.js";
import {
  clip,
  descendants,
  elementAt,
  elementOf,
  focusedElement,
  HOVERED,
  isA,
  isFrame,
  lineage,
  nearest,
} from "./dom.js";
import { surfacesOf } from "./hit-test.js";
import { itemOf, nameOfItem, textIn } from "./items.js";
import { nameOf } from "./names.js";
import { afterRedraw, placeInTree } from "./redraw.js";
import { Refusal } from "./refusal.js";
import { acceptOwnChanges, idOf, peek, resolve, takeHealed } from "./registry.js";
import { CONTROL_ROLES, isDropDown, roleOf, testIdOf } from "./roles.js";
import { rowOf } from "./rows.js";
import { pageScroller } from "./scrolling.js";
import { plainTest } from "./selectors.js";
import { isAssistiveSwitch } from "./stand-ins.js";
import {
  checkedOf,
  controlOf,
  fileNames,
  hasFocus,
  isPassword,
  shownValueOf,
  valueOf,
} from "./states.js";
import { isShown, visualView } from "./visibility.js";
import { renewCause } from "./work.js";

/** @import {Place} from "./redraw.js" */

const MAX_VALUE_LENGTH = 2000;
const USUAL_STYLES =
  "display visibility opacity position cursor pointerEvents overflow overflowX overflowY zIndex flexDirection justifyContent alignItems".split(
    " ",
  );

/**
 * The text of a small element. A large one's would cost as much as a snapshot.
 * @param {Element | undefined} element
 */
function briefText(element) {
  return (element && isSmall(element) && clip(textIn(element), 200)) || undefined;
}

/** @param {Element} element */
function isSmall(element) {
  return !descendants(element).drop(150).next().value;
}

/**
 * A long name is left out and not cut, as half a secret could not be masked.
 * @param {Node} node
 */
function briefName(node) {
  const element = elementOf(node);
  const role = roleOf(element);
  let name = "";
  if (node instanceof Text || isSmall(element)) name = nameOfItem(itemOf(node));
  else if (CONTROL_ROLES.has(role)) name = nameOf(element, role);
  return name && name.length <= 200 ? name.toWellFormed() : undefined;
}

/** @param {Node} node */
function surroundingsOf(node) {
  const owner = nearest(
    node,
    "select,[role=combobox],[role=listbox],[role=radiogroup],[aria-haspopup]",
  );
  const row = rowOf(node);
  const isInRow = row?.isCollection && row.element !== node;
  return {
    owner,
    checked: checkedOf(controlOf(elementOf(node))),
    ownerText: briefText(owner),
    row: isInRow ? row : undefined,
    rowText: isInRow ? briefText(row.element) : undefined,
  };
}

/** @type {Map<number, ReturnType<typeof surroundingsOf> & {place: Place}>} */
const beforeAction = new Map();

/** @param {Args.Check} target */
export function check({ id, isForAction }) {
  resolve(id, isForAction);
}

/** @param {Args.MarkTarget} target */
export function markTarget({ id }) {
  const node = resolve(id, true);
  if (beforeAction.size > 200) beforeAction.clear();
  beforeAction.set(id, { ...surroundingsOf(node), place: placeInTree(node) });
  beginStillnessCheck(node);
  const select = node instanceof HTMLOptionElement ? node.closest("select") : node;
  const kind = {
    isOption: node instanceof HTMLOptionElement,
    isDropDown: Boolean(select && isDropDown(select)),
    isFrame: node instanceof Element && isFrame(node),
    isAssistive: isAssistiveSwitch(node),
    isCanvas: elementOf(node).localName === "canvas",
  };
  return { kind, name: briefName(node) };
}

/**
 * What a screen reader does, for a control that no pointer reaches.
 * @param {Args.Activate} target
 */
export function activate({ id }) {
  renewCause();
  /** @type {HTMLElement} */ (resolve(id, true)).click();
}

/** @param {Args.Probe} target */
export function probe({ id, isOwn }) {
  const before = beforeAction.get(id);
  beforeAction.delete(id);
  const healed = takeHealed(id) || undefined;
  const node = afterRedraw(id, before?.place);
  if (!node) return { state: { stillAttached: false, healed }, isUntoggled: false };
  if (isOwn) acceptOwnChanges(id);
  const control = controlOf(elementOf(node));
  const { owner, ownerText, row, rowText } = surroundingsOf(node);
  const checked = checkedOf(control);
  const isFileInput = control instanceof HTMLInputElement && control.type === "file";
  const value = shownValueOf(control) === undefined ? undefined : valueOf(control);
  const wrapper = lineage(node)
    .take(5)
    .find((element) => roleOf(element) || testIdOf(element));
  const isSetRadio = checked === "true" && /radio/.test(roleOf(control));
  const state = {
    stillAttached: true,
    healed,
    focused: hasFocus(elementOf(node)),
    checked: checked === undefined ? undefined : checked === "true",
    value: value === undefined ? undefined : clip(value, MAX_VALUE_LENGTH),
    files: isFileInput ? fileNames(control) : undefined,
    displayText: briefText(wrapper),
    ownerControl: owner && {
      label: clip(nameOfItem(itemOf(owner)), 80) || undefined,
      displayTextBefore: before?.ownerText,
      displayTextAfter: ownerText,
      changed: Boolean(before) && before?.ownerText !== ownerText,
    },
    container: row && {
      kind: isA(row.element, "tr,[role=row]") ? "table" : "list",
      rowKey: row.keys.find((key) => rowText?.includes(key)),
      rowText,
      changed: Boolean(before) && before?.rowText !== rowText,
    },
  };
  return {
    state,
    isUntoggled: checked !== undefined && checked === before?.checked && !isSetRadio,
  };
}

/** @type {Element | null} */
let focusedBefore = null;

/** @param {Args.HitAt} place */
export function hitAt({ point: { x, y } }) {
  if (!(x >= 0 && y >= 0 && x < innerWidth && y < innerHeight)) {
    throw new Refusal(
      "bad_value",
      `it is outside the viewport, which is ${innerWidth} by ${innerHeight}`,
    );
  }
  const element = elementAt(x, y);
  const hasFocusMoved = focusedBefore !== focusedElement();
  focusedBefore = focusedElement();
  if (element) touch(element);
  const hit = element && {
    tag: clip(element.localName, 60),
    role: roleOf(element) || undefined,
    text: briefText(element),
  };
  return { hit, hasFocusMoved };
}

/** @param {Args.IdAt} place */
export function idAt({ point }) {
  hitAt({ point });
  return idOf(itemOf(elementAt(point.x, point.y) ?? document.documentElement));
}

export function address() {
  return { url: location.href, title: document.title.toWellFormed() };
}

export function viewport() {
  const { offsetLeft, offsetTop, pageLeft, pageTop, width, height, scale } = visualView();
  const { scrollWidth, scrollHeight } = pageScroller();
  return {
    offset: { x: offsetLeft, y: offsetTop },
    visible: { x: pageLeft, y: pageTop, width, height },
    scrollWidth,
    scrollHeight,
    pixelRatio: devicePixelRatio,
    pinch: scale,
  };
}

/** @param {Args.Inspect} wanted */
export function inspect({ id, styles }) {
  const node = resolve(id);
  const element = elementOf(node);
  const computed = getComputedStyle(element);
  /** @param {string} name */
  const styleOf = (name) =>
    computed.getPropertyValue(
      name.startsWith("--") ? name : name.replace(/[A-Z]/g, "-$&").toLowerCase(),
    );
  return {
    found: true,
    box: rectOf(boundsOf(node)),
    styles: Object.fromEntries(
      [...USUAL_STYLES, ...(styles ?? [])].map((name) => [name, clip(styleOf(name), 500)]),
    ),
    overflowing: {
      x: element.scrollWidth > element.clientWidth,
      y: element.scrollHeight > element.clientHeight,
    },
    visible: isShown(node),
    childCount: element.childElementCount,
  };
}

/** @param {Args.IsVisible} target */
export function isVisible({ id }) {
  const node = resolve(id);
  const { left, top, right, bottom } = boundsOf(node);
  return isShown(node) && right > left && bottom > top;
}

/** @param {Args.IsHovered} target */
export function isHovered({ id }) {
  const node = peek(id);
  return (
    !node?.isConnected || surfacesOf(node).some((surface) => elementOf(surface).matches(HOVERED))
  );
}

/** @param {Args.FactsOf} wanted */
export function factsOf({ id, attribute, claim, isExact }) {
  const node = resolve(id);
  const element = elementOf(node);
  const control = controlOf(element);
  const isSecret = attribute?.toLowerCase() === "value" && isPassword(element);
  const given = attribute ? element.getAttribute(attribute) : null;
  const text = attribute ? "" : textIn(node);
  return {
    text: clip(text, 1_000_000),
    hasClaim: claim !== undefined && plainTest(claim, isExact)(text),
    value: valueOf(control)?.toWellFormed(),
    isPassword: isPassword(control),
    attribute: isSecret && given ? "filled" : given?.toWellFormed(),
  };
}
