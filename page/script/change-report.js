// The changes that an action's result reports.

import { enclosing, isMessage, RANK, rankByAttention } from "./attention.js";
import { Brief, isListedOption } from "./brief.js";
import { compareWithRecord } from "./changes.js";
import { bareLine, describe } from "./describe.js";
import { clip, isFrame, squash } from "./dom.js";
import { nameOfItem } from "./items.js";
import { formerIdOf, isReused } from "./registry.js";
import { takeTransients } from "./transients.js";
import { noteNewView } from "./view.js";

/** @import {Item} from "./item.js" */

const MAX_REPORTED = 40;
const MAX_DISMISSED = 3;

/** Of more items than this, only those that are on screen or in a dialog or alert are ranked. */
const MAX_RANKED = 1000;

/** @param {Args.TakeChanges} options */
export function takeChanges({ maxLines, isBrief }) {
  const found = compareWithRecord();
  const [fresh, gone] = withoutReplacements(found.appeared, found.removed);
  const brief = isBrief ? new Brief(fresh.slice(0, MAX_RANKED)) : undefined;
  const told = brief ? fresh.filter((item) => brief.hasLine(item)) : fresh;
  const appeared = mostImportant(told, Math.max(maxLines, MAX_REPORTED));
  const changed = mostImportant(
    found.changed.filter((item) => !brief || !isListedOption(item)),
    MAX_REPORTED,
  );
  const went = gone.filter((item) => !item.isSilent);
  const removed = went.values().filter(isWorthReporting).take(MAX_REPORTED).toArray();
  /** @type {(ranks: Map<Item, number>, item: Item) => Op.Line} */
  const lineOf = (ranks, item) => ({
    ...(brief?.describe(item, ranks === changed.ranks) ?? describe(item)),
    rank: ranks.get(item),
  });
  /** @type {Map<Item | null, number>} */
  const depths = new Map();
  /** @param {Item} item */
  const nestedLineOf = (item) => {
    const depth = (depths.get(enclosing(item, (outer) => depths.has(outer)) ?? null) ?? -1) + 1;
    depths.set(item, depth);
    return { ...lineOf(appeared.ranks, item), depth };
  };
  const unlisted = removed.length < MAX_REPORTED ? 0 : went.length - removed.length;
  return {
    removed: removed.map((item) => goneLine(item)),
    dismissed: dismissedAmong(went),
    removedCount: removed.length + unlisted,
    appeared: appeared.items.map(nestedLineOf),
    changed: changed.items.map((item) => lineOf(changed.ranks, item)),
    omitted: appeared.omitted + changed.omitted + unlisted,
    isCut: appeared.omitted + changed.omitted > 0,
    frames: appeared.items
      .filter(({ node }) => node instanceof Element && isFrame(node))
      .map(formerIdOf),
    transients: takeTransients(fresh, found.removed),
    isNewView: noteNewView({ appeared: fresh, changed: found.changed, removed: gone }),
  };
}

/**
 * @param {Item} item
 * @param {string} [name]
 */
function goneLine(item, name = item.name ?? squash(item.text)) {
  return { ...bareLine(formerIdOf(item), item.role, clip(name, 200)), rank: RANK.menu };
}

/**
 * The dialogs that closed, and the messages that went by themselves.
 * @param {Item[]} gone
 */
function dismissedAmong(gone) {
  const isDialog = (/** @type {Item} */ item) => item.role.endsWith("dialog");
  const isAlert = (/** @type {Item} */ item) => item.role === "alert";
  const dialogs = new Set(gone.filter(isDialog));
  /** @param {Item} item */
  const wasMessage = (item) =>
    !item.isControl &&
    /\p{L}/u.test(item.text) &&
    !enclosing(item, (outer) => dialogs.has(outer)) &&
    (Boolean(enclosing(item, isAlert)) || isMessage(item));
  /** @param {Item} dialog */
  const titleOf = (dialog) =>
    dialog.name ||
    squash(gone.find((item) => item.text && enclosing(item, (outer) => outer === dialog))?.text);
  const messages = gone.values().take(MAX_RANKED).filter(wasMessage).take(MAX_DISMISSED);
  return [
    ...[...dialogs].map((dialog) => goneLine(dialog, titleOf(dialog))),
    ...messages.map((message) => goneLine(message)),
  ].slice(0, MAX_DISMISSED);
}

/**
 * Drops the pairs in which a re-render replaced a node with an equal one.
 * @param {Item[]} appeared
 * @param {Item[]} removed
 */
function withoutReplacements(appeared, removed) {
  /** @param {Item} item */
  const keyOf = ({ node, role, signature, text }) => {
    const isOfRow = role !== "text" && node instanceof Element;
    const row = isOfRow ? node.closest("tr,li,[role=row],[role=listitem]")?.textContent : "";
    return `${role} ${squash(role === "text" ? text : signature)} ${row?.slice(0, 200) ?? ""}`;
  };
  const gone = Map.groupBy(removed, keyOf);
  const fresh = appeared.filter((item) => !gone.get(keyOf(item))?.shift());
  const left = new Set([...gone.values()].flat());
  // A text that changed in place is new, and its node has not gone.
  const staying = new Set(fresh.filter((item) => !isReused(item)).map((item) => item.node));
  return [fresh, removed.filter((item) => left.has(item) && !staying.has(item.node))];
}

/** @param {Item} item */
function isWorthReporting(item) {
  if (item.isSilent) return false;
  return item.isControl || !/^(text|generic)$/.test(item.role) || nameOfItem(item) !== "";
}

/**
 * The `count` items that matter most, in their order.
 * @param {Item[]} items
 * @param {number} count
 */
function mostImportant(items, count) {
  const isUrgent = (/** @type {Item} */ item) => /dialog|alert/.test(item.role);
  const ranks = rankByAttention(
    items.filter(
      (item, at) =>
        at < MAX_RANKED || item.isOnScreen || isUrgent(item) || enclosing(item, isUrgent),
    ),
  );
  const ranked = [...ranks].sort(([, one], [, other]) => one - other).map(([item]) => item);
  const chosen = new Set(ranked.values().filter(isWorthReporting).take(count));
  const omitted =
    chosen.size < count ? 0 : items.filter((item) => !item.isSilent && !chosen.has(item)).length;
  return { items: items.filter((item) => chosen.has(item)), ranks, omitted };
}
