// Finds a page's tables and lists, ranks them, and finds one again on a later page.

import { cardListing, cardShapeIn, elementsIn, kindOf, partsOf } from "./extract-cards.js";
import { tableListing } from "./extract-tables.js";
import { EMPTY } from "./extract-words.js";
import {
  holds,
  isA,
  isBehindModal,
  isBoxShown,
  isPager,
  isShown,
  lineage,
  nearest,
  OWN_ELEMENTS,
  parentOf,
  quote,
  squash,
  TABLES,
} from "./shared.js";

/** @import {CardShape} from "./extract-cards.js" */
/** @import {Listing} from "./extract-tables.js" */
/** @import {SourceRow} from "./extract-values.js" */

/**
 * What tells a set from the others, in a form that outlasts its document.
 * @typedef {object} Shape
 * @property {string[]} path The kinds of the elements that lead to it.
 * @property {number} ordinal Its place among those with that path.
 * @property {string[]} names A table's headings.
 * @property {CardShape} [cards]
 */

/** @typedef {Listing & {root: Element, shape: Shape}} RowSet */
/** @typedef {RowSet & {score: number}} Ranked */

const NAVIGATION = "nav,[role=navigation],[role=menu],[role=menubar]";
export const AROUND =
  `${NAVIGATION},aside,[role=complementary],[role=tablist],` +
  "[role=toolbar],[role=banner],[role=contentinfo],:is(header,footer):not(main *,article *,section *)";

const NAMED_MENU = ":is(#menu,#nav,#sidebar,.menu,.nav,.navbar,.sidebar):not(html,body,:has(main))";

const SAMPLES = 12;
const MAX_ROW_TEXT = 160;
const MAX_SETS = 12;
/** A list with a smaller share of the best score is not worth naming. */
const MIN_SHARE = 0.03;

/**
 * The best first. With a scope, those in it, or else the one that it is in.
 * @param {Element} [scope]
 * @returns {Ranked[]}
 */
export function rankedSets(scope) {
  /** @type {Ranked[]} */
  const found = [];
  /** @param {Element} element */
  const visit = (element) => {
    if (isA(element, `script,style,svg,select,${OWN_ELEMENTS}`)) return;
    if (!isBoxShown(element, getComputedStyle(element))) return;
    const set = setAt(element);
    if (set) found.push({ ...set, score: scoreOf(set) });
    if (!set || set.shape.cards) elementsIn(element).forEach(visit);
  };
  visit(document.body ?? document.documentElement);
  const distinct = withoutParts(found.filter(({ score }) => score > 0));
  if (!scope) {
    const sets = distinct.filter((set) => !isMenu(set));
    return sets.filter(({ score, shape }) => !shape.cards || score >= sets[0].score * MIN_SHARE);
  }
  const own = found.find(({ root }) => root === scope);
  const inside = distinct.filter(({ root }) => holds(scope, root));
  const isRow = (/** @type {RowSet} */ { rows }) => rows.some(({ parts }) => parts.includes(scope));
  if (own && !distinct.some(isRow)) return [own];
  const around = distinct.filter(({ root }) => holds(root, scope));
  const hidden = () => withoutParts(found.filter(({ root }) => holds(scope, root)));
  return inside.length ? inside : around.length ? around : hidden();
}

/** @param {RowSet} set */
function isMenu({ root, rows, shape }) {
  const isOneValue = (/** @type {SourceRow} */ row) => row.read().length < 2;
  const isOnlyLinks = (/** @type {SourceRow} */ row) => row.read().every(({ link }) => link);
  const samples = rows.slice(0, SAMPLES);
  if (!shape.cards) return false;
  if (nearest(root, NAMED_MENU) && samples.every(isOnlyLinks)) return true;
  if (!nearest(root, AROUND)) return false;
  return Boolean(nearest(root, NAVIGATION)) || samples.every(isOneValue);
}

/**
 * A page whose own list is empty says so, and what is left on it only looks like rows.
 * @param {RowSet} set
 */
