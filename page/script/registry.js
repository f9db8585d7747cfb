// The ids behind refs. An id belongs to one node, and to what that node meant when it was shown.

import { readUnread } from "./changes.js";
import { elementOf, lineage, nearest, quote, siblingsBefore, squash } from "./dom.js";
import { itemOf, nameOfItem } from "./items.js";
import { hintsOf } from "./names.js";
import { Refusal } from "./refusal.js";
import { forgetRows, isSameRow, piecesOf, rowAt, rowOf, survives, withoutNumbers } from "./rows.js";
import { standInFor } from "./stand-ins.js";
import { walk } from "./walk.js";

/** @import {Item} from "./item.js" */
/** @import {Row} from "./rows.js" */

const MAX_ENTRIES = 100_000;

/**
 * @typedef {object} Meaning
 * @property {string} role
 * @property {string} name
 * @property {boolean} isControl
 * @property {string} route
 * @property {string} dialog The first text of the dialog that it is in.
 * @property {string} heading The heading above it, unless a row tells what it belongs to.
 * @property {Row | undefined} row
 */

/** @typedef {{node: WeakRef<Node>, meaning: Meaning, shownAt: number, isHealed?: boolean}} Entry */

/** @type {Map<number, Entry>} */
const entries = new Map();

/** @type {WeakMap<Node, number>} */
const ids = new WeakMap();

/**
 * When each node was first drawn. Only a node that came later can be another's replacement.
 * @type {WeakMap<Node, number>}
 */
const firstSeen = new WeakMap();

const clock = { now: 0, lastId: 0 };

/**
 * @param {Item[]} items
 * @param {boolean} [areOld] For those that an earlier walk passed over.
 */
export function noteSeen(items, areOld = false) {
  const time = areOld ? 0 : ++clock.now;
  for (const { node } of items) if (!firstSeen.has(node)) firstSeen.set(node, time);
}

/**
 * @param {Item} item
 * @returns {Meaning}
 */
