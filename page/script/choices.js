// The page's part in choosing in a custom combobox, list or menu.

import {
  descendants,
  elementOf,
  focusedElement,
  holds,
  isA,
  lineage,
  nearest,
  nextFrame,
  quote,
  squash,
} from "./dom.js";
import { itemOf, legibleText, nameOfItem, textIn } from "./items.js";
import { labelsOf, referencedLabels } from "./names.js";
import { noOption } from "./options.js";
import { overflows } from "./partial.js";
import { acceptOwnChanges, idOf, noteSeen, resolve, resolveEdited } from "./registry.js";
import { CONTROL_ROLES, roleOf } from "./roles.js";
import { innermost, plainTest } from "./selectors.js";
import { fieldBoxOf, isWithdrawn } from "./stand-ins.js";
import { checkedOf, expandedOf, isDisabled, isReadOnly } from "./states.js";
import { isShown } from "./visibility.js";
import { walk } from "./walk.js";
import { renewCause } from "./work.js";

/** @import {Item} from "./item.js" */

const OPTION_ROLES = /^(option|menuitem|menuitemradio|menuitemcheckbox|treeitem)$/;
const MAX_LABELS = 2000;

/**
 * @typedef {object} Choosing
 * @property {string} wanted
 * @property {Element} control
 * @property {Element} box Where the control shows its choice.
 * @property {WeakSet<Node>} shownBefore What was shown before the list opened, so is no option.
 * @property {number} echoesBefore How often the page showed the wanted text then.
 * @property {string} displayBefore
 * @property {string[]} piecesBefore
 * @property {Set<string>} labels Those of the options that have been seen, in lower case.
 * @property {Element[]} offered The options, or candidates, when the list was last read.
 * @property {{node: Element, label: string, role: string, wasMarked: boolean}} [option]
 * @property {string} [displayAfter] Once the choice has been confirmed.
 */

/** @type {Map<number, Choosing>} */
const choosings = new Map();

/**
 * Opening may replace the control, and choosing may rename it.
 * @param {number} id
 */
function choosingOf(id) {
  const choosing = /** @type {Choosing} */ (choosings.get(id));
  acceptOwnChanges(id);
  if (choosing.control.isConnected) return choosing;
  try {
    choosing.control = elementOf(resolve(id));
    choosing.box = boxOf(choosing.control);
  } catch {
    // Its box, or the rest of the page, may still show the choice.
  }
  return choosing;
}

/** @param {Element} control */
function boxOf(control) {
  return control instanceof HTMLInputElement || !textIn(control) ? fieldBoxOf(control) : control;
}

/** @param {string} text */
function plain(text) {
  return squash(text.replace(/[×✕✖✓✔\p{Cf}]/gu, ""))
    .normalize()
    .toLowerCase();
}

/**
 * The texts that stand for a control's choice: not its label, its options, or what is typed in it.
 * @param {Choosing} choosing
 */
function piecesShown({ control, box, offered }) {
  const labels = [...labelsOf(control), ...(referencedLabels(control) ?? [])].filter(
    (label) => !holds(control, label) && !holds(label, control),
  );
  const isChoice = (/** @type {Text} */ text) =>
    !labels.some((label) => holds(label, text)) &&
    !offered.some((option) => holds(option, text)) &&
    !nearest(text, "legend,[role=menu],[role=option]:not([aria-selected=true])") &&
    !(control.role === "listbox" && !control.ariaHasPopup && !control.ariaExpanded);
  const items = walk(box).filter((item) => item.texts.length && item.texts.every(isChoice));
  const texts = items.flatMap((item) => [legibleText(item), ...item.texts.map(({ data }) => data)]);
  return [...new Set(texts.map(plain).filter(Boolean))];
}

/** @param {Choosing} choosing */
function displayOf(choosing, pieces = piecesShown(choosing)) {
  const { control } = choosing;
  const value = control instanceof HTMLInputElement ? control.value : "";
  return [...pieces, plain(value), plain(control.ariaLabel ?? "")].join("\n");
}

/**
 * @param {string[]} pieces
 * @param {string} label
 */
function hasPiece(pieces, label) {
  return pieces.some((piece) => piece === label || piece.split(", ").includes(label));
}

