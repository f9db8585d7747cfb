// The page's part in fill and press.

import { touch } from "./changes.js";
import { descendants, elementOf, focusedElement, holds, isA, nearest, Refusal } from "./dom.js";
import { armKeyGuard, guardedNode, takeGuard } from "./guard.js";
import { itemOf } from "./items.js";
import { acceptOwnChanges, idOf, resolve } from "./registry.js";
import { isDropDown, isEditor, roleOf } from "./roles.js";
import {
  checkedOf,
  controlOf,
  expandedOf,
  isDisabled,
  isPassword,
  isReadOnly,
  rawValueOf,
  typedSecrets,
} from "./states.js";
import { isShown } from "./visibility.js";

const FIELD_SELECTOR =
  "input:not([type=hidden]),textarea,select,[contenteditable]:not([contenteditable=false])";
const STEPPED_TYPES = /^(date|time|datetime-local|month|week|range|color)$/;

/**
 * The field that a target means: itself, its label's control, or the only one in it.
 * @param {Node} node
 */
function fieldOf(node) {
  const element = controlOf(
    nearest(node, "label") && !elementOf(node).matches(FIELD_SELECTOR)
      ? /** @type {Element} */ (nearest(node, "label"))
      : elementOf(node),
  );
  if (element instanceof HTMLOptionElement) return element.closest("select") ?? element;
  if (isA(element, FIELD_SELECTOR) || checkedOf(element)) return element;
  if (element instanceof HTMLElement && element.isContentEditable) {
    return nearest(element, "[contenteditable]") ?? document.body;
  }
  const inner = [...descendants(element).take(200)].filter(
    (part) => isA(part, FIELD_SELECTOR) && isShown(part),
  );
  return inner.length === 1 ? inner[0] : element;
}

/** @param {Element} field */
function kindOf(field) {
  if (field instanceof HTMLSelectElement) return isDropDown(field) ? "dropDown" : "listBox";
  if (checkedOf(field)) return "toggle";
  if (field instanceof HTMLInputElement) {
    if (field.type === "file") return "file";
    if (STEPPED_TYPES.test(field.type)) return "stepped";
    return roleOf(field) === "button" ? "other" : "text";
  }
  return field instanceof HTMLTextAreaElement || isEditor(field) ? "text" : "other";
}

/** @param {{id: number}} target */
export function describeField({ id }) {
  const node = resolve(id, true);
  const field = fieldOf(node);
  return {
    id: field === node ? id : idOf(itemOf(field)),
    kind: kindOf(field),
    role: roleOf(field) || field.localName,
    type: field instanceof HTMLInputElement ? field.type : "",
    isPassword: isPassword(field),
    isChecked: checkedOf(field) === "true",
    isExpanded: expandedOf(field) === "true",
    isReadOnly: isReadOnly(field),
    optionIndex: node instanceof HTMLOptionElement ? node.index : undefined,
  };
}

/**
 * @param {{id: number}} target
 * @returns {boolean} Whether it took the focus.
 */
export function focus({ id }) {
  const node = resolve(id, true);
  const element = controlOf(elementOf(node));
  const focusable = nearest(
    element,
    "a[href],button,input,select,textarea,summary,[tabindex],[contenteditable],body:read-write",
  );
  touch(node);
  if (focusable instanceof HTMLElement || focusable instanceof SVGElement) focusable.focus();
  return Boolean(focusable && holds(focusable, focusedElement()));
}

/** @param {{id: number}} target */
export function focusForKey({ id }) {
  const element = elementOf(resolve(id, true));
  if (element === document.body || element === document.documentElement) return;
  if (!isShown(element)) throw new Refusal("hidden", "it is not visible");
  if (isDisabled(element)) throw new Refusal("disabled", "it is disabled");
  if (!focus({ id })) throw new Refusal("unfocused", "it does not take the focus");
}

export function focusedId() {
  const focused = focusedElement();
  const isNone = !focused || (focused === document.body && !isEditor(focused));
  if (focused && !isNone) touch(focused);
  return isNone ? null : idOf(itemOf(focused));
}

/**
 * Focuses a field and selects its content, so that typing replaces it.
 * @param {{id: number, isSlow: boolean}} target `isSlow` marks a second try.
 */
export function beginTyping({ id, isSlow }) {
  const field = elementOf(resolve(id, true));
  if (!focus({ id })) throw new Refusal("unfocused", "it does not take the focus");
  // Some fields are read-only until they have the focus, to keep autofill out.
  if (isReadOnly(field)) throw new Refusal("read_only", "it is read-only");
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) field.select();
  else getSelection()?.selectAllChildren(field);
  armKeyGuard(field);
  const before = rawValueOf(field) ?? "";
  if (!isSlow) typedOver.set(field, before);
  return {
    isEmpty: before === "" && !field.querySelector("img"),
    isEditor: isEditor(field),
    isMultiline: !(field instanceof HTMLInputElement),
  };
}

/**
 * Chrome takes minutes to insert many lines as input. The key that follows announces them.
 * @param {{id: number, text: string}} bulk
 */
export function putBulk({ id, text }) {
  const field = resolve(id);
  if (!(field instanceof HTMLTextAreaElement))
    throw new Refusal("bad_value", "it takes at most 1000 lines at once");
  field.value = field.maxLength > 0 ? text.slice(0, field.maxLength - 1) : text;
}

/** @type {WeakMap<Element, string>} */
const typedOver = new WeakMap();

/** @param {string} text */
function essence(text) {
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");
}

