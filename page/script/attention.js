// Ranks the items of a view, to choose those that fit in a short result.

import { elementOf, holds, isA, lineage, nearest, parentOf, perCall } from "./dom.js";
import { isMenu, isPager, surroundingRole } from "./main-content.js";
import { modalIn } from "./modal.js";
import { CONTROL_ROLES, FIELD_ROLES, isLabelled, roleOf } from "./roles.js";
import { selectAll } from "./selections.js";

/** @import {Item} from "./item.js" */

/**
 * When a result is too long, the items with the highest rank are cut first.
 * @type {Op.ResultRanks & Record<"first" | "last" | "menu" | "spare", number>}
 */
export const RANK = { message: 0, first: 1, last: 5, aside: 6, menu: 7, spare: 8 };

/** How many items of each kind a rank takes before the next one is begun. */
const SHARE = { message: 12, form: 24, content: 12, minor: 20, pager: 4 };

const MAX_MESSAGE_LENGTH = 500;
const LIVE =
  "[role=alert],[role=status],[role=alertdialog],[aria-live=assertive],[aria-live=polite]";
/** Few pages give their messages a role, and most name them so. */
const MESSAGE_CLASS = /error|warning|success|notice|alert|flash|toast/i;
const FIELDS = "input:not([type=hidden]),textarea,select";
/**
 * Form controls go ahead of the content around them, as a Save button is often last on its page.
 * @param {Item[]} items In the page's order.
 * @param {(item: Item) => boolean} [isKnown] Whether the reader has seen it before the action.
 * @returns {Map<Item, number>}
 */
export function rankByAttention(items, isKnown = () => false) {
  /** @type {Map<Item, number>} */
  const ranks = new Map();
  /** @type {Map<string, number>} */
  const counts = new Map();
  /** @type {(kind: keyof typeof SHARE, item: Item) => number} */
  const share = (kind, item) => {
    const key = `${kind} ${isKnown(item)}`;
    const count = counts.get(key) ?? 0;
    if (!isFrameOnly(item)) counts.set(key, count + 1);
    return Math.floor(count / SHARE[kind]) + (isKnown(item) ? 2 : 0);
  };
  /** @type {Set<Node>} The messages that are beside fields, and those fields. */
  const remarked = new Set();
  /** @param {Item} item */
  const rankOf = (item) => {
    const element = elementOf(item.node);
    const whole = enclosing(item, (outer) => isWhole(outer) && ranks.has(outer));
    if (whole) return (share("content", item), /** @type {number} */ (ranks.get(whole)));
    if (isMessage(item) && share("message", item) === 0) {
      const field = fieldBeside(element);
      // The asterisk of a required field is red too.
      if (field && (field === element || /\p{L}/u.test(item.text)))
        remarked.add(item.node).add(field);
      return field || !isInMessage(element) ? RANK.first : RANK.message;
    }
    const place = placeRank(element);
    if (place) return place;
    if (item.role === "heading" && element.localName === "h1") return RANK.first;
    if (turnsPage(item) && share("pager", item) === 0) return RANK.first;
    if (isMinor(item)) return share("minor", item) === 0 ? RANK.last - 1 : RANK.spare;
    if (isFormControl(item)) return Math.min(RANK.first + share("form", item), RANK.last);
    const rank = RANK.first + share("content", item);
    return Math.min(item.isOnScreen ? Math.min(rank, RANK.last - 2) : rank + 2, RANK.last);
  };
  for (const item of items) ranks.set(item, rankOf(item));
  // Lines of one rank are cut from the end, which would cost a long form the errors far down.
  for (const [item, rank] of remarked.size ? ranks : []) {
    const whole = enclosing(item, isWhole) ?? item;
    if (rank === RANK.message || rank > RANK.last) continue;
    ranks.set(item, remarked.has(whole.node) ? RANK.first : Math.min(rank + 1, RANK.last));
  }
  // A line that lost its parent would seem to belong to the line before it.
  for (const item of items.toReversed()) {
    const parent = enclosing(item, (outer) => ranks.has(outer));
    const own = ranks.get(item) ?? 0;
    if (parent && own !== RANK.message && own < (ranks.get(parent) ?? 0)) ranks.set(parent, own);
  }
  return ranks;
}

/**
 * @param {Item} item
 * @param {(outer: Item) => boolean} fits
 */
export function enclosing(item, fits) {
  for (let outer = item.parent; outer; outer = outer.parent) if (fits(outer)) return outer;
  return undefined;
}

/**
 * Whether an item is kept or cut with all its children. A row with gaps would put values under the
 * wrong headings, and a drop-down is known by its text.
 * @param {Item} item
 */
