// Dates and times that are made of a field for each part, and sliders that are no native input.

import { descendants, isA, squash } from "./dom.js";
import { takeFocus } from "./fields.js";
import { armKeyGuard } from "./guard.js";
import { itemOf } from "./items.js";
import { nameOf } from "./names.js";
import { Refusal } from "./refusal.js";
import { acceptOwnChanges, idOf, resolveEdited } from "./registry.js";
import { isWithdrawn } from "./stand-ins.js";
import { isReadOnly } from "./states.js";
import { languageOf } from "./typing.js";

/** @type {Op.Unit[]} */
const UNITS = ["dayPeriod", "year", "month", "hour", "minute", "second", "day"];

/** @type {Map<number, Op.Unit>} A segment's greatest value, where that fits one unit alone. */
const UNIT_BY_MAXIMUM = new Map([
  [23, "hour"],
  [28, "day"],
  [29, "day"],
  [30, "day"],
  [31, "day"],
  [9999, "year"],
]);

/** @type {Map<string, Op.Unit>} */
const UNIT_BY_PLACEHOLDER = new Map([
  ["yyyy", "year"],
  ["mm", "month"],
  ["dd", "day"],
]);

/**
 * The segments in an element, or none unless it is exactly one date or time.
 * @param {Element} group
 */
export function segmentsIn(group) {
  const parts = [...descendants(group).take(120)].filter(
    (part) => isA(part, "[role=spinbutton],input") && !isWithdrawn(part),
  );
  if (parts.length < 2 || parts.length > UNITS.length) return [];
  const segments = parts.map((element) => ({ element, unit: unitOf(element) }));
  const units = new Set(segments.map(({ unit }) => unit));
  return units.size === parts.length && !units.has(undefined) ? segments : [];
}

/** @param {Element} segment */
function unitOf(segment) {
  // The name of the whole field may follow that of the part, and may itself be "Day of birth".
  const name = squash(segment.ariaLabel ?? nameOf(segment, "spinbutton")).toLowerCase();
  const languages = [languageOf(segment), navigator.language, "en"];
  const namers = languages.map((one) => new Intl.DisplayNames(one, { type: "dateTimeField" }));
  const named = UNITS.find((unit) =>
    namers.some((namer) => name.startsWith(namer.of(unit)?.toLowerCase() ?? unit)),
  );
  const maximum = Number(segment.ariaValueMax ?? segment.getAttribute("max"));
  const isPeriod = /^meridiem/.test(name) || /^([ap]m|aa)$/i.test(shownIn(segment));
  if (named || isPeriod) return named ?? "dayPeriod";
  const placeholder = segment.getAttribute("placeholder")?.toLowerCase() ?? "";
  return UNIT_BY_MAXIMUM.get(maximum) ?? UNIT_BY_PLACEHOLDER.get(placeholder);
}

/** @param {Element} segment */
function shownIn(segment) {
  const text = segment instanceof HTMLInputElement ? segment.value : segment.textContent;
  return squash(text?.replace(/\p{Cf}/gu, "")).toWellFormed();
}

/**
 * The segments of a date or time, or a lone one.
 * @param {Args.ReadSegments} target
 */
export function readSegments({ id }) {
  const field = resolveEdited(id);
  const isLone = field.role === "spinbutton";
  const segments = isLone ? [{ element: field, unit: unitOf(field) }] : segmentsIn(field);
  return segments.map(({ element, unit }) => {
    const shown = shownIn(element);
    // A month may be shown by its name.
    const number = numberIn(/^\d+$/.test(shown) ? shown : element.ariaValueNow);
    return {
      id: isLone ? id : idOf(itemOf(element)),
      unit,
      shown,
      number,
      periods: unit === "dayPeriod" ? [9, 21].map((hour) => periodName(element, hour)) : undefined,
    };
  });
}

/**
 * @param {Element} segment
 * @param {number} hour
 */
function periodName(segment, hour) {
  const format = new Intl.DateTimeFormat(languageOf(segment), { hour: "numeric", hour12: true });
  const parts = format.formatToParts(new Date(2000, 0, 1, hour));
  return parts.find(({ type }) => type === "dayPeriod")?.value ?? "";
}

/**
 * Focuses a segment or a slider for its keys.
 * @param {Args.BeginKeys} target
 */
export async function beginKeys({ id }) {
  acceptOwnChanges(id);
  const control = await takeFocus(id);
  if (isReadOnly(control)) throw new Refusal("read_only", "it is read-only");
  if (control instanceof HTMLInputElement) control.select();
  armKeyGuard(control);
}

/** @param {Args.ReadSlider} target */
export function readSlider({ id }) {
  const slider = resolveEdited(id);
  const native = slider instanceof HTMLInputElement ? slider : undefined;
  const now = numberIn(native?.value ?? slider.ariaValueNow);
  const min = numberIn(native?.min ?? slider.ariaValueMin);
  const max = numberIn(native?.max ?? slider.ariaValueMax);
  if (now === undefined) throw new Refusal("wrong_element", "it does not say its value; use drag");
  return { now, min, max };
}

/** @param {string | null} text */
function numberIn(text) {
  return text && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
