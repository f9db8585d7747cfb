// The texts that `find` matches an item by: its name, and what else a person would call it.

import { clip, elementOf, holds, nearest, squash } from "./dom.js";
import { legibleText, nameOfItem, ownText } from "./items.js";
import { hintsOf, isWordless } from "./names.js";
import { ANY_HEADER_PART, columnHeadingsOf } from "./places.js";
import { CONTROL_ROLES, testIdOf } from "./roles.js";
import { controlOf, isPassword, shownValueOf } from "./states.js";
import { ROLE_NAMES } from "./vocabulary.js";

/** @import {Excerpt} from "./excerpt.js" */
/** @import {Item} from "./item.js" */

/**
 * @typedef {object} Alias
 * @property {string} kind
 * @property {string} text
 * @property {number} weight
 * @property {"title" | "fact" | "hint"} trust A title could be its whole name. A hint is too weak
 *   to act on.
 */

/** What the links under a paged list are called. */
const PAGER_NAME = /^(\d{1,4}|[‹›«»<>←→]|\W*(next|prev|previous|first|last)\W*)$/i;

/** What `aliasesOf` calls a link or a sign for its place or its state alone. */
export const IMPLIED = { sort: "sort", collapse: "collapse", expand: "expand", page: "page" };

/** The roles of what takes a value or a choice. Those often have no name of their own. */
export const INPUT_ROLE =
  /^(textbox|searchbox|combobox|listbox|spinbutton|slider|switch|checkbox|radio)$/;

/**
 * @param {Excerpt} page
 * @param {Item} item
 * @param {number} index Its place in the page's items, or -1.
 * @returns {Alias[]}
 */
export function aliasesOf(page, item, index) {
  /** @type {Alias[]} */
  const aliases = [];
  /** @type {(kind: string, text: string | null | undefined, weight: number, trust: Alias["trust"]) => void} */
  const add = (kind, text, weight, trust) =>
    void (text && aliases.push({ kind, text: text.slice(0, 2000), weight, trust }));
  const name = nameOfItem(item);
  const isNameless = isWordless(name);
  add("name", name, 1, "title");
  if (/^(cell|gridcell|text)$/.test(item.role) || (isNameless && INPUT_ROLE.test(item.role)))
    for (const heading of columnHeadingsOf(item.node)) add("column", heading, 0.85, "title");
  else if (item.role === "link")
    for (const heading of columnHeadingsOf(item.node)) add("column", heading, 0.7, "fact");
  if (item.role === "text") return aliases;

  const element = controlOf(elementOf(item.node));
  add("test id", testIdOf(element)?.[1], isNameless ? 0.9 : 0.6, isNameless ? "fact" : "hint");
  add("role", ROLE_NAMES[item.role], 0.9, "fact");
  if (!item.isControl && item.role !== "menu") return aliases;
  for (const kind of ["placeholder", "title"]) add(kind, element.getAttribute(kind), 0.8, "title");
  for (const kind of ["name", "id"])
    add(`${kind} attribute`, element.getAttribute(kind), 0.5, isNameless ? "fact" : "hint");
  const shown = ownTextOf(page, item, index);
  if (shown !== name) add("text", shown, 0.95, "title");
  if (element instanceof HTMLInputElement && !/^(text|button)$/.test(element.type))
    add("type", element.type, 0.7, "fact");
  if (element instanceof HTMLButtonElement && element.form && element.type === "submit")
    add("type", "submit", 0.7, "fact");
  if (/^(yyyy|dd|mm)\W/i.test(element.getAttribute("placeholder") ?? ""))
    add("format", "date", 0.7, "fact");
  if (/^(link|button|columnheader)$/.test(item.role) && nearest(element, ANY_HEADER_PART))
    add("place in the table", IMPLIED.sort, 0.8, "fact");
  // A click on a tree's item may select it or tick it, where its own switch expands it.
  if (element.ariaExpanded && item.role !== "treeitem")
    add("state", element.ariaExpanded === "true" ? IMPLIED.collapse : IMPLIED.expand, 0.8, "fact");
  if (PAGER_NAME.test(name) && !INPUT_ROLE.test(item.role)) add("kind", IMPLIED.page, 0.6, "fact");
  if (item.role === "combobox" && !isPassword(element))
    add("value", shownValueOf(element), 0.6, "fact");
  if (isNameless || (item.isOnScreen && isWordless(item.text) && !INPUT_ROLE.test(item.role))) {
    for (const [kind, text] of hintsOf(element, item.isLeaf)) {
      // Of "fa-trash", the first word only names the set of icons.
      if (kind === "icon" && isNameless && !shown)
        add(kind, /^[^\s-]+-(\S+)/.exec(text)?.[1], 0.9, "title");
      const isTelling = /^(icon|title)$/.test(kind);
      if (isNameless || isTelling)
        add(kind, text, isTelling ? 0.9 : 0.6, isTelling || !shown ? "fact" : "hint");
    }
  }
  const isUnlabelled = isNameless || name === squash(element.getAttribute("placeholder"));
  if (isUnlabelled && INPUT_ROLE.test(item.role) && index >= 0)
    add("label", textBeside(page, item, index), shown ? 0.75 : 0.9, "title");
  return aliases;
}

/**
 * The text that a control shows, which for a box such as a combobox is in the items after it.
 * @param {Excerpt} page
 * @param {Item} item
 * @param {number} index
 */
function ownTextOf(page, item, index) {
  if (/^(textbox|searchbox)$/.test(item.role)) return "";
  if (item.texts.length) return ownText(item);
  if (item.isLeaf || index < 0 || !/^(combobox|menu)$/.test(item.role)) return "";
  const inner = page
    .after(index)
    .take(3)
    .find((other) => other.role === "text");
  return inner && holds(item.node, inner.node) ? clip(legibleText(inner), 80) : "";
}

/**
 * @param {Excerpt} page
 * @param {Item} item
 * @param {number} index
 */
function textBeside(page, item, index) {
  const before = [...page.before(index).take(3)];
  // The walk may have skipped it, and the field's line names it.
  item.before = before[0];
  const sides = /^(checkbox|radio)$/.test(item.role)
    ? [...page.after(index).take(1), before[0]]
    : before;
  for (const other of sides) {
    if (!other || holds(other.node, item.node)) continue;
    // A text beyond another field, or in one, is that field's.
    const owner = other.parent && !holds(other.parent.node, item.node) ? other.parent : other;
    if (INPUT_ROLE.test(owner.role) || INPUT_ROLE.test(other.role)) break;
    if (other.text && !CONTROL_ROLES.has(other.role)) return clip(legibleText(other), 80);
  }
  return "";
}
