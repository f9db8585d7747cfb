// The compact lines with which an action's result describes a page.

import { enclosing, isMessage } from "./attention.js";
import { describe } from "./describe.js";
import { clip, elementOf, isA, squash } from "./dom.js";
import { legibleText, nameOfItem, preformattedText, struckText } from "./items.js";
import { CONTROL_ROLES, isLabelled } from "./roles.js";
import { columnOf, contextOf } from "./rows.js";
import { checkedOf } from "./states.js";
import { CELL_ROLES } from "./tables.js";

/** @import {Item} from "./item.js" */

const LAYOUT_ROLES =
  /^(generic|group|list|listitem|figure|form|search|region|article|table|rowgroup|alert|status|toolbar|tablist|menubar|tabpanel|paragraph|img|heading)$/;
/** Even their names say nothing that the reader needs. */
const LANDMARK_ROLES = /^(main|banner|contentinfo|complementary|navigation|separator)$/;
const SEPARATOR = /^[|/·•›»>:,]$/;
/** Hints that only stand in for a name. */
const HINTS = /^(class|id|after|data-testid)$/;
const IMPLIED = /^(level=.*|type=(number|range))$/;
const AT_REST = /^(expanded|pressed)=false$/;
const UNCHECKED = /^(checkbox|radio) checked=false$/;

const MAX_ROW_ITEMS = 40;
const MAX_ROW_CONTROLS = 12;
const MIN_RUN = 3;
const MAX_RUN = 20;
const SHORT_TEXT = 40;

export class Brief {
  /** @type {Set<Item>} */
  #leftOut = new Set();
  /**
   * For each item, the others whose text is folded into its line.
   * @type {Map<Item, Item[]>}
   */
  #joined = new Map();
  /** @type {Map<Item | null, Item[]>} */
  #children;
  /** @type {Set<Item>} */
  #all;

  /** @param {Item[]} items In the page's order. */
  constructor(items) {
    this.#all = new Set(items);
    this.#children = Map.groupBy(items, (item) => item.parent);
    for (const [at, item] of items.entries()) {
      if (this.#leftOut.has(item)) continue;
      if (item.role === "row") this.#foldRow(item, items.slice(at + 1, at + MAX_ROW_ITEMS + 2));
      else if (isLayout(item) || this.#isEcho(item, items[at + 1])) this.#leftOut.add(item);
    }
    this.#joinTexts(items.filter((item) => this.hasLine(item)));
  }

  /** @param {Item} item */
  hasLine(item) {
    return !item.isSilent && !this.#leftOut.has(item);
  }

  /**
   * @param {Item} item
   * @param {boolean} [hasChanged] Whether its states are what is reported.
   * @returns {Op.Line}
   */
  describe(item, hasChanged = false) {
    const line = describe(item);
    // The glyphs of an icon font are no letters anywhere else.
    line.name = line.name.replace(/\p{Co} ?/gu, "").trimEnd();
    const joined = this.#joined.get(item);
    if (joined && item.role === "row") line.name = clip(rowText(item, joined), 600);
    else if (joined) {
      const name = [item, ...joined].map((text) => escapeBars(markedText(text))).join(" | ");
      return { ...line, role: "texts", name };
    }
    const row = enclosing(item, (outer) => outer.role === "row");
    const column = row && item.isControl && !line.name && columnOf(item.node);
    const isToldByText = item.role === "combobox" && this.#children.has(item);
    const isKnown = line.name || column || isToldByText;
    line.notes = line.notes.filter(
      ({ name, word }) =>
        !(isKnown && HINTS.test(name) && !word) &&
        !IMPLIED.test(`${name}=${word}`) &&
        (hasChanged || item.role === "treeitem" || !AT_REST.test(`${name}=${word}`)) &&
        (hasChanged || !UNCHECKED.test(`${item.role} ${name}=${word}`)),
    );
    for (const note of line.notes) if (note.name === "class") note.text &&= clip(note.text, 24);
    if (column && !line.notes.some(({ name }) => name === "column"))
      line.notes.unshift({ name: "column", text: column });
    const isValue = item.parent === row || (item.parent?.isSilent && item.parent.parent === row);
    const key = row && isValue && !this.#all.has(row) && contextOf(item.node)?.rowKey;
    if (key && !line.name.includes(key)) line.notes.push({ name: "row", text: clip(key, 40) });
    // Where the role says that it can be operated, only `disabled` and `inert` add anything.
    line.isActionable &&= !CONTROL_ROLES.has(line.role);
    return line;
  }

  /**
   * One line takes the text of all cells. Its fields and buttons keep their lines, and its main link.
   * @param {Item} row
   * @param {Item[]} following
   */
  #foldRow(row, following) {
    const inner = following.filter((item) => enclosing(item, (outer) => outer === row));
    const controls = inner.filter((it) => it.isControl && !isListedOption(it) && !isHandle(it));
    const isPlain =
      inner.length <= MAX_ROW_ITEMS &&
      controls.length <= MAX_ROW_CONTROLS &&
      !inner.some(({ role }) => role === "row" || role === "iframe") &&
      this.#children.get(row)?.every((item) => CELL_ROLES.has(item.role) || isHandle(item));
    if (!isPlain) return;
    const isHeader = !inner.some(({ role }) => role === "cell" || role === "gridcell");
    const links = isHeader ? [] : keyLinks(controls.filter(({ role }) => role === "link"));
    const keepsLine = (/** @type {Item} */ item) =>
      item.isControl &&
      (item.role !== "link" || links.includes(item) || !item.text) &&
      !item.parent?.isControl;
    this.#joined.set(row, inner);
    for (const item of inner) {
      if (!keepsLine(item) || isHandle(item) || (CELL_ROLES.has(item.role) && item.text))
        this.#leftOut.add(item);
    }
  }

  /**
   * Whether a neighbour's line already says all that this one would.
   * @param {Item} item
   * @param {Item | undefined} next
   */
  #isEcho(item, next) {
    const text = squash(item.text);
    if (item.role === "menuitem") return next?.parent === item && isWrapperOf(item, next);
    // An icon whose tooltip is the label of the field beside it.
    if (item.role === "generic" && item.isLeaf && !item.isControl && !text)
      return Boolean(next?.isControl && nameOfItem(next) === nameOfItem(item));
    if (item.isControl || !text) return false;
    if (item.role !== "text") {
      const isAround = next?.parent === item && this.#children.get(item)?.length === 1;
      return isAround && next.isControl && !CELL_ROLES.has(item.role) && squash(next.text) === text;
    }
    const { parent } = item;
    if (next?.isControl && !next.text && nameOfItem(next) === text) return true;
    if (!parent || !this.#all.has(parent) || !this.hasLine(parent) || parent.role === "row")
      return false;
    return (
      text.length < 150 && !struckText(item) && ` ${nameOfItem(parent)} `.includes(` ${text} `)
    );
  }

  /**
   * Short texts that follow each other share a line.
   * @param {Item[]} lines
   */
  #joinTexts(lines) {
    /** @type {Item[]} */
    let run = [];
    const end = () => {
      const [first, ...others] = run;
      run = [];
      if (others.length < MIN_RUN - 1) return;
      this.#joined.set(first, others);
      for (const item of others) this.#leftOut.add(item);
    };
    for (const item of lines) {
      const isShort = item.role === "text" && item.text.length < SHORT_TEXT && !isMessage(item);
      if (!isShort || run[0]?.parent !== item.parent || run.length === MAX_RUN) end();
      if (isShort) run.push(item);
    }
    end();
  }
}

