// Takes each row once, however often the page draws it, and puts its values in columns.

import {
  afterScroll,
  boxOf,
  hashOfFields,
  hashOfRow,
  look,
  paneOf,
  placeOf,
  until,
} from "./extract-view.js";
import { nextFrame } from "./shared.js";

/** @import {Field, SourceRow} from "./extract-values.js" */
/** @import {View} from "./extract-view.js" */

/**
 * The last row that was taken, after which the new ones begin.
 * @typedef {object} Anchor
 * @property {number[]} tail The hashes of the last rows, with its own at the end.
 * @property {number} lead The hash of its first value, which stays when a time in it ticks.
 * @property {number} ordinal Its place among the rows that were drawn.
 * @property {number} x
 * @property {number} y
 * @property {number} [index]
 */

/** @typedef {Op.Column & {key: string}} Column */

const TAIL = 8;
const MAX_COLUMNS = 1000;
const COLUMNS_IDLE_MS = 300;

/** @type {WeakRef<Element> | undefined} */
let anchorElement;

/** @param {SourceRow} row */
const leadOf = (row) =>
  hashOfFields(
    row
      .read()
      .filter(({ text, isState }) => text && !isState)
      .slice(0, 1),
  );

/**
 * @param {View} view
 * @param {number} ordinal
 * @returns {Anchor}
 */
export function anchorAt({ rows }, ordinal) {
  const row = rows[ordinal];
  anchorElement = new WeakRef(row.parts[0]);
  const tail = rows.slice(Math.max(ordinal + 1 - TAIL, 0), ordinal + 1).map(hashOfRow);
  return { tail, lead: leadOf(row), ordinal, index: row.index, ...placeOf(row, paneOf(row)) };
}

/**
 * Where the anchor's row is now, or -1. Equal rows are told apart by their number or their place.
 * @param {View} view
 * @param {Anchor} anchor
 */
export function findAnchor({ rows }, { tail, lead, ordinal, index, x, y }) {
  if (!rows.length) return -1;
  const isLike = (/** @type {SourceRow} */ row) =>
    hashOfRow(row) === tail.at(-1) || leadOf(row) === lead;
  if (index !== undefined) return rows.findIndex((row) => row.index === index && isLike(row));
  const pane = paneOf(rows[0]);
  /** @param {SourceRow} row */
  const isInPlace = (row) => {
    const place = placeOf(row, pane);
    return Math.abs(place.x - x) < 2 && Math.abs(place.y - y) < Math.max(boxOf(row).height / 3, 2);
  };
  const same = rows.findIndex(({ parts }) => parts[0] === anchorElement?.deref());
  if (same >= 0 && isInPlace(rows[same]) && isLike(rows[same])) return same;
  const endsTail = (/** @type {number} */ at) =>
    tail.every((hash, back) => {
      const row = rows[at - (tail.length - 1 - back)];
      return !row || hashOfRow(row) === hash;
    });
  const fitting = [...rows.keys()].filter(
    (at) => hashOfRow(rows[at]) === tail.at(-1) && endsTail(at),
  );
  if (fitting.length === 1) return fitting[0];
  const placed = fitting.find((at) => isInPlace(rows[at]));
  return placed ?? (fitting.includes(same) && same === ordinal ? same : -1);
}

/**
 * Whether no row is missing between two. A virtual list may keep one that is far from the others.
 * @param {SourceRow} before
 * @param {SourceRow} row
 */
export function follows(before, row) {
  if (before.index !== undefined && row.index === before.index + row.skipped + 1) return true;
  const [above, own] = [boxOf(before), boxOf(row)];
  const room = own.top - above.bottom;
  const height = Math.min(above.height, own.height);
  return room < height * (row.index === undefined ? 0.9 + row.skipped * 2 : 0.5);
}

/**
 * A row's values by slot. A column that is new gets its place after the one before it.
 * @param {Field[]} fields
 * @param {Column[]} columns
 */