/** @param {Element} control */
function isSelectLike(control) {
  return /^(combobox|listbox)$/.test(roleOf(control)) || control.ariaHasPopup === "listbox";
}

/**
 * The hidden select whose options a field only filters, in a widget that stands in for that select.
 * @param {Element} control
 */
function selectFilteredBy(control) {
  const widget = control instanceof HTMLInputElement && nearest(control, "[role=combobox]");
  if (!widget || widget === control || control.name) return undefined;
  return lineage(widget)
    .take(3)
    .flatMap((outer) => [outer.previousElementSibling, outer.querySelector(":scope > select")])
    .filter((other) => other instanceof HTMLSelectElement)
    .find(isWithdrawn);
}

/**
 * Whether a field's options are a site's suggestions, which lead away.
 * @param {Element} control
 */
function isSiteSearch(control) {
  return (
    Boolean(nearest(control, "search,[role=search],[type=search]")) && !selectFilteredBy(control)
  );
}

/**
 * @param {Item[]} items
 * @param {string} text
 */
function echoesOf(items, text) {
  const isEcho = (/** @type {Item} */ item) =>
    plain(item.text) === text && !nearest(item.node, "[role=option],[role=menu],select");
  return items.filter(isEcho);
}

/** @param {Args.BeginChoosing} wanted */
export function beginChoosing({ id, option }) {
  const control = elementOf(resolve(id, true));
  const [items, isExpanded] = [walk(), expandedOf(control) === "true"];
  const others = items.filter((item) => !isExpanded || !OPTION_ROLES.test(item.role));
  /** @type {Choosing} */
  const choosing = {
    wanted: plain(option),
    control,
    box: boxOf(control),
    shownBefore: new WeakSet(others.map((item) => item.node)),
    echoesBefore: echoesOf(items, plain(option)).length,
    displayBefore: "",
    piecesBefore: [],
    labels: new Set(),
    offered: [],
  };
  choosing.piecesBefore = piecesShown(choosing);
  choosing.displayBefore = displayOf(choosing, choosing.piecesBefore);
  if (choosings.size > 200) choosings.clear();
  choosings.set(id, choosing);
  const isChosen =
    isSelectLike(control) && !isExpanded && hasPiece(choosing.piecesBefore, choosing.wanted);
  if (isChosen) choosing.displayAfter = choosing.displayBefore;
  const select = selectFilteredBy(control);
  const isOneOption = [...(select?.options ?? [])].some(
    ({ label }) => plain(label) === plain(option),
  );
  return {
    isChosen,
    isFilter: Boolean(select),
    isList: Boolean(select?.multiple) && option.includes(",") && !isOneOption,
    typed: control instanceof HTMLInputElement ? control.value.toWellFormed() : "",
  };
}

/** @param {Element} control */
function listsOf(control) {
  const parts = [control, ...descendants(control).take(20)];
  return parts.flatMap((part) => {
    const root = /** @type {Document | ShadowRoot} */ (part.getRootNode());
    const ids = `${part.getAttribute("aria-controls") ?? ""} ${part.getAttribute("aria-owns") ?? ""}`;
    return ids.split(" ").flatMap((name) => (name && root.getElementById(name)) || []);
  });
}

/**
 * @param {Choosing} choosing
 * @param {boolean} isOpened
 * @param {Item[]} items
 */
function offeredAmong({ control, shownBefore }, isOpened, items) {
  const lists = listsOf(control);
  const hasList = lists.some(isShown);
  return items.filter(({ node, role, isSilent }) => {
    if (isSilent || node === control || node instanceof HTMLOptionElement) return false;
    if (lists.some((list) => holds(list, node) && !holds(list, control))) return true;
    const isOption = OPTION_ROLES.test(role) || /^(radio|tab)$/.test(role);
    // A closed combobox may draw its choice as an option.
    const isOwn = holds(control, node) && (!shownBefore.has(node) || !expandedOf(control));
    if (isOption && isOwn) return true;
    return isOpened && !shownBefore.has(node) && (!hasList || isOption);
  });
}

/**
 * @param {Item[]} offered
 * @param {string} option
 * @param {boolean} isExact
 */