/**
 * Whether an item tells no more than how the page is laid out.
 * @param {Item} item
 */
function isLayout(item) {
  if (item.role === "text") return SEPARATOR.test(item.text.trim());
  if (isListedOption(item)) return true;
  if (item.isControl || item.isScrollable || item.isFeed || item.text) return false;
  if (LANDMARK_ROLES.test(item.role)) return true;
  const element = elementOf(item.node);
  // These keep their lines for their notes: how many rows are drawn, or an item's number.
  if (!LAYOUT_ROLES.test(item.role) || isA(element, "[aria-rowcount],ol>li")) return false;
  const mayBeNamed =
    isLabelled(element) || isA(element, "fieldset,table,img,svg,h1,h2,h3,h4,h5,h6");
  return !mayBeNamed || !nameOfItem(item);
}

/**
 * Whether a control has the name of the item around it, which has no state to add.
 * @param {Item} outer
 * @param {Item} inner
 */
function isWrapperOf(outer, inner) {
  const hasName = inner.isControl && !inner.isSilent && nameOfItem(inner) === nameOfItem(outer);
  return hasName && !describe(outer).notes.length;
}

/**
 * A drop-down's own line has its value.
 * @param {Item} item
 */
export function isListedOption({ node }) {
  return node instanceof HTMLOptionElement && !node.closest("select[multiple],select[size]");
}

/**
 * What lies between cells, such as the grip of a column's edge.
 * @param {Item} item
 */
function isHandle({ role, parent, isLeaf, text }) {
  return role === "generic" && parent?.role === "row" && isLeaf && !text;
}

/**
 * A row's first link, and one that is much wordier, as a title is beside an author.
 * @param {Item[]} links
 */
function keyLinks(links) {
  const words = (/** @type {Item} */ link) => link.text.match(/\p{L}{2,}/gu)?.length ?? 0;
  const [first] = links;
  const wordier = links.find((link) => words(link) > Math.max(words(first) * 2, 1));
  return wordier ? [first, wordier] : [first];
}

/**
 * @param {Item} row
 * @param {Item[]} inner
 */
function rowText(row, inner) {
  /** @param {Item} cell */
  const cellText = (cell) => {
    const parts = inner.filter((item) => enclosing(item, (outer) => outer === cell));
    const outermost = parts.filter(
      (item) => !item.isSilent && !isListedOption(item) && !item.parent?.text,
    );
    const text = (cell.text ? [cell] : outermost).map(markedText).filter(Boolean).join(" ");
    // The notes of a cell that has no line are on its first item.
    const teller = cell.isSilent ? parts[0] : cell;
    const notes = teller ? describe(teller).notes : [];
    const remarks = notes
      .filter(({ name }) => /^(column|colspan|rowspan|sort)$/.test(name))
      .map(({ name, word, text }) => ` (${name} ${word ?? text})`);
    const name =
      text ||
      (cell.role === "columnheader" && parts[0]?.role !== "checkbox" ? nameOfItem(cell) : "");
    const checked = checkedOf(elementOf(cell.node));
    return escapeBars(name) + (checked ? `(checked ${checked})` : "") + remarks.join("");
  };
  return inner
    .filter((item) => item.parent === row && !isHandle(item))
    .map(cellText)
    .join(" | ")
    .replace(/( \| )+$/, "");
}

/** @param {Item} item */
function markedText(item) {
  const text = item.role === "img" ? nameOfItem(item) : preformattedText(item) || legibleText(item);
  const struck = struckText(item);
  return struck ? text.replace(struck, () => `~~${struck}~~`) : text;
}

/** @param {string} text */
function escapeBars(text) {
  return text.replaceAll("|", "\\|");
}
