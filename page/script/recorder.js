// Reports what the person does in one document, for `tabwire routine record`. It runs in a world of
// its own, and only listens. clients/routine/src/record turns its reports into steps.

import { elementOf, holds, isA, lineage, nearest, rulesOf, squash } from "./dom.js";
import { itemOf, nameOfItem } from "./items.js";
import { withLookAlikes } from "./look-alikes.js";
import { pruningAfter } from "./outline.js";
import { hasEditContext, isEditor } from "./roles.js";
import { hiddenInputAround } from "./stand-ins.js";
import { checkedOf, controlOf, isPassword, rawValueOf } from "./states.js";
import { walk } from "./walk.js";

/** @import {Item} from "./item.js" */

/** About as much of a page as a run reads. */
const ITEMS_TO_READ = 3000;
const DRAG_PX = 24;
const MESSAGE_DELAY_MS = 150;
const MAX_MESSAGE_LENGTH = 120;

const LIVE_REGIONS = "[role=alert],[role=status],[aria-live=polite],[aria-live=assertive]";
const UNTYPED_INPUTS = /^(checkbox|radio|button|submit|reset|image|file)$/;
const SECRET_FIELDS = /one-time-code|cc-(number|csc)/;
const CARET_KEYS = /^(Arrow\w+|Home|End|Page\w+|Backspace|Delete|Insert)$/;
const SILENT_KEYS = /^(Tab|Shift|Control|Alt|AltGraph|Meta|CapsLock|Dead|Process|Unidentified)$/;
const BROWSER_KEYS = /^(F5|F11|F12|(ControlOrMeta|Alt)\+.*(\b[cflrtw\d]|[-+=]|Left|Right))$/i;
const REVEALING_STYLES = ["display", "visibility", "opacity", "position", "left"];

/** @type {(report: object) => void} */
let send = () => {};

/**
 * The field that is being typed in, as it was before the first key.
 * @type {{field: Element, target: object, value: string | undefined} | undefined}
 */
let editing;

/** @type {PointerEvent | undefined} */
let lastPress;

/** @type {WeakMap<Node, number>} */
const numbers = new WeakMap();
let lastNumber = 0;

/** @param {string} binding The function that takes each report as JSON. */
export function record(binding) {
  if (Reflect.has(globalThis, "isRecording")) return;
  Reflect.set(globalThis, "isRecording", true);
  send = (report) => Reflect.get(globalThis, binding)?.(JSON.stringify(report));
  const stopped = new AbortController();
  const mark = window === top ? newMark() : undefined;
  /** @type {Record<string, (event: any) => void>} */
  const listeners = {
    pointerdown: onPress,
    pointerup: onRelease,
    dragstart: () => send({ kind: "drag" }),
    drop: (event) => event.dataTransfer?.files.length && send({ kind: "drag" }),
    dblclick: () => send({ kind: "doubleClick" }),
    keydown: onKey,
    keyup: reportEdit,
    // Enter in a single line edits nothing, and the page may then clear the field.
    beforeinput: (event) =>
      (event.inputType !== "insertLineBreak" || !isA(targetOf(event), "input")) &&
      beginEdit(targetOf(event)),
    paste: (event) => beginEdit(targetOf(event)),
    input: onInput,
    cancel: (event) => isA(targetOf(event), "input") && send({ kind: "noFiles" }),
  };
  const options = { capture: true, signal: stopped.signal };
  const trusted = Object.entries(listeners).map(([type, listener]) => ({
    type,
    listener: (/** @type {Event} */ event) => event.isTrusted && listener(event),
  }));
  const stop = () => (stopped.abort(), rewrites.disconnect(), changes.disconnect(), mark?.remove());
  const listen = () => {
    for (const { type, listener } of trusted) addEventListener(type, listener, options);
    addEventListener("tabwire:release", stop, options);
    if (mark && !mark.isConnected) document.documentElement?.append(mark);
  };
  // `document.open()` removes every listener, and editors use it on their frames.
  const rewrites = new MutationObserver(listen);
  rewrites.observe(document, { childList: true });
  const changes = new MutationObserver(onChanges);
  changes.observe(document, { childList: true, characterData: true, subtree: true });
  addEventListener("DOMContentLoaded", listen, options);
  addEventListener("DOMContentLoaded", reportLoadedMessage, options);
  listen();
}

/** @type {Set<Element>} */
const changedRegions = new Set();

/** @param {MutationRecord[]} records */
function onChanges(records) {
  if (document.readyState === "loading") return;
  const isScheduled = changedRegions.size > 0;
  for (const { target, addedNodes } of records) {
    const around = (target instanceof Element ? target : target.parentElement)?.closest(
      LIVE_REGIONS,
    );
    const added = [...addedNodes].filter((node) => node instanceof Element);
    const inside = added.map((it) =>
      it.matches(LIVE_REGIONS) ? it : it.querySelector(LIVE_REGIONS),
    );
    for (const region of [around, ...inside]) if (region) changedRegions.add(region);
  }
  if (changedRegions.size && !isScheduled) setTimeout(reportMessage, MESSAGE_DELAY_MS);
}

