// Ranks a document's items against a description, and tells whether the first is clearly best.

import { parseDescription } from "./description.js";
import { elementOf, holds, nearest, perCall } from "./dom.js";
import { Excerpt } from "./excerpt.js";
import { aimPoint } from "./hit-test.js";
import { nameOfItem, neighbourhoodOf } from "./items.js";
import { itemFilter, leadPattern, mayHold } from "./leads.js";
import { openDialogIn } from "./places.js";
import { revealedItems } from "./revealed.js";
import { dropHiddenTerms, scoreContext, scoreOwn, totalOf } from "./scoring.js";
import { isDisabled } from "./states.js";
import { blocksWithPiecesOf, MAX_PIECED_LENGTH } from "./word-pieces.js";
import { fold } from "./words.js";

/** @import {Description, Term} from "./description.js" */
/** @import {Item} from "./item.js" */
/** @import {Match} from "./scoring.js" */

/**
 * `fit` leaves out where the page is scrolled to and what lies over it, as `total` does not.
 * @typedef {Match & {fit: number, total: number, obstacle?: string, cover?: Element}} Ranked
 */

/** @typedef {{limit: number, isVisibleOnly?: boolean}} Options Beyond `limit`, only rivals are kept. */

/** How many of the best matches have their surroundings read, and are then checked for cover. */
const MAX_WITH_CONTEXT = 1500;
const MAX_CHECKED = 30;
const MAX_ROW_TEXT = 5000;

/** The lead that makes a match clearly better than another. */
const CLEAR_LEAD = 2;
const MODAL_POINTS = 4;

/**
 * @param {string} text
 * @param {Node[] | undefined} roots Where to look, if not in the whole document.
 * @param {Options} options
 */
export function rankItems(text, roots, options) {
  const description = parseDescription(text);
  const first = rankWith(description, roots, options, []);
  const [best] = first.ranked;
  const blocks = namingTerms(description)
    .filter((term) => first.page.skipped.length && (!best || best.missed.has(term)))
    .filter(({ word }) => word.length <= MAX_PIECED_LENGTH)
    .flatMap(({ word }) => blocksWithPiecesOf(word, fold));
  return blocks.length ? rankWith(description, roots, options, blocks) : first;
}

/**
 * @param {Description} description
 * @param {Node[] | undefined} roots
 * @param {Options} options
 * @param {Element[]} blocks Those that are read although they hold no lead.
 */
function rankWith(description, roots, { limit, isVisibleOnly }, blocks) {
  const naming = namingTerms(description);
  const pattern = leadPattern(naming);
  const isWanted = naming.some((term) => term.use === "role")
    ? () => true
    : mayHold(pattern, blocks);
  const page = new Excerpt(roots?.length === 1 ? roots[0] : undefined, isWanted);
  const mayMatch = itemFilter(description.terms, naming, page.items);
  const isInScope = (/** @type {Node} */ node) => !roots || roots.some((root) => holds(root, node));
  const own = page.items.flatMap((item, index) => {
    if (item.isSilent || (isVisibleOnly && !item.isOnScreen)) return [];
    // Computing a name is costly, and this control was walked only because a neighbour is a lead.
    const isBystander =
      item.isControl && !item.isOnScreen && page.skipped.length && !isWanted(elementOf(item.node));
    const isEligible = !isBystander && mayMatch(item) && isInScope(item.node);
    return (isEligible && scoreOwn(description, page, item, index)) || [];
  });
  let matches = inContext(description, page, own);
  if (!isVisibleOnly && !matches.some((match) => !match.missed.size)) {
    const hidden = revealedItems((text) => pattern.test(fold(text))).filter(({ node }) =>
      isInScope(node),
    );
    const more = hidden.flatMap((item) => scoreOwn(description, page, item, -1) ?? []);
    matches = bestFirst([...matches, ...inContext(description, page, more)]);
  }
  const dialog = matches.length ? openDialogIn(document) : undefined;
  for (const match of matches) {
    if (!dialog || !holds(dialog.element, match.item.node)) continue;
    match.score += dialog.isModal ? MODAL_POINTS : 0.5;
    match.reasons.push("it is in the open dialog");
  }
  bestFirst(matches).slice(0, MAX_CHECKED).forEach(dropHiddenTerms);
  if (own.length <= MAX_WITH_CONTEXT) chooseByOrder(description, bestFirst(matches));
  const ranked = bestFirst(matches)
    .slice(0, MAX_CHECKED)
    .filter(
      (match, at) =>
        at < limit ||
        isVisibleOnly ||
        totalOf(matches[0]) - totalOf(match) < CLEAR_LEAD * 3 + (dialog ? MODAL_POINTS : 0),
    )
    .map((match) => checked(match, dialog));
  ranked.sort((one, other) => other.total - one.total);
  return { ranked, page, isWanted, pattern };
}

