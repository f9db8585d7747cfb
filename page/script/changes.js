// What appeared, went and changed. The page is read whole once. After that only the surroundings
// of each mutation are read again, so an action costs what it changes.

import { noteActivity } from "./activity.js";
import { looksDifferent } from "./describe.js";
import { scanLater } from "./discovery.js";
import { eachChild, eachElement, isA, lineage, OWN_ELEMENTS, parentOf, squash } from "./dom.js";
import { neighbourhoodOf } from "./items.js";
import { forgetLeads, outdateLeads } from "./lead-index.js";
import { labelsOf } from "./names.js";
import { isReused, noteSeen } from "./registry.js";
import { forgetSelections, outdateSelections } from "./selections.js";
import { statesOf } from "./states.js";
import { noteRoute } from "./view.js";
import { walk } from "./walk.js";

/** @import {Item} from "./item.js" */
/** @import {ParentStates, Pruning} from "./walk.js" */

/** Past this many changed places, reading the whole page is no slower. */
const MAX_DIRTY = 2000;
const SLICE_ITEMS = 200;
const SLICE_MS = 8;

/** A page that the agent has left alone for this long is no longer observed. */
const OBSERVED_MS = 120_000;

/** These change what is drawn, or what a control holds, with no mutation. */
const SILENT_CHANGES = ["toggle", "change", "input", "transitionend", "animationend"];

const OBSERVED = {
  subtree: true,
  childList: true,
  attributeOldValue: true,
  characterDataOldValue: true,
};

const record = {
  /** @type {WeakMap<Node, Item>} */
  items: new WeakMap(),
  /** @type {Set<Node>} */
  dirty: new Set(),
  /** @type {Set<Node>} */
  detached: new Set(),
  /** @type {Set<Node>} */
  restyled: new Set(),
  /** @type {Element[]} */
  unread: [],
  /** @type {Set<ShadowRoot>} */
  shadows: new Set(),
  /**
   * Where the pointer or the focus last were. `:hover` and the like change what is drawn there.
   * @type {Node[]}
   */
  touched: [],
  /** @type {AbortController | undefined} */
  observing: undefined,
  expiry: 0,
  mutationCount: 0,
};

const observer = new MutationObserver(noteMutations);

/** @param {ShadowRoot} root */
export function noteShadow(root) {
  if (record.shadows.has(root) || isA(root.host, OWN_ELEMENTS)) return;
  record.shadows.add(root);
  forgetSelections();
  if (record.observing) observe(root, record.observing.signal);
}

/** The shadow roots that have been seen so far. */
export function shadowRoots() {
  for (const root of record.shadows) if (!root.isConnected) record.shadows.delete(root);
  return record.shadows;
}

/** The document and every shadow tree in it, for when none may be missed. */
export function allRoots() {
  eachElement(document, (_, shadow) => shadow && noteShadow(shadow));
  return knownRoots();
}

/** The document, and the shadow trees that have been met so far. */
export function knownRoots() {
  return [document, ...shadowRoots()];
}

/**
 * @param {Document | ShadowRoot} root
 * @param {AbortSignal} signal
 */
function observe(root, signal) {
  observer.observe(root, OBSERVED);
  /** @param {Event} event */
  const note = ({ target }) => target instanceof Node && markDirty(target);
  for (const type of SILENT_CHANGES) root.addEventListener(type, note, { capture: true, signal });
}

function keepObserving() {
  clearTimeout(record.expiry);
  record.expiry = setTimeout(stopObserving, OBSERVED_MS);
  if (record.observing) return;
  record.observing = new AbortController();
  forgetSelections();
  for (const root of knownRoots()) observe(root, record.observing.signal);
}

function stopObserving() {
  observer.disconnect();
  record.observing?.abort();
  record.observing = undefined;
  record.unread = [];
  forgetLeads();
  forgetSelections();
  for (const nodes of [record.dirty, record.detached, record.restyled]) nodes.clear();
  scanLater(document);
}

