// The page's part in fill, select, choose_option and upload_file.

import { touch } from "./changes.js";
import {
  clip,
  descendants,
  elementOf,
  focusedElement,
  holds,
  nearest,
  Refusal,
  squash,
} from "./dom.js";
import { armKeyGuard, guardedNode, takeGuard } from "./guard.js";
import { itemOf, nameOfItem } from "./items.js";
import { acceptOwnChanges, idOf, noteSeen, resolve } from "./registry.js";
import { CONTROL_ROLES, isDropDown, isEditor, roleOf } from "./roles.js";
import { innermost, plainTest } from "./selectors.js";
import {
  checkedOf,
  controlOf,
  expandedOf,
  fileNames,
  isDisabled,
  isPassword,
  isReadOnly,
  rawValueOf,
} from "./states.js";
import { isShown } from "./visibility.js";
import { walk } from "./walk.js";

/** @import {Item} from "./walk.js" */

const FIELD_SELECTOR =
  "input:not([type=hidden]),textarea,select,[contenteditable]:not([contenteditable=false])";
const STEPPED_TYPES = /^(date|time|datetime-local|month|week|range|color)$/;
const OPTION_ROLES = /^(option|menuitem|menuitemradio|menuitemcheckbox|treeitem)$/;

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
  if (element.matches(FIELD_SELECTOR) || checkedOf(element)) return element;
  if (element instanceof HTMLElement && element.isContentEditable) {
    return nearest(element, "[contenteditable]") ?? document.body;
  }
  const inner = [...descendants(element).take(200)].filter(
    (part) => part.matches(FIELD_SELECTOR) && isShown(part),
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
function focus({ id }) {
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
  return judgeValue(boxes, value);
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
function announce(field) {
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

/** @param {HTMLOptionElement} option */
function isChoosable(option) {
  return (
    !option.matches(":disabled") && getComputedStyle(option).display !== "none" && !option.hidden
  );
}

/**
 * @param {{id: number, values: string[], isExact: boolean}} wanted
 * @returns {number[]}
 */
export function findOptions({ id, values, isExact }) {
  const select = /** @type {HTMLSelectElement} */ (resolve(id, true));
  if (values.length !== 1 && !select.multiple)
    throw new Refusal("bad_value", "it takes exactly one option");
  const options = [...select.options];
  return values.map((value) => {
    const wanted = squash(value);
    /** @type {((option: HTMLOptionElement) => boolean)[]} */
    const tests = [
      (option) => option.value === value,
      (option) => squash(option.label) === wanted,
      (option) => squash(option.label).toLowerCase() === wanted.toLowerCase(),
      (option) => !isExact && plainTest(value, false)(squash(option.label)),
    ];
    const fitting = tests.flatMap((test) => options.filter(test));
    const option = fitting.find(isChoosable);
    if (option) return option.index;
    if (fitting.length)
      throw new Refusal("disabled", `its option ${JSON.stringify(clip(value, 80))} is disabled`);
    throw new Refusal(
      "no_option",
      noOption(
        value,
        options.map((option) => option.label),
      ),
    );
  });
}

/**
 * @param {string} wanted
 * @param {string[]} labels
 */
function noOption(wanted, labels) {
  const listed = labels.slice(0, 20).map((label) => JSON.stringify(clip(label, 40)));
  const rest = labels.length > 20 ? ` and ${labels.length - 20} more` : "";
  return `it has no option ${JSON.stringify(clip(wanted, 80))}${labels.length ? `; it has ${listed.join(", ")}${rest}` : ""}`;
}

/**
 * Puts a drop-down, with no event, one key away from an option. That key then makes Chrome send
 * one trusted change, where walking through the list would send one for each option on the way.
 * @param {{id: number, index: number}} wanted
 */
export function standBeside({ id, index }) {
  const select = /** @type {HTMLSelectElement} */ (resolve(id, true));
  if (!focus({ id })) throw new Refusal("unfocused", "it does not take the focus");
  if (select.selectedIndex === index) return null;
  const options = [...select.options];
  const previous = options.slice(0, index).findLast(isChoosable);
  select.selectedIndex = previous?.index ?? -1;
  const own = new AbortController();
  changeHeard = false;
  select.addEventListener("change", () => (changeHeard = true), {
    signal: own.signal,
    capture: true,
  });
  addEventListener("input", () => (changeHeard = true), { signal: own.signal, capture: true });
  setTimeout(() => own.abort(), 5000);
  // On macOS an arrow opens the list, and a letter moves to the next option that starts with it.
  return navigator.platform.startsWith("Mac") ? ([...options[index].label][0] ?? "") : "ArrowDown";
}

let changeHeard = false;

/** @param {{id: number}} target */
export function selection({ id }) {
  acceptOwnChanges(id);
  const select = /** @type {HTMLSelectElement} */ (resolve(id));
  return {
    indices: [...select.selectedOptions].map((option) => option.index),
    isAnnounced: changeHeard,
  };
}

/** @param {{id: number, index: number}} wanted */
export function optionId({ id, index }) {
  return idOf(itemOf(/** @type {HTMLSelectElement} */ (resolve(id)).options[index]));
}

/**
 * The nodes that were shown before a combobox was opened, which are not its plain-text options.
 * @type {WeakSet<Node>}
 */
let shownBeforeOpening = new WeakSet();

/** @param {{isExpanded: boolean}} control */
export function noteBeforeOpening({ isExpanded }) {
  const others = walk().filter((item) => !isExpanded || !OPTION_ROLES.test(item.role));
  shownBeforeOpening = new WeakSet(others.map((item) => item.node));
}

/**
 * The option of a custom combobox or menu, if it is shown.
 * @param {{id: number, option: string, isExact: boolean, isOpened: boolean}} wanted
 */
export function findChoice({ id, option, isExact, isOpened }) {
  const items = walk();
  noteSeen(items);
  /** @type {Element | undefined} */
  let control;
  try {
    control = elementOf(resolve(id));
  } catch {
    // Opening may replace the control.
  }
  const parts = control ? [control, ...descendants(control).take(20)] : [];
  const lists = parts.flatMap((part) => {
    const root = /** @type {Document | ShadowRoot} */ (part.getRootNode());
    const ids = `${part.getAttribute("aria-controls") ?? ""} ${part.getAttribute("aria-owns") ?? ""}`;
    return ids.split(" ").flatMap((name) => (name && root.getElementById(name)) || []);
  });
  /** @param {Item} item */
  const isOffered = ({ node, role, isSilent }) => {
    if (isSilent || node === control || node instanceof HTMLOptionElement) return false;
    if (lists.some((list) => holds(list, node))) return true;
    const isInside = control && holds(control, node);
    if (isInside && (OPTION_ROLES.test(role) || /^(radio|tab)$/.test(role))) return true;
    return (
      isOpened && !shownBeforeOpening.has(node) && (!lists.some(isShown) || OPTION_ROLES.test(role))
    );
  };
  const offered = items.filter(isOffered);
  const whole = plainTest(option, true);
  /** @type {((name: string) => boolean)[]} */
  const tests = [whole, (name) => name.toLowerCase() === squash(option).toLowerCase()];
  if (!isExact) tests.push(plainTest(option, false));
  for (const fits of tests) {
    const fitting = offered.filter(
      (item) => fits(nameOfItem(item)) || fits(squash(item.texts[0]?.data)),
    );
    const found =
      fitting.find((item) => OPTION_ROLES.test(item.role)) ??
      fitting.find((item) => CONTROL_ROLES.has(item.role)) ??
      innermost(fitting)[0];
    if (found) return { id: idOf(found) };
  }
  const options = offered.filter((item) => OPTION_ROLES.test(item.role));
  const names = (options.length ? options : offered).map(nameOfItem).filter(Boolean);
  const scroller =
    offered.find((item) => item.isScrollable) ??
    items.find((item) => item.isScrollable && options[0] && holds(item.node, options[0].node));
  return {
    problem: noOption(option, names),
    isOpen: options.length > 0,
    scroller: scroller && idOf(scroller),
  };
}

/**
 * The file input that a target is, labels, or is alone in holding.
 * @param {{id: number}} target
 */
export function fileInputOf({ id }) {
  const element = elementOf(resolve(id, true));
  /** @param {Element} part */
  const isFileInput = (part) => part instanceof HTMLInputElement && part.type === "file";
  const own = controlOf(nearest(element, "label") ?? element);
  const inner = [...descendants(element).take(200)].filter(isFileInput);
  const input = [element, own].find(isFileInput) ?? (inner.length === 1 ? inner[0] : undefined);
  if (input && isDisabled(input)) throw new Refusal("disabled", "it is disabled");
  return input ? idOf(itemOf(input)) : null;
}

/**
 * Unlike a click, this opens the chooser of a hidden input with no untrusted event.
 * @param {{id: number}} target
 */
export function openChooser({ id }) {
  /** @type {HTMLInputElement} */ (resolve(id)).showPicker();
}

/**
 * @param {HTMLInputElement} input
 * @param {{name: string, mimeType: string, base64: string}} file
 */
export function giveFile(input, { name, mimeType, base64 }) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const transfer = new DataTransfer();
  transfer.items.add(new File([bytes], name, { type: mimeType }));
  input.files = transfer.files;
  if (!fileNames(input).length) throw new Refusal("failed", "the input did not take the file");
  announce(input);
}