function isWhole({ role }) {
  return role === "row" || role === "combobox";
}

/**
 * Whether an item leads to the next page, and so shows that there is more content.
 * @param {Item} item
 */
function turnsPage({ node, isControl, text, before }) {
  if (!isControl) return false;
  const isNumbered = /^\s*\d+\s*$/.test(text) && Number(text) === Number(before?.text || NaN) + 1;
  return isNumbered || isA(elementOf(node), "[rel~=next]");
}

/**
 * A button of a toolbar, or a control of which nothing is known but its place.
 * @param {Item} item
 */
function isMinor(item) {
  if (item.role === "generic" && item.isControl && item.isLeaf && !item.text)
    return !isLabelled(elementOf(item.node));
  return item.role === "button" && Boolean(enclosing(item, (outer) => outer.role === "toolbar"));
}

/** @param {Item} item */
function isFrameOnly(item) {
  return item.isSilent || (!item.isControl && !item.isLeaf && !item.text);
}

/** @param {Item} item */
function isFormControl(item) {
  if (FIELD_ROLES.test(item.role)) return true;
  if (!CONTROL_ROLES.has(item.role) || /^(link|option|menuitem|treeitem)$/.test(item.role))
    return false;
  return Boolean(nearest(item.node, "form,[role=form],dialog,[role=dialog]"));
}

/**
 * The rank of what is not the view's own content, or else 0.
 * @param {Element} element
 */
export function placeRank(element) {
  const modal = modalIn(document);
  if (modal && holds(modal.dialog, element)) return 0;
  if (menuAround(element)) return RANK.menu;
  return modal || isInLinkList(element) ? RANK.aside : 0;
}

/**
 * The menu, header, sidebar or footer that an element is in.
 * @type {(element: Element) => Element | undefined}
 */
export const menuAround = perCall((element) => {
  const parent = parentOf(element);
  const outer = parent ? menuAround(parent) : undefined;
  if (outer || isA(element, "html,body")) return outer;
  const isInnerMenu = roleOf(element) === "navigation" && !isPager(element);
  return isInnerMenu || surroundingRole(element) ? element : undefined;
});

/**
 * On a page that marks nothing, such a list may be a menu or the content.
 * @type {(element: Element) => boolean}
 */
const isInLinkList = perCall((element) => {
  const parent = parentOf(element);
  if (parent && isInLinkList(parent)) return true;
  return isA(element, "ul,ol") && !nearest(element, "main,[role=main]") && isMenu(element);
});

/** @param {Item} item */
export function isMessage(item) {
  const element = elementOf(item.node);
  if (isA(element, "[aria-invalid=true],:is(input,textarea,select):user-invalid")) return true;
  if (item.isControl && item.role !== "link") return false;
  return isInMessage(element) || (item.role === "text" && isRed(element));
}

/** @type {(element: Element) => boolean} */
const isInMessage = perCall((element) => {
  if (isA(element, "html,body,main,form")) return false;
  const isMarked =
    isA(element, LIVE) ||
    MESSAGE_CLASS.test(element.getAttribute("class") ?? "") ||
    errorIds(document).has(element.getAttribute("id") ?? "");
  if (isMarked && element.textContent.replace(/\s+/g, " ").length < MAX_MESSAGE_LENGTH) return true;
  const parent = parentOf(element);
  return parent !== null && isInMessage(parent);
});

/** @type {(root: Document) => Set<string>} */
const errorIds = perCall(() => {
  const lists = selectAll("[aria-invalid=true]").flatMap((field) =>
    ["aria-errormessage", "aria-describedby"].map((name) => field.getAttribute(name) ?? ""),
  );
  return new Set(lists.flatMap((list) => list.split(/\s+/)).filter(Boolean));
});

/** @param {Element} element */
function isRed(element) {
  const [red, green, blue] = (getComputedStyle(element).color.match(/[\d.]+/g) ?? []).map(Number);
  return red > 140 && red > green * 2 && red > blue * 1.6 && !nearest(element, "pre,code");
}

/**
 * The field that a message is next to. The message makes no sense if it is moved away from that.
 * @param {Element} element
 */
function fieldBeside(element) {
  const isSmall = (/** @type {Element} */ outer) =>
    !isA(outer, "form,main,body,html") && outer.textContent.length < MAX_MESSAGE_LENGTH * 2;
  return lineage(element)
    .take(4)
    .filter(isSmall)
    .map((outer) => (isA(outer, FIELDS) ? [outer] : outer.querySelectorAll(FIELDS)))
    .find((fields) => fields.length === 1)?.[0];
}