/** @param {MutationRecord[]} mutations */
function noteMutations(mutations) {
  noteActivity(mutations);
  mutations.forEach(outdateSelections);
  mutations.forEach(outdateLeads);
  for (const { type, target, attributeName, addedNodes, removedNodes } of mutations) {
    if (attributeName?.startsWith("on") && target instanceof Element) scanLater(target);
    if (type !== "childList") markDirty(target);
    if (type === "attributes" && record.restyled.size < MAX_DIRTY) record.restyled.add(target);
    for (const node of addedNodes) {
      if (node instanceof Element && node.matches(OWN_ELEMENTS)) continue;
      if (node instanceof Element) scanLater(node);
      markDirty(node);
    }
    for (const node of removedNodes) {
      if (record.detached.size < MAX_DIRTY * 10) record.detached.add(node);
      // What is left of a run of text reads differently. A large parent is not worth reading.
      const parent = target instanceof ShadowRoot ? target.host : target;
      if (parent instanceof Element && parent.childElementCount < 50) markDirty(parent, true);
    }
  }
}

/**
 * Parents of removed nodes, which are read again only where that is cheap.
 * @type {WeakSet<Node>}
 */
let onlyIfSmall = new WeakSet();

/**
 * @param {Node} node
 * @param {boolean} [isOptional]
 */
function markDirty(node, isOptional = false) {
  record.mutationCount++;
  if (isOptional && !record.dirty.has(node)) onlyIfSmall.add(node);
  if (!isOptional) onlyIfSmall.delete(node);
  if (record.dirty.size < MAX_DIRTY) record.dirty.add(node);
  else if (document.documentElement) record.dirty.add(document.documentElement);
}

/** Queues new elements for discovery. If the page is not observed, any element may be new. */
export function noteAdditions() {
  mutationCount();
  if (!record.observing) scanLater(document);
}

export function mutationCount() {
  noteMutations(observer.takeRecords());
  return record.mutationCount;
}

/**
 * Records the page's items as the baseline for changes, unless there already is one.
 * @param {Item[]} items
 * @param {Element[]} [unread] What the walk passed over. It is read when the page is idle.
 */
export function remember(items, unread = []) {
  noteSeen(items);
  if (record.observing) return keepObserving();
  keepObserving();
  noteRoute();
  record.items = new WeakMap();
  for (const item of items) keep(item);
  record.unread = unread;
  if (unread.length) requestIdleCallback(readWhileIdle);
}

/** @param {IdleDeadline} deadline */
function readWhileIdle(deadline) {
  readUnread(SLICE_ITEMS, performance.now() + Math.min(deadline.timeRemaining(), SLICE_MS));
  if (record.unread.length) requestIdleCallback(readWhileIdle);
}

/** The nodes that have changed since the page was last compared with the record. */
export function pendingChanges() {
  mutationCount();
  return record.dirty;
}

/** @param {Node} node */
export function isInChange(node) {
  /** @type {Node | null} */
  let at = record.dirty.size ? node : null;
  while (at && !record.dirty.has(at)) at = parentOf(at);
  return at !== null;
}

/**
 * @param {number} [maxItems] Of one walk.
 * @param {number} [end] When to begin no more walks.
 */
export function readUnread(maxItems = Infinity, end = Infinity) {
  /** @type {ParentStates} */
  const parentStates = new Map();
  while (record.unread.length && performance.now() < end) {
    const root = record.unread.pop();
    /** @type {Pruning} */
    const pruning = {
      skips: (block, { items }) => block !== root && items > maxItems,
      skipped: record.unread,
    };
    const items = walk(root, pruning, parentStates);
    noteSeen(
      items.filter(({ node }) => !isInChange(node)),
      true,
    );
    for (const item of items) keep(item);
  }
}

export function isObserved() {
  return Boolean(record.observing);
}

/** Whether an action could begin without first reading much of the page. */
export function isOnRecord() {
  return isObserved() && !record.unread.length;
}

/** @param {Item} item */
function keep(item) {
  const { node, role, text } = item;
  const hasStates = item.isControl && role !== "link" && node instanceof Element;
  item.signature = hasStates ? text + labelText(node) + JSON.stringify(statesOf(node)) : text;
  record.items.set(node, item);
}

/** @param {Element} control */
function labelText(control) {
  const isField = control.localName !== "button";
  return control.getAttribute("aria-label") ?? (isField ? labelsOf(control)[0]?.textContent : "");
}