export function valuesOf(fields, columns) {
  /** @type {string[]} */
  const values = [];
  let place = 0;
  /** @type {(key: string, name: string, value: string, isNeeded: boolean) => void} */
  const put = (key, name, value, isNeeded) => {
    let at =
      columns[place]?.key === key ? place : columns.findIndex((column) => column.key === key);
    if (at < 0 && isNeeded) {
      if (columns.length >= MAX_COLUMNS) throw new RangeError("columns");
      at = place + Number(columns[place]?.key === `${columns[place - 1]?.key} link`);
      columns.splice(at, 0, { key, name, slot: columns.length });
    }
    if (at < 0) return;
    values[columns[at].slot] = value;
    place = at + 1;
  };
  for (const { key, name, text, link, isState } of fields) {
    const shown = name || (isState ? "checked" : `column ${key.slice(1)}`);
    put(key, shown, text, Boolean(text || (name && key.startsWith("#"))));
    if (link) put(`${key} link`, `${shown} link`, link, true);
  }
  return Array.from(values, (value) => value ?? "");
}

/**
 * The fields of these rows from one side of a grid to the other, or undefined if some do not come.
 * @param {View} view
 * @param {SourceRow[]} rows
 * @param {Element} pane
 * @param {number} end
 */
export async function readAcross({ shape }, rows, pane, end) {
  const found = new Map(
    rows.map(({ index }) => [index, /** @type {Map<string, Field>} */ (new Map())]),
  );
  const way = getComputedStyle(pane).direction === "rtl" ? -1 : 1;
  const drawn = () => look(shape)?.rows.filter(({ index }) => found.has(index)) ?? [];
  /** Each cell that the pane shows is there, and has its heading. */
  const isDrawn = () => {
    const now = drawn();
    const width = look(shape)?.headings.length;
    const frame = pane.getBoundingClientRect();
    const covers = (/** @type {SourceRow} */ { parts }) => {
      const boxes = parts
        .filter((cell) => pane.contains(cell))
        .map((cell) => cell.getBoundingClientRect());
      const shown = boxes.map(({ left, right }) =>
        Math.max(Math.min(right, frame.right) - Math.max(left, frame.left), 0),
      );
      return shown.reduce((sum, part) => sum + part, 0) >= pane.clientWidth - 20;
    };
    return (
      now.length === rows.length && now.every((row) => row.parts.length === width && covers(row))
    );
  };
  /** @param {number} left */
  const moveTo = async (left) => {
    pane.scrollTo({ left: left * way, behavior: "instant" });
    let outcome = "idle";
    await afterScroll(pane, "left", async () => {
      await nextFrame();
      outcome = await until(isDrawn, { idleMs: COLUMNS_IDLE_MS, end });
      return outcome !== "idle";
    });
    return outcome;
  };
  // A busy grid may look idle with cells still to draw, so it is crossed again while that adds any.
  for (let isSure = false, hasGrown = true; !isSure && hasGrown;) {
    [isSure, hasGrown] = [true, false];
    for (let left = 0; ; left += pane.clientWidth * 0.8) {
      const outcome = await moveTo(left);
      if (outcome === "late" || drawn().length !== rows.length) return undefined;
      isSure &&= outcome === "ready";
      for (const row of drawn())
        for (const field of row.read()) {
          const own = found.get(row.index);
          hasGrown ||= !own?.has(field.key);
          if (!own?.get(field.key)?.text || !own.get(field.key)?.name) own?.set(field.key, field);
        }
      if (left + pane.clientWidth >= pane.scrollWidth - 1) break;
    }
  }
  await moveTo(0);
  const columnOf = (/** @type {Field} */ { key }) => Number(key.slice(1)) || 0;
  const whole = [...found.values()].map((own) =>
    [...own.values()].sort((one, other) => columnOf(one) - columnOf(other)),
  );
  const hasHole = (/** @type {Field[]} */ fields) =>
    fields.some((field, at) => at > 0 && columnOf(field) > columnOf(fields[at - 1]) + 1);
  return whole.every(hasHole) || !whole.some(hasHole) ? whole : undefined;
}