/**
 * Compares a field with what was typed, here, as a password must not leave the page.
 * @param {{id: number, value: string}} typed
 */
export function endTyping({ id, value }) {
  const last = guardedNode();
  acceptOwnChanges(id);
  if (takeGuard() === "missed") return "diverted";
  const first = elementOf(resolveTyped(id, last));
  const boxes =
    last && last !== first && last.isConnected ? boxesBetween(first, elementOf(last)) : [first];
  const verdict = judgeValue(boxes, value);
  const isReplaced = !typedSecrets.get(first)?.some((secret) => value.includes(secret));
  if (verdict === "same" && isReplaced) typedSecrets.delete(first);
  return verdict;
}

/** @param {{id: number, value: string}} typed */
export function compareTyped({ id, value }) {
  acceptOwnChanges(id);
  return judgeValue([elementOf(resolve(id))], value);
}

/**
 * @param {Element[]} boxes
 * @param {string} value
 */
function judgeValue(boxes, value) {
  const [first] = boxes;
  const actual = boxes.map((box) => rawValueOf(box) ?? "").join("");
  /** @param {string} text */
  const lines = (text) =>
    isEditor(first) ? text.replace(/\s*\n\s*/g, "\n").trim() : text.replace(/\r\n?/g, "\n");
  if (lines(actual) === lines(value)) return boxes.length > 1 ? "spread" : "same";
  if (
    value.trim() &&
    actual.trim() &&
    Math.abs(Number(value) - Number(actual)) > 0 &&
    !value.startsWith(actual) &&
    actual !== typedOver.get(first)
  ) {
    return "altered";
  }
  const [wanted, got] = [essence(value), essence(actual)];
  if (wanted && got.includes(wanted) && got.length - wanted.length <= 3) return "formatted";
  if (!actual || actual === typedOver.get(first) || (wanted && !got))
    return wanted.startsWith(got) && got ? "cut" : "rejected";
  // A mask that moves the caret a frame late, or that cannot see a selection, needs slower keys.
  const sorted = (/** @type {string} */ text) => [...text].sort().join("");
  const old = essence(typedOver.get(first) ?? "");
  if (sorted(got) === sorted(wanted) || (old && got.startsWith(old + wanted.slice(0, 1))))
    return "jumbled";
  return wanted.startsWith(got) ? "cut" : "altered";
}

/**
 * @param {number} id
 * @param {Node | null | undefined} last
 */
function resolveTyped(id, last) {
  try {
    return resolve(id);
  } catch (error) {
    if (last?.isConnected) return last;
    throw error;
  }
}

/**
 * @param {Element} first
 * @param {Element} last
 */
function boxesBetween(first, last) {
  const around = nearest(first, ":has(input ~ * input, input ~ input, * ~ * input)") ?? first;
  const all = [...(around.contains(last) ? around : document).querySelectorAll("input")];
  return all.slice(
    all.findIndex((box) => box === first),
    all.findIndex((box) => box === last) + 1,
  );
}

/**
 * Sets a date, time, range or colour with no event. The host then has Chrome announce it.
 * @param {{id: number, value: string}} wanted
 */
export function setSilently({ id, value }) {
  const input = /** @type {HTMLInputElement} */ (resolve(id, true));
  if (!focus({ id })) throw new Refusal("unfocused", "it does not take the focus");
  if (isReadOnly(input)) throw new Refusal("read_only", "it is read-only");
  const before = input.value;
  input.value = value;
  const isNumber =
    input.type === "range" && value.trim() !== "" && Number(input.value) === Number(value);
  const isSame =
    input.type === "range"
      ? isNumber
      : input.value === value.toLowerCase() ||
        (input.value !== "" && input.type !== "color") ||
        value === "";
  if (!isSame) {
    input.value = before;
    const range = `a number from ${input.min || 0} to ${input.max || 100} in steps of ${input.step || 1}`;
    const forms = {
      date: "2026-05-01",
      time: "13:30",
      "datetime-local": "2026-05-01T13:30",
      month: "2026-05",
      week: "2026-W18",
      color: "#ff8800",
    };
    const form = new Map(Object.entries(forms)).get(input.type);
    throw new Refusal("bad_value", `it takes ${form ? `a value such as ${form}` : range}`);
  }
  const isAtTop =
    input.type === "range" &&
    Number(input.value) + Number(input.step || 1) > Number(input.max || 100);
  return { value: input.value, isUnchanged: input.value === before, isAtTop };
}

/**
 * The last resort, where no key makes Chrome send the events.
 * @param {{id: number, value?: string, index?: number}} wanted
 */
export function setAndAnnounce({ id, value, index }) {
  const field = resolve(id);
  if (field instanceof HTMLSelectElement) field.selectedIndex = index ?? -1;
  else if (field instanceof HTMLInputElement) field.value = value ?? "";
  announce(field);
}

/** @param {Node} field */
export function announce(field) {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/**
 * @param {{id: number, value: string, isOwn?: boolean}} expected
 */
export function hasValue({ id, value, isOwn }) {
  if (isOwn) acceptOwnChanges(id);
  const field = fieldOf(resolve(id));
  const isToggle = checkedOf(field) !== undefined && /^(true|false)$/.test(value);
  if (isToggle) return checkedOf(field) === value;
  const labels =
    field instanceof HTMLSelectElement &&
    [...field.selectedOptions].map((option) => option.label).join(", ");
  return rawValueOf(field) === value || labels === value;
}
