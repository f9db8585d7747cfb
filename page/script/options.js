// The page's part in choosing in a native select or a datalist.

import { clip, Refusal, squash } from "./dom.js";
import { focus } from "./fields.js";
import { itemOf } from "./items.js";
import { acceptOwnChanges, idOf, resolve } from "./registry.js";
import { plainTest } from "./selectors.js";
import { rawValueOf } from "./states.js";
import { watchValue } from "./witness.js";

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
  return values.map((value) => optionFor([...select.options], value, isExact).index);
}

/**
 * @param {HTMLOptionElement[]} options
 * @param {string} value
 * @param {boolean} isExact
 */
function optionFor(options, value, isExact) {
  const wanted = squash(value);
  /** @param {HTMLOptionElement} option */
  const labelOf = (option) => squash(option.label || option.value);
  /** @type {((option: HTMLOptionElement) => boolean)[]} */
  const tests = [
    // Labels come first, as they are what a snapshot shows.
    (option) => labelOf(option) === wanted,
    (option) => option.value === value,
    (option) => labelOf(option).toLowerCase() === wanted.toLowerCase(),
    (option) => !isExact && plainTest(value, false)(labelOf(option)),
  ];
  const fitting = tests.flatMap((test) => options.filter(test));
  const option = fitting.find(isChoosable);
  if (option) return option;
  if (fitting.length)
    throw new Refusal("disabled", `its option ${JSON.stringify(clip(value, 80))} is disabled`);
  throw new Refusal("no_option", noOption(value, options.map(labelOf)));
}

/**
 * @param {string} wanted
 * @param {string[]} labels
 */
export function noOption(wanted, labels) {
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
  watchValue(select, options[index].value);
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
 * The value of a field's suggestion.
 * @param {{id: number, option: string, isExact: boolean}} wanted
 */
export function findSuggestion({ id, option, isExact }) {
  const { list } = /** @type {HTMLInputElement} */ (resolve(id, true));
  return optionFor([...(list?.options ?? [])], option, isExact).value.toWellFormed();
}