function bestOf(offered, option, isExact) {
  const [isSame, isPart] = [plainTest(option, true), plainTest(option, false)];
  const isAlike = (/** @type {string} */ name) => plain(name) === plain(option);
  /** @type {((item: Item) => boolean)[]} */
  const fitters = [
    (item) => isSame(nameOfItem(item)),
    (item) => isAlike(nameOfItem(item)),
    // An option may have a second line, or a code beside its name.
    (item) => hasOwnLine(item, isAlike),
    (item) => !isExact && isPart(nameOfItem(item)),
  ];
  const hasOptions = offered.some((item) => OPTION_ROLES.test(item.role));
  // Beside real options, a plain text is a group's heading or the echo of a search.
  const usable = offered.filter(
    (item) => !/^(searchbox|textbox|combobox)$/.test(item.role) && (!hasOptions || item.isControl),
  );
  for (const fits of fitters) {
    const fitting = usable.filter(fits);
    const kinds = [
      fitting.filter((item) => OPTION_ROLES.test(item.role)),
      fitting.filter((item) => CONTROL_ROLES.has(item.role)),
      innermost(fitting),
    ];
    const found = kinds.find((kind) => kind.length);
    if (found) return found;
  }
  return [];
}

/**
 * A match that a search has set in bold is no line of its own: "Guinea" in "Guinea-Bissau".
 * @param {Item} item
 * @param {(text: string) => boolean} fits
 */
function hasOwnLine({ texts }, fits) {
  return texts.slice(0, 3).some((text) => {
    const holder = elementOf(text);
    const isMarkup = isA(holder, "b,strong,mark,em,u") || holder.childNodes.length > 3;
    const hasTextBeside = [holder.previousSibling, holder.nextSibling].some(
      (beside) => beside instanceof Text && beside.data.trim(),
    );
    return !isMarkup && !hasTextBeside && fits(squash(text.data));
  });
}

/**
 * Whether an option is marked as chosen. `aria-selected` also marks the one under the pointer.
 * @param {Element} option
 */
function markOf(option) {
  const own = nearest(option, "[role=option],[role^=menuitem],[role=treeitem],label,li") ?? option;
  const boxes = [own, ...descendants(own).take(20)].map(checkedOf);
  if (boxes.includes("true") || own.classList.contains("checked")) return "checked";
  const isActive = own.id && focusedElement()?.getAttribute("aria-activedescendant") === own.id;
  if (own.ariaSelected !== "true") return undefined;
  return isActive ? "active" : "selected";
}

/**
 * Looks for an option among those that are shown.
 * @param {Args.FindChoice} wanted
 */
export function findChoice({ id, option, isExact, isOpened, list }) {
  const choosing = choosingOf(id);
  const items = walk(list ? resolve(list) : undefined);
  noteSeen(items);
  const offered = offeredAmong(choosing, isOpened, items);
  const options = offered.filter((item) => OPTION_ROLES.test(item.role));
  const listed = (options.length ? options : offered).filter(nameOfItem);
  const names = listed.map(nameOfItem);
  choosing.offered = listed.map((item) => elementOf(item.node));
  for (const name of names) if (choosing.labels.size < MAX_LABELS) choosing.labels.add(plain(name));
  const [best, ...others] = bestOf(offered, option, isExact);
  const differing = others.filter((other) => nameOfItem(other) !== nameOfItem(best));
  if (differing.length && !isExact) {
    const all = [best, ...differing].slice(0, 8).map((one) => quote(nameOfItem(one), 60));
    return { isOpen: true, problem: `several options fit: ${all.join(", ")}`, isAmbiguous: true };
  }
  if (best) return { isOpen: true, problem: "", isAmbiguous: false, found: pick(choosing, best) };
  const scroller = list ? undefined : scrollingListOf(choosing);
  const searchBox = list ? undefined : searchBoxOf(choosing, items);
  return {
    problem: noOption(option, names),
    isAmbiguous: false,
    isOpen: options.length > 0,
    scroller: scroller && idOf(itemOf(scroller)),
    searchBox: searchBox && idOf(itemOf(searchBox)),
    side: sideOf(option, names),
  };
}

/**
 * @param {Choosing} choosing
 * @param {Item} item
 */
