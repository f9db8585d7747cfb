// Which field a target means, its focus, and the native fields that take no typed text.

import { isInReach } from "./aim.js";
import { touch } from "./changes.js";
import { watchValue } from "./confirmations.js";
import {
  descendants,
  elementOf,
  focusedElement,
  holds,
  isA,
  lineage,
  nearest,
  parentOf,
} from "./dom.js";
import { focusAndWait } from "./focus.js";
import { itemOf } from "./items.js";
import { Refusal } from "./refusal.js";
import { acceptOwnChanges, idOf, resolve } from "./registry.js";
import { hasEditContext, isDropDown, isEditor, roleOf } from "./roles.js";
import { segmentsIn } from "./segments.js";
import { hiddenInputAround, isWithdrawn, standInFor } from "./stand-ins.js";
import {
  checkedOf,
  controlOf,
  expandedOf,
  isDisabled,
  isPassword,
  isReadOnly,
  rawValueOf,
  shownValueOf,
} from "./states.js";
import { isTerminal } from "./terminals.js";
import { isShown } from "./visibility.js";

const NATIVE_FIELD = "input:not([type=hidden]),textarea,select";
const FIELD = `${NATIVE_FIELD},[contenteditable]:not([contenteditable=false]),[role=slider],[role=spinbutton]`;
const OPENER = "[role=combobox],[aria-haspopup=listbox]";
/** @type {Record<string, string | undefined>} */
const EXAMPLES = {
  date: "2026-05-01",
  time: "13:30",
  "datetime-local": "2026-05-01T13:30",
  month: "2026-05",
  week: "2026-W18",
  color: "#ff8800",
};
const STEPPED_TYPES = /^(date|time|datetime-local|month|week|range|color)$/;

/**
 * The field that a target means: itself, its label's control, the only one in it, or the widget that
 * has taken its place.
 * @param {Node} node
 * @returns {Element}
 */
export function fieldOf(node) {
  const label = !isA(elementOf(node), `${FIELD},${OPENER}`) && nearest(node, "label");
  const element = controlOf(label || elementOf(node));
  if (element instanceof HTMLOptionElement) return element.closest("select") ?? element;
  if (checkedOf(element) || hasEditContext(element)) return element;
  if (isA(element, NATIVE_FIELD)) return (isWithdrawn(element) && widgetFor(element)) || element;
  if (isA(element, FIELD)) return element;
  if (element instanceof HTMLElement && element.isContentEditable) {
    return nearest(element, "[contenteditable]") ?? document.body;
  }
  if (segmentsIn(element).length) return element;
  const inner = usable([...descendants(element).take(200)]);
  if (inner.length === 1 && !(isA(element, OPENER) && isA(inner[0], "select"))) return inner[0];
  return (
    hiddenInputAround(element) ?? (inner.length ? undefined : nearest(element, OPENER)) ?? element
  );
}

/** @param {Element[]} parts */
function usable(parts) {
  const fields = parts.filter(
    (part) =>
      (isA(part, `${FIELD},${OPENER}`) || hasEditContext(part)) &&
      isShown(part) &&
      !(isA(part, NATIVE_FIELD) && isWithdrawn(part)),
  );
  return fields.filter((field) => !fields.some((other) => other !== field && holds(field, other)));
}

/**
 * A widget is put around the field that it replaces, or right beside it.
 * @param {Element} field
 */
function widgetFor(field) {
  const around = [...lineage(parentOf(field)).take(2)];
  const opener = around.find((outer) => isA(outer, OPENER));
  if (opener) return opener;
  for (const place of [field.nextElementSibling, field.previousElementSibling, around[0]]) {
    if (!place || isA(place, `${NATIVE_FIELD},body,form`)) continue;
    if (segmentsIn(place).length) return place;
    // An editor's toolbar comes first, and may be large.
    const editable = [...place.querySelectorAll("[contenteditable]")].slice(0, 5);
    const found = usable([...new Set([place, ...descendants(place).take(200), ...editable])]);
    // A plain field beside a hidden one is another field.
    const isWidget = (/** @type {Element} */ part) =>
      isA(part, OPENER) || !isA(part, NATIVE_FIELD) || standInFor(part) || nearest(part, OPENER);
    const editors = field.localName === "textarea" ? found.filter(isEditor) : [];
    if (editors.length === 1) return editors[0];
    if (found.length === 1 && isWidget(found[0])) return found[0];
  }
  return undefined;
}

/** @type {(field: Element) => Op.FieldKind} */
function kindOf(field) {
  if (field instanceof HTMLSelectElement) return isDropDown(field) ? "dropDown" : "listBox";
  if (checkedOf(field)) return "toggle";
  const role = roleOf(field);
  if (field instanceof HTMLInputElement) {
    if (field.type === "file") return "file";
    if (STEPPED_TYPES.test(field.type)) return "stepped";
    if (isA(field, OPENER) && isReadOnly(field)) return "combobox";
    return role === "button" ? "other" : "text";
  }
  if (isTerminal(field)) return "terminal";
  if (hasEditContext(field) || standInFor(field)) return "codeEditor";
  if (field instanceof HTMLTextAreaElement) return "text";
  if (role === "slider") return "slider";
  if (role === "spinbutton") return field.hasAttribute("contenteditable") ? "segments" : "slider";
  if (isEditor(field)) return "editor";
  if (segmentsIn(field).length) return "segments";
  return isA(field, `${OPENER},[role=listbox],[role=radiogroup]`) ? "combobox" : "other";
}