function reportLoadedMessage() {
  for (const region of document.querySelectorAll(LIVE_REGIONS)) changedRegions.add(region);
  reportMessage();
}

/** What a live region has announced, if the page also shows it. */
function reportMessage() {
  const said = [...changedRegions].map((region) => squash(region.textContent)).join("\n");
  changedRegions.clear();
  if (editing || !said.trim()) return;
  const items = walk(document.documentElement, pruningAfter(ITEMS_TO_READ));
  const texts = items.filter((item) => !item.isControl && !item.isSilent).map(nameOfItem);
  const isWhole = (/** @type {string} */ text) =>
    text.includes(" ") || said.split("\n").includes(text);
  const told = texts.filter((it) => it && it.length <= MAX_MESSAGE_LENGTH && said.includes(it));
  for (const text of told.filter(isWhole).slice(0, 5))
    send({ kind: "message", text: text.toWellFormed() });
}

function newMark() {
  const mark = document.createElement("div");
  mark.dataset.tabwireMarks = "recording";
  const label = document.createElement("div");
  label.textContent = "● tabwire is recording";
  label.style.cssText =
    "all:initial;position:fixed;left:12px;bottom:12px;z-index:2147483647;pointer-events:none;" +
    "padding:6px 12px;border-radius:16px;background:#b3261e;color:#fff;font:600 13px system-ui";
  mark.attachShadow({ mode: "closed" }).append(label);
  return mark;
}

/** @param {Event} event */
function targetOf(event) {
  const [first] = event.composedPath();
  return first instanceof Node ? elementOf(first) : document.documentElement;
}

/**
 * The control that an element is part of, or else its text.
 * @param {Element} element
 */
function locate(element) {
  const items = walk(document.documentElement, pruningAfter(ITEMS_TO_READ));
  const controls = items.filter((item) => item.isControl && !item.isSilent);
  /** @param {Element} outer */
  const controlAt = (outer) =>
    controls.find(({ node }) => node === outer) ??
    controls.find(({ node }) => controlOf(elementOf(node)) === controlOf(outer));
  const item =
    lineage(hiddenInputAround(element) ?? element)
      .map(controlAt)
      .find(Boolean) ??
    items.find(({ texts }) => texts.some((text) => text.parentNode === element)) ??
    itemOf(element);
  return { item, items };
}

/** @param {{item: Item, items: Item[]}} found */
function described({ item, items }) {
  if (!numbers.has(item.node)) numbers.set(item.node, ++lastNumber);
  return { number: numbers.get(item.node), nodes: withLookAlikes(item, items) };
}

/** @param {PointerEvent} event */
function onPress(event) {
  endEdit();
  lastPress = event;
  const element = targetOf(event);
  // Its choice comes as an input event.
  if (nearest(element, "select")) return;
  const found = locate(element);
  const hovered = hoveredFor(found);
  if (hovered) send({ kind: "hover", target: described({ ...found, item: hovered }) });
  reportPress(found, {
    button: ["left", "middle", "right"][event.button] ?? "left",
    modifiers: modifiersOf(event),
    isClickable: found.item.isControl || getComputedStyle(element).cursor === "pointer",
  });
}

/** @param {PointerEvent} event */
function onRelease(event) {
  const { clientX, clientY } = lastPress ?? event;
  const hasMoved = Math.hypot(event.clientX - clientX, event.clientY - clientY) > DRAG_PX;
  if (!lastPress || !hasMoved || targetOf(event) === document.documentElement) return;
  const held = targetOf(lastPress);
  const isOnScrollBar =
    held.clientWidth > 0 &&
    (lastPress.offsetX > held.clientWidth || lastPress.offsetY > held.clientHeight);
  if (!isOnScrollBar && !fieldAt(held) && getSelection()?.isCollapsed) send({ kind: "drag" });
}

/**
 * @param {{item: Item, items: Item[]}} found
 * @param {object} [how]
 */
function reportPress(found, how = { button: "left", modifiers: [], isClickable: true }) {
  const state = /^(checkbox|switch)$/.test(found.item.role)
    ? checkedOf(controlOf(elementOf(found.item.node)))
    : undefined;
  const target = described(found);
  send(
    state ? { kind: "check", target, isOn: state !== "true" } : { kind: "press", target, ...how },
  );
}

/**
 * The first control of the row or menu whose `:hover` rule has brought the item into view.
 * @param {{item: Item, items: Item[]}} found
 */