/**
 * The terms of which an item must have one.
 * @param {Description} description
 */
function namingTerms({ terms }) {
  const names = terms.filter((term) => term.use === "name" && !term.isTail);
  const owners = terms.filter((term) => term.use === "owner" && !term.isTail);
  // What comes before 的 or の may as well be an adjective.
  if (names.length) return [...names, ...owners.filter((term) => term.isUnspaced)];
  return owners.length ? owners : terms.filter((term) => term.use !== "place");
}

/** @param {Match[]} matches */
function bestFirst(matches) {
  return matches.sort((one, other) => totalOf(other) - totalOf(one));
}

/**
 * @param {Description} description
 * @param {Excerpt} page
 * @param {Match[]} matches
 */
function inContext(description, page, matches) {
  bestFirst(matches);
  if (matches.length > MAX_WITH_CONTEXT) {
    const isSmall = new Map();
    const groups = Map.groupBy(matches, (match) => isInLikelyRow(match, isSmall));
    matches = [true, false].flatMap((key) => groups.get(key) ?? []).slice(0, MAX_WITH_CONTEXT);
  }
  // Surroundings are costly, and cannot lift a weak match over one whose name has every word.
  const plain = matches.find((match) => match.isWhole && !match.missed.size);
  const floor = plain ? plain.score - CLEAR_LEAD * 3 : -Infinity;
  for (const match of matches) if (match.score > floor) scoreContext(description, page, match);
  const needsWord = description.terms.some((term) => term.use === "name" || term.use === "owner");
  return bestFirst(matches.filter((match) => match.hasWord || !needsWord));
}

const foldedStartOf = perCall((/** @type {Node} */ row) =>
  fold(row.textContent?.slice(0, MAX_ROW_TEXT) ?? ""),
);

/**
 * @param {Match} match
 * @param {Map<Element, boolean>} isSmall
 */
function isInLikelyRow({ item: { node }, missed }, isSmall) {
  const text = foldedStartOf(nearest(node, "tr,li,[role=row]") ?? neighbourhoodOf(node, isSmall));
  return missed.keys().every((term) => text.includes(term.word));
}

/**
 * Settles "the third" and "at the bottom" among the matches that are otherwise alike.
 * @param {Description} description
 * @param {Match[]} matches Best first.
 */
function chooseByOrder({ terms }, matches) {
  const [top] = matches;
  if (!top) return;
  const dialog = openDialogIn(document)?.element;
  const isInDialog = (/** @type {Item} */ { node }) => dialog && holds(dialog, node);
  let alike = matches.filter(
    ({ item, ownScore, missed }) =>
      item.role === top.item.role &&
      missed.size === top.missed.size &&
      isInDialog(item) === isInDialog(top.item) &&
      (ownScore > top.ownScore - CLEAR_LEAD || nameOfItem(item) === nameOfItem(top.item)),
  );
  // "The third Delete" does not count a trash icon among buttons that say so.
  const saysWord = (/** @type {Match} */ { item }) =>
    terms.some((term) => term.use === "name" && fold(nameOfItem(item)).includes(term.word));
  if (alike.some(saysWord)) alike = alike.filter(saysWord);
  for (const term of terms.filter((term) => top.missed.has(term))) {
    const chosen =
      term.ordinal === undefined ? outermost(term, alike) : inPageOrder(alike).at(term.ordinal);
    if (!chosen) continue;
    chosen.missed.delete(term);
    chosen.score = Math.max(chosen.score, top.score) + CLEAR_LEAD;
    chosen.reasons.push(`of ${alike.length} alike, it is the "${term.word}" one`);
    alike = [chosen];
  }
}

/** @param {Match[]} matches */
export function inPageOrder(matches) {
  return matches.toSorted((one, other) => {
    if (one.index >= 0 && other.index >= 0) return one.index - other.index;
    const position = one.item.node.compareDocumentPosition(other.item.node);
    return position & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1;
  });
}

/**
 * The match that lies furthest towards the side that a term names, if it names one.
 * @param {Term} term
 * @param {Match[]} matches
 */
