// The page's part in choosing in a native select or a datalist.

import { watchValue } from "./confirmations.js";
import { quote, squash } from "./dom.js";
import { takeFocus } from "./fields.js";
import { itemOf } from "./items.js";
import { endOfTypeAhead, initialOf, isMac } from "./macos.js";
import { Refusal } from "./refusal.js";
import { idOf, resolve, resolveEdited } from "./registry.js";
import { plainTest } from "./selectors.js";
import { rawValueOf } from "./states.js";

/** @param {HTMLOptionElement} option */
function isChoosable(option) {
  return (
    !option.matches(":disabled") && getComputedStyle(option).display !== "none" && !option.hidden
  );
}

/**
 * @param {Args.FindOptions} wanted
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
  if (fitting.length) throw new Refusal("disabled", `its option ${quote(value, 80)} is disabled`);
  throw new Refusal("no_option", noOption(value, options.map(labelOf)));
}

/**
 * @param {string} wanted
 * @param {string[]} labels
 */
export function noOption(wanted, labels) {
  const listed = labels.slice(0, 20).map((label) => quote(label, 40));
  const rest = labels.length > 20 ? ` and ${labels.length - 20} more` : "";
  return `it has no option ${quote(wanted, 80)}${labels.length ? `; it has ${listed.join(", ")}${rest}` : ""}`;
}

/**
 * Puts a drop-down, with no event, one key away from an option. That key then makes Chrome send
 * one trusted change, where walking through the list would send one for each option on the way.
 * @param {Args.SelectAdjacentOption} wanted
 */
export async function selectAdjacentOption({ id, index }) {
  const select = /** @type {HTMLSelectElement} */ (resolve(id, true));
  // On macOS an arrow opens the list, and a letter moves to the next option that starts with it.
  const byLetter = isMac();
  if (byLetter && select.selectedIndex !== index) await endOfTypeAhead(select);
  await takeFocus(id);
  if (select.selectedIndex === index) return null;
  const options = [...select.options];
  const key = byLetter ? initialOf(options[index]) : "ArrowDown";
  // The search for a letter starts after the selection and wraps round, but takes none for the first.
  const previous = byLetter ? options.at(index - 1) : options.slice(0, index).findLast(isChoosable);
  if (key) select.selectedIndex = previous && previous.index !== index ? previous.index : -1;
  watchValue(select, options[index].value);
  hasChangeEvent = false;
  const listening = { signal: AbortSignal.timeout(5000), capture: true };
  select.addEventListener("change", () => (hasChangeEvent = true), listening);
  addEventListener("input", () => (hasChangeEvent = true), listening);
  return { key };
}

let hasChangeEvent = false;

/** @param {Args.Selection} target */
export function selection({ id }) {
  const select = /** @type {HTMLSelectElement} */ (resolveEdited(id));
  return {
    indices: [...select.selectedOptions].map((option) => option.index),
    value: rawValueOf(select) ?? "",
    isAnnounced: hasChangeEvent,
  };
}

/** @param {Args.OptionId} wanted */
export function optionId({ id, index }) {
  return idOf(itemOf(/** @type {HTMLSelectElement} */ (resolve(id)).options[index]));
}

/**
 * The value of a field's suggestion.
 * @param {Args.FindSuggestion} wanted
 */
export function findSuggestion({ id, option, isExact }) {
  const { list } = /** @type {HTMLInputElement} */ (resolve(id, true));
  return optionFor([...(list?.options ?? [])], option, isExact).value.toWellFormed();
}