function pick(choosing, item) {
  const node = elementOf(item.node);
  const mark = markOf(node);
  const takesSeveral = Boolean(nearest(node, "[aria-multiselectable=true]"));
  const label = plain(nameOfItem(item));
  // With no roles, only a class and the control's own text tell.
  const hasClass = lineage(node)
    .take(2)
    .some((part) => /(^|[-_ ])(selected|checked)( |$)/.test(part.getAttribute("class") ?? ""));
  const isShownAsChosen = hasClass && choosing.displayBefore.split("\n").includes(label);
  // The mark of the option under the cursor says nothing, but a chip in the control does.
  const isAmongSeveral =
    mark === "selected" || (mark === "active" && hasPiece(choosing.piecesBefore, label));
  const isChosen = mark === "checked" || (isAmongSeveral && takesSeveral) || isShownAsChosen;
  choosing.option = { node, label, role: item.role, wasMarked: Boolean(mark) && takesSeveral };
  const leadsAway =
    Boolean(nearest(node, "a[href]") ?? node.querySelector("a[href]")) ||
    isSiteSearch(choosing.control);
  return { id: idOf(item), isChosen, isDisabled: isDisabled(node), leadsAway };
}

/**
 * Where a sorted list would have an option: before or after those that are drawn.
 * @param {string} option
 * @param {string[]} names
 * @returns {Op.Side | undefined}
 */
function sideOf(option, names) {
  const { compare } = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });
  const [first, last] = [names[0], names.at(-1) ?? ""];
  const way = first ? Math.sign(compare(last, first)) : 0;
  const isSorted = names.every((name, at) => !at || compare(name, names[at - 1]) * way >= 0);
  if (!way || !isSorted) return undefined;
  if (compare(option, first) * way < 0) return "before";
  return compare(option, last) * way > 0 ? "after" : undefined;
}

/** @param {Choosing} choosing */
function scrollingListOf({ offered, control, shownBefore }) {
  const isOwn = (/** @type {Element} */ outer) =>
    !isA(outer, "body,html") && (outer === control || !holds(outer, control));
  const last = offered.findLast((option) => !shownBefore.has(option)) ?? offered.at(-1);
  return last && lineage(last).drop(1).take(6).filter(isOwn).find(overflows);
}

/**
 * The control itself if it can be typed in, or else a field that opened with its list.
 * @param {Choosing} choosing
 * @param {Item[]} items
 */
function searchBoxOf({ control, shownBefore }, items) {
  const takesText = (/** @type {Element} */ field) =>
    isA(field, "input:read-write,textarea:read-write") && !isReadOnly(field) && isShown(field);
  const added = items.map(({ node }) => node).filter((node) => !shownBefore.has(node));
  const focused = focusedElement();
  const own = [control, ...descendants(control).take(60)];
  const fields = [...added.map(elementOf), ...own].filter(takesText);
  return fields.find((field) => field === focused) ?? fields[0];
}

/**
 * Scrolls a list by a page, or to a share of its length. Returns whether it moved.
 * @param {Args.ScrollList} wanted
 */
export async function scrollList({ id, share }) {
  const list = resolveEdited(id);
  const [before, end] = [list.scrollTop, list.scrollHeight - list.clientHeight];
  const top = share === undefined ? before + list.clientHeight * 0.9 : end * share;
  renewCause();
  list.scrollTo({ top, behavior: "instant" });
  await nextFrame();
  return list.scrollTop !== before;
}

/**
 * Whether the list still shows, and whether Escape would close more than the list.
 * @param {Args.PopupState} target
 */
export function popupState({ id }) {
  const choosing = choosingOf(id);
  const { control, offered, shownBefore } = choosing;
  const hasOptions = offered.some((option) => !shownBefore.has(option) && isShown(option));
  return {
    isOpen: expandedOf(control) ? expandedOf(control) === "true" : hasOptions,
    isInDialog: Boolean(nearest(control, "dialog,[role=dialog],[role=alertdialog],[popover]")),
    takesEscape: Boolean(expandedOf(control)) || !isA(control, "input:read-write"),
    needsConfirming: needsConfirming(choosing),
  };
}

/**
 * Whether the option is in a dialog with buttons such as OK and Cancel, and is not yet the control's.
 * @param {Choosing} choosing
 */