function outermost({ word }, matches) {
  const side = /^(?:(top|upper)|(bottom|lower)|(left)|(right))$/.exec(word);
  if (!side) return undefined;
  const [isAcross, sign] = [Boolean(side[3] ?? side[4]), (side[1] ?? side[3]) ? -1 : 1];
  const placed = matches.map((match) => {
    const { x, y, width, height } = elementOf(match.item.node).getBoundingClientRect();
    const fromMiddle = isAcross
      ? x + (width - innerWidth) / 2
      : y + scrollY + (height - innerHeight) / 2;
    return { match, distance: sign * fromMiddle };
  });
  const [first, second] = placed.sort((one, other) => other.distance - one.distance);
  return first.distance > (second ? second.distance + 8 : 0) ? first.match : undefined;
}

/**
 * @param {Match} match
 * @param {ReturnType<typeof openDialogIn>} dialog
 * @returns {Ranked}
 */
function checked(match, dialog) {
  const { node, isControl } = match.item;
  const { point, cover } = match.index < 0 ? {} : aimPoint(node);
  // A dialog's menus and lists are often drawn over it from elsewhere in the page.
  const isOverModal = dialog?.isModal && point && !holds(dialog.element, node);
  const fit = totalOf(match) + (isOverModal ? MODAL_POINTS : 0);
  if (match.index < 0) return { ...match, fit, total: fit - 0.5, obstacle: "needs-hover" };
  if (isControl && isDisabled(elementOf(node)))
    return { ...match, fit, total: fit - 1, obstacle: "disabled" };
  if (cover && !point) return { ...match, fit, total: fit - 1.5, obstacle: "covered", cover };
  if (!point) return { ...match, fit, total: fit - 0.3, obstacle: "off-screen" };
  return { ...match, fit, total: fit };
}

/**
 * The matches that one is not clearly better than.
 * @param {Ranked} best
 * @param {Ranked[]} ranked
 */
export function rivalsOf(best, ranked) {
  return ranked.filter((other) => {
    const lead = best.fit - other.fit;
    // Words that a control has itself are surer than those that the best has only around it.
    const isFuller = other.ownCount > best.ownCount && lead < CLEAR_LEAD * 3;
    const isClose = other.item.isControl
      ? lead < CLEAR_LEAD || isFuller
      : lead < (best.item.isControl ? 0.5 : CLEAR_LEAD);
    return (
      isClose && lackedWords(other) <= lackedWords(best) && !isSameTarget(best.item, other.item)
    );
  });
}

/**
 * People often take one role for another, so a lacking role word does not rule a rival out.
 * @param {Match} match
 */
function lackedWords({ missed, item }) {
  return [...missed.keys()].filter((term) => !term.nearRoles.includes(item.role)).length;
}

/**
 * Whether using either comes to the same: a control and its wrapper, or two links to one address.
 * @param {Item} one
 * @param {Item} other
 */
function isSameTarget(one, other) {
  const [first, second] = [one.node, other.node];
  const areTwoControls =
    [one, other].every((item) => item.isControl && item.role !== "generic") &&
    !(one.role === other.role && /^(combobox|switch|checkbox)$/.test(one.role));
  if (first === second || (!areTwoControls && (holds(first, second) || holds(second, first))))
    return true;
  if (!(first instanceof HTMLAnchorElement && second instanceof HTMLAnchorElement)) return false;
  // A link that leads nowhere, or has data for a script, is a button.
  const isPlain = [first, second].every(
    (link) => !Object.keys(link.dataset).length && !link.hasAttribute("onclick"),
  );
  const leaves =
    /^http/.test(first.href) && first.href.split("#")[0] !== location.href.split("#")[0];
  const jumps = first.hash.length > 1 && Boolean(document.getElementById(first.hash.slice(1)));
  return isPlain && (leaves || jumps) && first.href === second.href;
}

/**
 * What a description means as a selector: the best match and its rivals.
 * @param {string} text
 * @param {Node[]} roots
 */
export function matchDescription(text, roots) {
  const within = roots[0] === document ? undefined : roots;
  const { ranked: all } = rankItems(text, within, { limit: MAX_CHECKED });
  // A sentence that mentions the checkout is not the checkout.
  const ranked = all.filter(({ item, isWhole }) => item.role !== "text" || isWhole);
  const [best] = ranked;
  if (!best) return undefined;
  const isSure = !best.missed.size && !best.unasked;
  return { best, isSure, matches: isSure ? [best, ...rivalsOf(best, ranked)] : ranked.slice(0, 3) };
}
