// The page's part in typing into a field, and in reading it back. The host judges what is read.

import { focusedElement, holds, isA, lineage, nearest } from "./dom.js";
import { fieldOf, takeFocus } from "./fields.js";
import { focusAndWait } from "./focus.js";
import { armKeyGuard, firstEcho, guardedNode, takeGuard } from "./guard.js";
import { bystandersOf, piecesNear, textsNear } from "./nearby.js";
import { Refusal } from "./refusal.js";
import { acceptOwnChanges, peek, resolve, resolveEdited } from "./registry.js";
import { CONTROL_ROLES, hasEditContext, roleOf } from "./roles.js";
import { isImperceptible, standInFor } from "./stand-ins.js";
import { isPassword, isReadOnly, rawValueOf, typedSecrets } from "./states.js";
import { mayListenForKeys, renewCause, workCount } from "./work.js";

/**
 * @typedef {object} Typing
 * @property {string} before The value that was typed over.
 * @property {string[]} nearby The texts around the field then.
 * @property {string} [typed] The text of the latest try.
 * @property {string} [firstEcho] The value after the first key.
 * @property {Element[]} [boxes] Those that the text went into, if it moved on from the first.
 */

/** @type {WeakMap<Element, Typing>} */
const typings = new WeakMap();

let workBeforeKeys = NaN;

/** @param {Element} field */
export function noteBeforeTyping(field) {
  typings.set(field, { before: rawValueOf(field) ?? "", nearby: textsNear(field) });
}

/**
 * Focuses a field and selects its content, so that typing replaces it.
 * @param {Args.BeginTyping} wanted
 */
export async function beginTyping({ id, value, isRetry }) {
  if (isRetry) acceptOwnChanges(id);
  const field = await takeFocus(id);
  // Some fields are read-only until they have the focus, to keep autofill out.
  if (isReadOnly(field)) throw new Refusal("read_only", "it is read-only");
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) field.select();
  armKeyGuard(field, { value });
  if (!isRetry) noteBeforeTyping(field);
  Object.assign(typings.get(field) ?? {}, { typed: value });
  workBeforeKeys = workCount();
  return {
    isEmpty: !rawValueOf(field),
    isOneLine: field instanceof HTMLInputElement,
    needsKeys: mayListenForKeys(field),
  };
}

/** Whether the page has left nothing of the keys so far for later, so that more need no pause. */
export function takesKeysAtOnce() {
  return workCount() === workBeforeKeys;
}

/**
 * For more keys at the caret of a field that is being filled.
 * @param {Args.ResumeTyping} target
 */
export function resumeTyping({ id }) {
  armKeyGuard(resolveEdited(id));
}

/**
 * Readies a target for text at its caret. Returns the text before and after that, if it is known.
 * @param {Args.BeginInserting} target
 */
export async function beginInserting({ id }) {
  let field = fieldOf(resolve(id, true));
  // Space would press it, and letters are the shortcuts of many applications.
  if (/^(button|link|checkbox|radio|switch)$/.test(roleOf(field)) || isA(field, "select")) {
    throw new Refusal("wrong_element", "it takes no text; use press for a key");
  }
  if (!holds(field, focusedElement())) {
    field = await focusAndWait(id, field, (target) =>
      nearest(target, "input,textarea,[tabindex],[contenteditable]"),
    );
    const takesText = isA(field, "input,textarea,:read-write") || hasEditContext(field);
    if (takesText && !standInFor(field))
      getSelection()?.modify("move", "forward", "documentboundary");
  }
  if (isReadOnly(field)) throw new Refusal("read_only", "it is read-only");
  const focused = focusedElement() ?? field;
  const native =
    field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement ? field : undefined;
  armKeyGuard(focused, { followsFocus: !native && !CONTROL_ROLES.has(roleOf(field)) });
  noteBeforeTyping(field);
  workBeforeKeys = NaN;
  const value = rawValueOf(field) ?? "";
  const { selectionStart: start = null, selectionEnd: end = null } = native ?? {};
  if (start === null || end === null || standInFor(field)) return undefined;
  return [value.slice(0, start), value.slice(end)].map((text) => text.toWellFormed());
}

/**
 * Chrome takes minutes to insert many lines as input. The key that follows fires the input event.
 * @param {Args.PutBulk} bulk
 */
export function putBulk({ id, text }) {
  const field = /** @type {HTMLTextAreaElement} */ (resolve(id));
  const [start, end] = [field.selectionStart, field.selectionEnd];
  const room = field.maxLength - 1 - (field.value.length - (end - start));
  const fitting = field.maxLength > 0 ? text.slice(0, Math.max(room, 0)) : text;
  field.setRangeText(fitting, start, end, "end");
}