function hoveredFor({ item, items }) {
  const element = elementOf(item.node);
  for (const selector of [...document.styleSheets].flatMap(revealingSelectors)) {
    const outer = selector.slice(0, selector.lastIndexOf(":hover"));
    if (![selector, outer].every((part) => CSS.supports(`selector(${part})`))) continue;
    const revealed = nearest(element, selector);
    const host = revealed?.parentElement && nearest(revealed.parentElement, outer);
    const isHandle = (/** @type {Item} */ { node, isControl }) =>
      isControl && host && holds(host, node) && !holds(revealed, node);
    const handle = items.find(isHandle);
    if (handle) return handle;
  }
  return undefined;
}

/**
 * @param {CSSStyleSheet | CSSGroupingRule} holder
 * @returns {string[]}
 */
function revealingSelectors(holder) {
  return [...(rulesOf(holder) ?? [])].flatMap((rule) => {
    if (!(rule instanceof CSSStyleRule))
      return rule instanceof CSSGroupingRule ? revealingSelectors(rule) : [];
    const reveals = () => REVEALING_STYLES.some((name) => rule.style.getPropertyValue(name));
    if (!rule.selectorText.includes(":hover") || !reveals()) return [];
    return rule.selectorText.split(/,(?![^(]*\))/).filter((one) => /:hover[^(),]*[ >]\S/.test(one));
  });
}

/** @param {KeyboardEvent | PointerEvent} event */
function modifiersOf({ ctrlKey, metaKey, altKey, shiftKey }) {
  const held = { ControlOrMeta: ctrlKey || metaKey, Alt: altKey, Shift: shiftKey };
  return Object.entries(held).flatMap(([name, isHeld]) => (isHeld ? name : []));
}

/** @param {Element} element */
function fieldAt(element) {
  if (element instanceof HTMLInputElement)
    return UNTYPED_INPUTS.test(element.type) ? undefined : element;
  if (element instanceof HTMLTextAreaElement || hasEditContext(element)) return element;
  const isEditable = element instanceof HTMLElement && element.isContentEditable;
  return isEditable ? (lineage(element).find(isEditor) ?? element) : undefined;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (!event.key || SILENT_KEYS.test(event.key) || event.isComposing) return;
  const element = targetOf(event);
  const field = fieldAt(element);
  const key = [...modifiersOf(event), event.key === " " ? "Space" : event.key].join("+");
  const isChord = (event.ctrlKey || event.metaKey) && !event.altKey;
  const isCommand = /^(Enter|Escape|F\d+)$/.test(event.key) || (isChord && /^s$/i.test(event.key));
  if (field && isChord && isEditor(field) && /^[biuk]$/i.test(event.key))
    send({ kind: "unsupported", what: "formatting" });
  if (field && !isCommand) return beginEdit(field);
  endEdit();
  if (BROWSER_KEYS.test(key) || (isA(element, "select") && key !== "Enter")) return;
  const option = element.ariaActiveDescendantElement;
  if (key === "Enter" && option && element.ariaExpanded !== "false")
    return reportPress(locate(option));
  const found = locate(element);
  const { role, isControl } = found.item;
  const isPressed =
    (key === "Enter" && /^(button|link|option|menuitem\w*|tab)$/.test(role)) ||
    (key === "Space" && /^(button|checkbox|switch|radio)$/.test(role));
  if (isPressed && !field) return reportPress(found);
  // These scroll, or move among choices of which only the last counts.
  const onlyMoves = (CARET_KEYS.test(key) && !/Backspace|Delete/.test(key)) || key === "Space";
  if (onlyMoves && role !== "slider") return;
  const isNewLine = field && event.key === "Enter" && !isChord && !isA(field, "input");
  send({ kind: "key", key, target: isControl ? described(found) : null, isNewLine: !!isNewLine });
}

/** @param {Event} event */
function onInput(event) {
  const element = targetOf(event);
  if (element instanceof HTMLSelectElement) {
    const options = [...element.selectedOptions].map((option) => option.label.toWellFormed());
    const target = described(locate(element));
    send({ kind: "select", target, options, isMultiple: element.multiple });
  } else if (isA(element, "input[type=file]")) {
    send({ kind: "files", target: described(locate(element)) });
  } else if (isA(element, "input[type=radio]")) {
    reportPress(locate(element));
  } else if (editing?.field !== fieldAt(element)) {
    // The browser's own autofill and pickers give no earlier event.
    beginEdit(element);
    if (editing) editing.value = undefined;
  }
  reportEdit();
}

/** @param {Element} element */
function beginEdit(element) {
  const field = fieldAt(element);
  if (editing?.field === field) return;
  endEdit();
  if (field) editing = { field, target: described(locate(field)), value: rawValueOf(field) };
}

function reportEdit() {
  if (!editing?.field.isConnected) return;
  const { field, target } = editing;
  const value = rawValueOf(field) ?? "";
  if (value === editing.value) return;
  editing.value = value;
  const isSecret =
    isPassword(field) || SECRET_FIELDS.test(field.getAttribute("autocomplete") ?? "");
  send({ kind: "edit", target, value: isSecret ? null : value.toWellFormed() });
}

function endEdit() {
  reportEdit();
  editing = undefined;
}