export function doubtAbout({ root, rows, shape }) {
  if (!shape.cards || rows.length > SAMPLES) return undefined;
  const notice = [...document.querySelectorAll("p,div,span,h2,h3,h4")].find(
    (element) =>
      !element.firstElementChild &&
      EMPTY.test(squash(element.textContent)) &&
      !nearest(element, AROUND) &&
      (element.parentElement === root || !holds(root, element)) &&
      isShown(element),
  );
  const said = notice && quote(squash(notice.textContent), 40);
  return said && `the page says ${said}; if this is the list that you want, give it as the target`;
}

/**
 * Drops each set that holds a better one, or is part of it.
 * @param {Ranked[]} sets
 */
function withoutParts(sets) {
  /** @type {Ranked[]} */
  const kept = [];
  /** @type {(outer: RowSet, inner: RowSet) => boolean} */
  const isIn = (outer, inner) =>
    holds(outer.root, inner.root) &&
    (outer.shape.cards?.group === kindOf(inner.root) ||
      outer.rows.some(({ parts }) => parts.some((part) => holds(part, inner.root))));
  for (const set of sets.sort((one, other) => other.score - one.score)) {
    if (kept.length < MAX_SETS && !kept.some((other) => isIn(other, set) || isIn(set, other)))
      kept.push(set);
  }
  return kept;
}

/**
 * @param {Element} root
 * @returns {RowSet | undefined}
 */
function setAt(root) {
  if (!root.firstElementChild && !root.shadowRoot) return undefined;
  const table = tableListing(root);
  const names = table?.headings.map(({ name }) => name) ?? [];
  const asTable = table && { ...table, root, shape: shapeOf(root, names) };
  if (asTable && (isA(root, TABLES) || table.headerCount)) return asTable;
  const own = cardShapeIn(root);
  const cards = groupedCards(root) ?? own;
  const listing = cards && cardListing(root, cards);
  // Boxes that line up as a table may be its cells, with no box around each row.
  if (asTable && listing?.rows.length !== table.rows.length) return asTable;
  if (!listing || listing.rows.length < 2) return undefined;
  return { ...listing, root, shape: { ...shapeOf(root, []), cards } };
}

/**
 * Cards may stand in several boxes: a few to a line, or one box for each day or each load.
 * @param {Element} root
 * @returns {CardShape | undefined}
 */
function groupedCards(root) {
  const children = elementsIn(root);
  const box = children.find((child) => child.childElementCount > 1 && !isA(child, TABLES));
  if (!box) return undefined;
  const group = kindOf(box);
  if (children.filter((child) => kindOf(child) === group).length < 2) return undefined;
  const cards = cardShapeIn(box);
  if (!cards || (cards.keys.length < 2 && !isA(box, "ul,ol"))) return undefined;
  const inner = cardListing(box, cards).rows;
  const held = inner.reduce((sum, { parts }) => sum + partsOf(parts[0]).length, 0);
  const isOnlyBox = inner.length > 1 && held >= partsOf(box).length - 1;
  const shape = { ...cards, group };
  return isOnlyBox && cardListing(root, shape).rows.length > inner.length ? shape : undefined;
}

/**
 * @param {Element} root
 * @param {string[]} names
 * @returns {Shape}
 */
function shapeOf(root, names) {
  const path = lineage(root)
    .filter((element) => !isA(element, "html,body,slot"))
    .map(kindOf)
    .toArray()
    .reverse();
  return { path, ordinal: -1, names };
}

/**
 * The shape with the set's place among those like it, which only the chosen sets need.
 * @param {RowSet} set
 */
export function placedShape({ root, shape }) {
  return { ...shape, ordinal: atPath(shape.path).indexOf(root) };
}

/** @param {string[]} path */
function atPath(path) {
  /** @type {Element[]} */
  let level = [document.body ?? document.documentElement];
  for (const kind of path) {
    const [tag] = kind.split(".");
    const children = level.flatMap(elementsIn).filter((child) => child.localName === tag);
    const exact = children.filter((child) => kindOf(child) === kind);
    // A class may come and go with a state, such as "loaded".
    level = exact.length ? exact : children;
  }
  return level;
}

/**
 * How likely a set is to be what the page is about: many rows, with several values in each.
 * @param {RowSet} set
 */