/**
 * Answers null if the page took the focus away, and the rest of the keys were held back.
 * @param {Args.EndTyping} typed
 */
export function endTyping({ id, plainValue }) {
  const [last, echo] = [guardedNode(), firstEcho()];
  acceptOwnChanges(id);
  if (takeGuard() === "missed") return null;
  const first = fieldOf(resolveTyped(id, last));
  const typing = typings.get(first) ?? { before: "", nearby: textsNear(first) };
  typing.firstEcho ??= echo;
  const hasMovedOn = last instanceof HTMLInputElement && last !== first && last.isConnected;
  if (hasMovedOn) typing.boxes = boxesBetween(first, last);
  typings.set(first, typing);
  if (plainValue !== undefined && rawValueOf(first) === plainValue) typedSecrets.delete(first);
  return readTyped(first);
}

/** @param {Args.ReadField} target */
export function readField({ id }) {
  return readTyped(fieldOf(resolveEdited(id)));
}

/** @param {Element} field */
function readTyped(field) {
  const boxes = typings.get(field)?.boxes ?? [field];
  const value = boxes.map((box) => rawValueOf(box) ?? "").join("");
  return readingOf(field, value);
}

/**
 * For the host alone: it may hold a password.
 * @param {Element} field
 * @param {string} value
 * @returns {Op.Reading}
 */
export function readingOf(field, value) {
  const typing = typings.get(field);
  const isInput = field instanceof HTMLInputElement;
  const isNumber = isInput && roleOf(field) === "spinbutton";
  const hasSuggestion =
    isInput && field.selectionEnd === value.length && field.selectionStart !== field.selectionEnd;
  const pieces = piecesNear(field);
  return {
    value: value.toWellFormed(),
    before: typing?.before.toWellFormed() ?? "",
    firstEcho: typing?.firstEcho?.toWellFormed() ?? "",
    format: isPassword(field) ? "password" : isNumber ? "number" : isInput ? "line" : "lines",
    decimalMark: isA(field, "[type=number]") ? "." : decimalMarkIn(field),
    nearbyBefore: typing?.nearby ?? [],
    nearby: pieces.map(({ text }) => text),
    bystanders: typing && isInput && !value.trim() ? bystandersOf(field, pieces, typing) : [],
    isFull: value.length === Reflect.get(field, "maxLength"),
    hasSpread: false,
    isUnseen: isInput && !CONTROL_ROLES.has(field.role ?? "") && isImperceptible(field),
    suggestionStart: hasSuggestion ? field.selectionStart : undefined,
  };
}

/**
 * The language of the page around an element, if that is a valid one.
 * @param {Element} element
 */
export function languageOf(element) {
  try {
    return Intl.getCanonicalLocales(nearest(element, "[lang]")?.getAttribute("lang") ?? [])[0];
  } catch {
    return undefined;
  }
}

/** @param {Element} field */
function decimalMarkIn(field) {
  return (1.5).toLocaleString(languageOf(field)).includes(",") ? "," : ".";
}

/**
 * @param {number} id
 * @param {Node | null | undefined} last
 */
function resolveTyped(id, last) {
  try {
    return resolve(id);
  } catch (error) {
    if (last?.isConnected) return last;
    throw error;
  }
}

/**
 * @param {Element} first
 * @param {Element} last
 */
function boxesBetween(first, last) {
  const around = lineage(first).find((outer) => outer.contains(last));
  const all = /** @type {Element[]} */ ([...(around?.querySelectorAll("input") ?? [])]);
  return all.includes(first) ? all.slice(all.indexOf(first), all.indexOf(last) + 1) : undefined;
}

/**
 * Many fields take their text in, or change it, only when they lose the focus. It goes on to `next`
 * or comes back at once, as a popover closes when nothing in it has the focus.
 * @param {Args.LeaveField} target
 */
export function leaveField({ id, next, staysAway }) {
  const [field, focused] = [resolveEdited(id), focusedElement()];
  const isInside =
    holds(field, focused) || typings.get(field)?.boxes?.some((box) => box === focused);
  if (!isInside || !(focused instanceof HTMLElement)) return;
  renewCause();
  const successor = next && nearest(peek(next) ?? null, "a[href],button,input,[tabindex]");
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  if (focusedElement() !== focused) return;
  focused.blur();
  if (!staysAway && focusedElement() === document.body) focused.focus({ preventScroll: true });
}