/**
 * The bounds that a widget's own script keeps. The browser checks those of a plain input.
 * @param {Element} field
 */
function rangeOf(field) {
  return [field.ariaValueMin, field.ariaValueMax].map((bound) => {
    const number = parseFloat(bound ?? "");
    return Number.isFinite(number) ? number : null;
  });
}

/**
 * An editor may be a frame, which is put right after the text area that it replaces.
 * @param {Element} field
 */
function editorFrameFor(field) {
  if (field.localName === "iframe") return field;
  if (field.localName !== "textarea" || !isWithdrawn(field)) return undefined;
  const frames = [...(field.nextElementSibling?.querySelectorAll("iframe") ?? [])].filter(isShown);
  return frames.length === 1 ? frames[0] : undefined;
}

/** The body of a document that is an editor as a whole. */
export function editableRoot() {
  return document.body?.isContentEditable ? idOf(itemOf(document.body)) : null;
}

/** @param {Args.DescribeField} target */
export function describeField({ id }) {
  const node = resolve(id, true);
  const field = fieldOf(node);
  const isInput = field instanceof HTMLInputElement;
  const frame = editorFrameFor(field);
  return {
    id: field === node ? id : idOf(itemOf(field)),
    kind: kindOf(field),
    role: roleOf(field) || field.localName,
    type: isInput ? field.type : "",
    isPassword: isPassword(field),
    isChecked: checkedOf(field) === "true",
    isExpanded: expandedOf(field) === "true",
    isMultiline: !isInput && field.ariaMultiLine !== "false",
    saysMultiline: field.ariaMultiLine === "true",
    hasPopup: isA(field, `${OPENER},[aria-autocomplete=list],[aria-autocomplete=both]`),
    range: rangeOf(field),
    frame: frame && idOf(itemOf(frame)),
    isInReach: field === node && isInReach(field),
    hasDatalist: isInput && Boolean(field.list),
    optionIndex: node instanceof HTMLOptionElement ? node.index : undefined,
  };
}

/** @param {number} id */
export function takeFocus(id) {
  const node = resolve(id, true);
  touch(node);
  return focusAndWait(id, elementOf(node), focusableFor);
}

/** @param {Element} target */
function focusableFor(target) {
  const own = controlOf(target);
  const element = isA(own, `${FIELD},a,button`) ? own : (hiddenInputAround(own) ?? own);
  return hasEditContext(element)
    ? element
    : nearest(
        element,
        "a[href],button,input,select,textarea,summary,[tabindex],[contenteditable],body:read-write",
      );
}

/** @param {Args.FocusForKey} target */
export async function focusForKey({ id }) {
  const element = elementOf(resolve(id, true));
  if (element === document.body || element === document.documentElement) return;
  if (!isShown(element)) throw new Refusal("hidden", "it is not visible");
  if (isDisabled(element)) throw new Refusal("disabled", "it is disabled");
  await takeFocus(id);
}

export function focusedId() {
  const focused = focusedElement();
  if (!focused || (focused === document.body && !isEditor(focused))) return null;
  touch(focused);
  return idOf(itemOf(focused));
}

/**
 * Sets a date, time, range or colour with no event. The host then has Chrome announce it.
 * @param {Args.SetSilently} wanted
 */
export async function setSilently({ id, value }) {
  const input = /** @type {HTMLInputElement} */ (await takeFocus(id));
  if (isReadOnly(input)) throw new Refusal("read_only", "it is read-only");
  const before = input.value;
  input.value = value;
  const isSame =
    input.type === "range"
      ? value.trim() !== "" && Number(input.value) === Number(value)
      : input.value === value.toLowerCase() ||
        (input.value !== "" && input.type !== "color") ||
        value === "";
  if (!isSame) {
    input.value = before;
    const range = `a number from ${input.min || 0} to ${input.max || 100} in steps of ${input.step || 1}`;
    const form = EXAMPLES[input.type];
    throw new Refusal("bad_value", `it takes ${form ? `a value such as ${form}` : range}`);
  }
  const isAtTop =
    input.type === "range" &&
    Number(input.value) + Number(input.step || 1) > Number(input.max || 100);
  watchValue(input, input.value);
  return { value: input.value, isUnchanged: input.value === before, isAtTop };
}

/**
 * The last resort, where no key makes Chrome send the events.
 * @param {Args.SetAndAnnounce} wanted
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

/** @param {Args.HasValue} expected */
export function hasValue({ id, value, isOwn }) {
  if (isOwn) acceptOwnChanges(id);
  const field = fieldOf(resolve(id));
  const isToggle = checkedOf(field) !== undefined && /^(true|false)$/.test(value);
  if (isToggle) return checkedOf(field) === value;
  const labels = field instanceof HTMLSelectElement && shownValueOf(field);
  return rawValueOf(field) === value || labels === value;
}

/** @param {Args.ExpectValue} wanted */
export function expectValue({ id, value }) {
  watchValue(elementOf(resolve(id)), value);
}