/** Catches up with what the page did by itself, so that the action is not blamed for it. */
export function beginChanges() {
  noteRoute();
  if (record.observing) {
    keepObserving();
    readUnread();
    compareWithRecord();
  } else remember(walk());
}

/** Like `beginChanges`, but what has changed since the last result is still reported. */
export function continueChanges() {
  if (record.observing) keepObserving();
  else beginChanges();
  readUnread();
}

/** @param {Node} node */
export function touch(node) {
  if (!record.touched.includes(node)) record.touched = [node, ...record.touched].slice(0, 2);
}

/**
 * The text that an element had when it was last read.
 * @param {Element} element
 */
export function knownText(element) {
  const known = record.items.get(element) ?? record.items.get(element.firstChild ?? element);
  return squash(known?.text);
}

/**
 * A node's item as it was when the page was last compared with the record.
 * @param {Node} node
 */
export function knownItem(node) {
  return record.items.get(node);
}

/** The outermost of the places that may have changed. */
function takeRoots() {
  mutationCount();
  /** @type {Map<Element, boolean>} */
  const isSmall = new Map();
  /** @type {Set<Node>} */
  const roots = new Set();
  for (const node of [...record.dirty, ...record.touched]) {
    if (!node.isConnected || node === document) continue;
    const root = neighbourhoodOf(node, isSmall);
    const isLarge = root instanceof Element && !isSmall.get(root);
    if (!isLarge || (record.dirty.has(node) && !onlyIfSmall.has(node))) roots.add(root);
  }
  record.dirty.clear();
  onlyIfSmall = new WeakSet();
  const outermost = [...roots].filter(
    (root) => !lineage(parentOf(root)).some((outer) => roots.has(outer)),
  );
  return outermost.sort((one, other) =>
    one.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1,
  );
}

/**
 * Takes what is known of a subtree out of the record.
 * @param {Node} node
 * @param {Map<Node, Item>} into
 */
function takeKnown(node, into) {
  const item = record.items.get(node);
  if (item) {
    into.set(node, item);
    record.items.delete(node);
  }
  if (node instanceof Element) eachChild(node, (child) => takeKnown(child, into));
}

/** @param {Item} item */
function isRestyled({ node }) {
  if (!record.restyled.size) return false;
  const inner = node instanceof Element ? node.firstElementChild : null;
  const around = lineage(node).take(3);
  return (
    (inner !== null && record.restyled.has(inner)) ||
    around.some((element) => record.restyled.has(element))
  );
}

/**
 * @param {Item} old
 * @param {Item} now
 * @param {Set<Node>} moved The nodes that were taken out and put back.
 */
function hasMoved(old, now, moved) {
  if (!moved.size || old.before?.node === now.before?.node) return false;
  return lineage(now.node)
    .take(4)
    .some((element) => moved.has(element));
}

export function compareWithRecord() {
  const roots = takeRoots();
  /** @type {Map<Node, Item>} */
  const before = new Map();
  for (const node of record.detached) if (!node.isConnected) takeKnown(node, before);
  const moved = new Set([...record.detached].filter((node) => node.isConnected));
  record.detached.clear();
  for (const root of roots) takeKnown(root, before);
  /** @type {ParentStates} */
  const parentStates = new Map();
  const now = roots.flatMap((root) => walk(root, undefined, parentStates));
  noteSeen(now);

  /** @type {{appeared: Item[], changed: Item[], removed: Item[]}} */
  const found = { appeared: [], changed: [], removed: [] };
  for (const item of now) {
    keep(item);
    const old = before.get(item.node);
    const isKept =
      old?.role === item.role &&
      (old.text === item.text || (item.role !== "text" && !isReused(item)));
    if (isKept) before.delete(item.node);
    if (!isKept || (old.isSilent && !item.isSilent && /^(alert|status)$/.test(item.role))) {
      found.appeared.push(item);
    } else if (old.signature !== item.signature || hasMoved(old, item, moved))
      found.changed.push(item);
    else if (isRestyled(item) && looksDifferent(item)) {
      (item.role === "text" ? found.appeared : found.changed).push(item);
    }
  }
  record.restyled.clear();
  found.removed = [...before.values()];
  return found;
}