function scoreOf({ root, rows, shape }) {
  const isTable = !shape.cards;
  if (!rows.length) return isTable && shape.names.some(Boolean) && isA(root, TABLES) ? 1 : 0;
  const step = Math.ceil(rows.length / SAMPLES);
  const samples = rows.filter((_, at) => at % step === 0);
  const fields = samples.map((row) => row.read().filter(({ text }) => text));
  const mean = (/** @type {number[]} */ values) =>
    values.reduce((sum, value) => sum + value, 0) / values.length;
  const lengths = fields.map((row) => row.reduce((sum, { text }) => sum + text.length, 0));
  const width = mean(fields.map((row) => row.length));
  let score = rows.length * mean(lengths.map((length) => Math.min(length, MAX_ROW_TEXT)));
  score *= Math.min(width, 4);
  if (isBehindModal(root)) score /= 100;
  if (nearest(root, AROUND)) score /= 30;
  if (isTable) return score * 3;
  const isDeclared = isA(root, "ul,ol,[role=list],[role=feed],[role=listbox]");
  const cards = samples.map(({ parts }) => parts[0]);
  const isProse = cards.every((card) => isA(card, "p,pre,span,label,button,a")) && width < 2;
  const isParagraphs = rows.length < 3 && cards.every((card) => isA(card, "p"));
  const isForm = fields.every((row, at) => row.length < 3 && cards[at].querySelector("label"));
  const isPaging = isPager(root) && mean(lengths) < 8;
  if (isProse || isParagraphs || isPaging || (!isDeclared && rows.length < 3 && width < 2))
    return 0;
  // The sections of a page are alike too.
  if (isForm || cards.some((card) => card.querySelector(`${TABLES},main,h1`))) score /= 30;
  if (width < 2 && fields.every((row) => row.every(({ link }) => link))) score /= 4;
  if (rows.length < 3 || mean(fields.map((row) => row.length)) > 30) score /= 4;
  return score;
}

/**
 * The set of this shape as it is now. `known` is its root, if this document has shown it.
 * @param {Shape} shape
 * @param {Element} [known]
 * @returns {RowSet | undefined}
 */
export function setOfShape(shape, known) {
  /** @param {Element | undefined} root */
  const read = (root) => {
    if (!root?.isConnected || !isBoxShown(root, getComputedStyle(root))) return undefined;
    const listing = shape.cards ? cardListing(root, shape.cards) : tableListing(root);
    return listing && { ...listing, root, shape };
  };
  /** @param {RowSet | undefined} set */
  const fits = (set) =>
    Boolean(
      set &&
      (shape.cards
        ? set.rows.length
        : set.root.ariaColCount ||
          set.headings.map(({ name }) => name).join() === shape.names.join()),
    );
  const same = read(known);
  if (fits(same) || same?.rows.length) return same;
  const placed = atPath(shape.path);
  const first = read(placed[shape.ordinal]);
  if (fits(first)) return first;
  // With several of one shape, another's rows must not pass for this one's.
  const others = shape.cards ? placed : [...placed, ...document.querySelectorAll(TABLES)];
  const fitting = [...new Set(others)].map(read).filter(fits);
  const only = fitting.length === 1 && (!first || !shape.cards) ? fitting[0] : undefined;
  return only ?? same ?? (shape.cards ? first : undefined);
}

/**
 * The root of a set, without the cost of reading it.
 * @param {Shape} shape
 */
export function rootOfShape({ path, ordinal }) {
  const root = atPath(path).at(ordinal);
  return root && kindOf(root) === path.at(-1) ? root : undefined;
}

/**
 * A set's caption, its label or the heading above it.
 * @param {Element} root
 */
export function titleOf(root) {
  const own = root.ariaLabel ?? (root instanceof HTMLTableElement && root.caption?.textContent);
  if (own) return squash(own);
  for (const outer of lineage(root).take(4)) {
    for (let at = outer.previousElementSibling; at; at = at.previousElementSibling) {
      if (isA(at, "h1,h2,h3,h4,h5,h6")) return squash(at.textContent);
      if (isA(at, `${TABLES},ul,ol`)) return "";
    }
    if (parentOf(outer) === document.body) break;
  }
  return "";
}
