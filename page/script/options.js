// The page's part in select and choose_option.

import { clip, descendants, elementOf, holds, lineage, Refusal, squash } from "./dom.js";
import { focus } from "./fields.js";
import { itemOf, nameOfItem, textIn } from "./items.js";
import { acceptOwnChanges, idOf, noteSeen, resolve } from "./registry.js";
import { CONTROL_ROLES, roleOf } from "./roles.js";
import { innermost, plainTest } from "./selectors.js";
import { rawValueOf } from "./states.js";
import { isShown } from "./visibility.js";
import { walk } from "./walk.js";

/** @import {Item} from "./walk.js" */

const OPTION_ROLES = /^(option|menuitem|menuitemradio|menuitemcheckbox|treeitem)$/;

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
      // Labels come first, as they are what a snapshot shows.
      (option) => squash(option.label) === wanted,
      (option) => option.value === value,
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
    value: rawValueOf(select),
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
 * A menu shows no choice, and a combobox may show it beside itself, as a chip.
 * @param {{id: number, option: string}} chosen
 */
export function showsChoice({ id, option }) {
  acceptOwnChanges(id);
  const control = elementOf(resolve(id));
  const around = lineage(control)
    .take(3)
    .filter((outer) => outer !== document.body && outer !== document.documentElement);
  return (
    roleOf(control) !== "combobox" ||
    around.some((outer) => plainTest(option, false)(textIn(outer)))
  );
}