export function meaningOf(item) {
  const element = elementOf(item.node);
  const dialog = nearest(element, "dialog,[role=dialog],[role=alertdialog]");
  const route =
    location.pathname + location.search + (/^#[!/]/.test(location.hash) ? location.hash : "");
  const name = nameOfItem(item) || (item.isControl ? `${hintsOf(element)[0] ?? ""}` : "");
  // The text around an editor's hidden input is its value, and tells nothing of which one it is.
  const isEditorInput = element.localName !== "input" && standInFor(element);
  const row = item.node.isConnected && !isEditorInput ? rowOf(item.node) : undefined;
  const heading = item.isControl && !row?.keys.length ? headingAbove(element) : "";
  const title = dialog && item.isControl ? (piecesOf(dialog)[0] ?? "") : "";
  return { role: item.role, name, isControl: item.isControl, route, dialog: title, heading, row };
}

/** @param {Element} element */
function headingAbove(element) {
  for (const outer of lineage(element).take(6)) {
    for (const before of siblingsBefore(outer).take(8)) {
      const heading = [before, before.firstElementChild].find((part) =>
        /^h[1-6]$/.test(part?.localName ?? ""),
      );
      if (heading) return squash(heading.textContent).slice(0, 120);
    }
  }
  return "";
}

/**
 * The id of an item that is being shown to the caller.
 * @param {Item} item
 */
export function idOf(item) {
  const { node } = item;
  let id = ids.get(node) ?? 0;
  const known = entries.get(id);
  if (known && !node.isConnected) return id;
  const meaning = meaningOf(item);
  if (known && isRecycled(known.meaning, meaning, node)) entries.delete(id);
  if (!entries.has(id)) ids.set(node, (id = ++clock.lastId));
  entries.set(id, { node: new WeakRef(node), meaning, shownAt: clock.now });
  if (entries.size > MAX_ENTRIES) entries.delete(entries.keys().next().value ?? 0);
  return id;
}

/**
 * Whether an item's node now shows other data than when it got its ref.
 * @param {Item} item
 */
export function isReused(item) {
  const known = entries.get(ids.get(item.node) ?? 0);
  return known !== undefined && isRecycled(known.meaning, meaningOf(item), item.node);
}

/**
 * The id of an item that has gone, as the caller may know it.
 * @param {Item} item
 */
export function formerIdOf(item) {
  return ids.get(item.node) ?? idOf(item);
}

/**
 * @param {Meaning} before
 * @param {Meaning} now
 * @param {Node} node
 */
function isRecycled(before, now, node) {
  const row = before.row;
  if (!row || (!row.isCollection && (!before.isControl || row.element === node))) return false;
  return !isSameRow(row, row.element.contains(node) ? piecesOf(row.element) : now.row?.pieces);
}

/**
 * @param {Meaning} before
 * @param {Meaning} now
 */
function isRenamed(before, now) {
  if (!before.isControl && before.role !== "text") return false;
  if (/\p{Sc}/u.test(before.name)) return before.name !== now.name;
  if (before.row?.neighbours.size) return !survives(before.name, [now.name], before.row.neighbours);
  return withoutNumbers(before.name) !== withoutNumbers(now.name);
}

/**
 * The old and the new text, if a change of text has given a node another meaning.
 * @param {Meaning} before
 * @param {Meaning} now
 * @param {Item} item
 */
function changeOfMeaning(before, now, item) {
  // A field's name may grow by an error message, and a combobox's may be its value.
  const isField = /^(textbox|searchbox|spinbutton|slider)$/.test(now.role);
  const isExtended = now.name.includes(before.name) || before.name.includes(now.name);
  const isNameless = !nameOfItem(item) || /^(combobox|listbox)$/.test(now.role);
  if (!isNameless && !(isField && isExtended) && isRenamed(before, now))
    return [before.name, now.name];
  if (now.role !== "button") return undefined;
  if (before.dialog !== now.dialog && before.dialog !== before.name)
    return [before.dialog, now.dialog];
  const isOtherRecord = before.route !== now.route && before.heading !== now.heading;
  return isOtherRecord && before.heading && now.heading ? [before.heading, now.heading] : undefined;
}

/**
 * The node behind an id, healed if it was replaced. An action also refuses a node that was
 * renamed since the caller last saw it.
 * @param {number} id
 * @param {boolean} [isForAction]
 * @returns {Node}
 */
export function resolve(id, isForAction = false) {
  forgetRows();
  const entry = entries.get(id);
  if (!entry) throw new Refusal("stale", "its node now stands for something else");
  const node = entry.node.deref();
  if (!node?.isConnected || node.ownerDocument !== document) return heal(id, entry);
  const item = itemOf(node);
  const now = meaningOf(item);
  if (isRecycled(entry.meaning, now, node)) {
    entries.delete(id);
    throw new Refusal("stale", "its row now shows something else");
  }
  const change =
    isForAction && entry.meaning.role === now.role && changeOfMeaning(entry.meaning, now, item);
  if (change) {
    const [before, after] = change.map((text) => quote(text, 60));
    throw new Refusal("stale", `what was ${before} is now ${after}`);
  }
  return node;
}

/**
 * @param {number} id
 * @param {Entry} entry
 */
function heal(id, entry) {
  const { meaning, shownAt } = entry;
  /** @param {Meaning} other */
  const isEquivalent = (other) =>
    other.role === meaning.role &&
    other.name === meaning.name &&
    other.dialog === meaning.dialog &&
    other.heading === meaning.heading &&
    other.route.split(/[?#]/)[0] === meaning.route.split(/[?#]/)[0] &&
    (other.route === meaning.route || Boolean(meaning.row?.keys.length)) &&
    (!meaning.row?.keys.length || (other.row && isSameRow(meaning.row, other.row.pieces)));
  const hadTwin = entries
    .values()
    .some((other) => other !== entry && other.shownAt === shownAt && isEquivalent(other.meaning));
  readUnread();
  const items = walk();
  noteSeen(items);
  const equivalents = items.filter(
    (item) =>
      item.role === meaning.role &&
      [meaning.name, ""].includes(nameOfItem(item)) &&
      isEquivalent(meaningOf(item)),
  );
  const [found] = equivalents;
  if (hadTwin || equivalents.length !== 1 || (firstSeen.get(found.node) ?? 0) <= shownAt) {
    const rest = equivalents.length
      ? "no single element clearly replaces it"
      : "nothing replaces it";
    throw new Refusal("stale", `its node has left the page, and ${rest}`);
  }
  adopt(id, found, true);
  return found.node;
}

/**
 * Gives an id to the node that has taken the place of its own.
 * @param {number} id
 * @param {Item} item
 */
export function adopt(id, item, isHealed = false) {
  const { node } = item;
  const meaning = meaningOf(item);
  entries.set(id, { node: new WeakRef(node), meaning, shownAt: clock.now, isHealed });
  if (!ids.has(node)) ids.set(node, id);
}

/**
 * Whether an id has been healed since this was last asked.
 * @param {number} id
 */
export function takeHealed(id) {
  const entry = entries.get(id);
  const isHealed = entry?.isHealed === true;
  if (entry) entry.isHealed = false;
  return isHealed;
}

/**
 * The node behind an id as it is, with no check and no healing.
 * @param {number} id
 */
export function peek(id) {
  return entries.get(id)?.node.deref();
}

/**
 * What an action changes in its target's own row does not make that another row, unless a
 * neighbour's text has moved into it.
 * @param {number} id
 */
export function acceptOwnChanges(id) {
  forgetRows();
  const entry = entries.get(id);
  const node = entry?.node.deref();
  if (!entry || !node?.isConnected) return;
  const before = entry.meaning.row;
  const now = (before?.element.contains(node) && rowAt(before.element)) || rowOf(node);
  if (before && now) {
    const hasMovedUp = now.pieces.some(
      (piece) =>
        before.neighbours.has(piece) &&
        !before.pieces.includes(piece) &&
        !now.neighbours.has(piece),
    );
    const staysAmongPeers =
      !before.neighbours.size ||
      before.neighbours.intersection(now.neighbours).size * 2 > before.neighbours.size;
    if (hasMovedUp || !staysAmongPeers) return;
    for (const other of entries.values()) {
      if (other.meaning.row?.element === before.element) other.meaning.row = now;
    }
  }
  entry.meaning = meaningOf(itemOf(node));
}

/**
 * The element behind an id, which the action that is under way may have changed.
 * @param {number} id
 */
export function resolveEdited(id) {
  acceptOwnChanges(id);
  return elementOf(resolve(id));
}

/**
 * What an id's node meant when it was last shown.
 * @param {number} id
 */
export function shownMeaning(id) {
  return entries.get(id)?.meaning;
}