function needsConfirming(choosing) {
  const { option, control, offered, displayBefore } = choosing;
  const dialog = option && nearest(option.node, "dialog,[role=dialog],[role=alertdialog]");
  if (!dialog || holds(dialog, control) || !isShown(dialog)) return false;
  const isOwnButton = (/** @type {Item} */ { role, node, text }) =>
    role === "button" && /\p{L}/u.test(text) && !holds(node, option.node);
  const hasOtherRole = option.role !== "button" && offered.length > 0;
  const count = walk(dialog).filter(isOwnButton).length;
  return hasOtherRole && count > 1 && displayOf(choosing) === displayBefore;
}

/**
 * What the page shows of a choice.
 * @param {Args.ReadChoice} target
 * @returns {Op.Shown}
 */
export function readChoice({ id }) {
  const choosing = choosingOf(id);
  const display = displayOf(choosing);
  if (choosing.displayAfter === display) return "chosen";
  const verdict = judgeChoice(choosing, display, popupState({ id }).isOpen);
  if (verdict === "chosen") choosing.displayAfter = display;
  return verdict;
}

/**
 * @param {Choosing} choosing
 * @param {string} display
 * @param {boolean} isOpen
 */
function judgeChoice(choosing, display, isOpen) {
  const { wanted, control, option, labels, displayBefore } = choosing;
  const label = option?.label ?? wanted;
  const pieces = piecesShown(choosing);
  // While its list is open, a field's text is only the search.
  if (control instanceof HTMLInputElement && !isOpen) pieces.push(plain(control.value));
  if ([label, wanted].some((text) => hasPiece(pieces, text))) return "chosen";

  const hasChanged = display !== displayBefore;
  const old = displayBefore.split("\n");
  const added = [...pieces, plain(control.ariaLabel ?? "")].filter(
    (one) => one && !old.includes(one),
  );
  const isOther = (/** @type {string} */ piece) =>
    [...labels].some(
      (other) =>
        other !== label && (piece === other || (other.includes(label) && piece.includes(other))),
    );
  // A control may say more than the option does, or less: "Country: Portugal", or "+351".
  const tells = (/** @type {string} */ piece) =>
    !isOther(piece) && (piece.includes(wanted) || (piece.length > 1 && label.includes(piece)));
  if (added.some(tells)) return "chosen";

  const mark = option?.node.isConnected ? markOf(option.node) : undefined;
  const isStillShown = Boolean(option && isShown(option.node));
  if (mark === "checked" || (mark === "selected" && (isStillShown || hasChanged))) return "chosen";
  if (option?.wasMarked && isStillShown && !mark) return "unchosen";
  const echoes = echoesOf(walk(), wanted).filter(
    ({ node }) => !choosing.offered.some((other) => holds(other, node)),
  );
  if (echoes.length > choosing.echoesBefore) return "chosen";
  // A menu's item is a command, so the click itself is the choice.
  const hasState = /^(option|radio|tab|menuitemradio|menuitemcheckbox)$/.test(option?.role ?? "");
  const isGoneWithMenu = /^menuitem/.test(option?.role ?? "") && !isStillShown;
  // A field has to show what it holds, and an item that opens a submenu has chosen nothing.
  const isBranch = /^(true|menu)$/.test(option?.node.ariaHasPopup ?? "");
  const showsChoice = isSelectLike(control) || old.some((piece) => labels.has(piece));
  const isCommand = !showsChoice && !isBranch && roleOf(control) !== "textbox";
  if (isCommand && (!hasState || isGoneWithMenu)) return "chosen";
  return hasChanged && !added.some(isOther) ? "unclear" : "unchanged";
}

/**
 * Whether a field's open list offers the very text that was typed, which is then only a search.
 * @param {Args.OffersTyped} typed
 */
export function offersTyped({ id, option }) {
  const control = elementOf(resolve(id));
  if (isSiteSearch(control)) return false;
  const options = listsOf(control).flatMap((list) => [...list.querySelectorAll("[role=option]")]);
  const isWanted = (/** @type {Element} */ one) => plain(one.textContent) === plain(option);
  return options.slice(0, MAX_LABELS).some((one) => isWanted(one) && isShown(one));
}
