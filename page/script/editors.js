// The page's part in filling editors. They take pasted text as it is, where they would indent, close
// or convert typed text. The events are made here, so the person's clipboard is never touched.

import { elementOf, focusedElement, nextFrame } from "./dom.js";
import { codeIn, linesIn } from "./editor-text.js";
import { takeFocus } from "./fields.js";
import { armKeyGuard, isFocusGuarded } from "./guard.js";
import { Refusal } from "./refusal.js";
import { acceptOwnChanges, peek, resolve, resolveEdited } from "./registry.js";
import { hasEditContext, isEditor } from "./roles.js";
import { isMonospace, standInFor } from "./stand-ins.js";
import { isReadOnly } from "./states.js";
import { noteBeforeTyping, readingOf } from "./typing.js";
import { offerClipboard, renewCause } from "./work.js";

/**
 * An editor of blocks makes a new editable element for each pasted line.
 * @type {WeakMap<Element, Set<Element>>}
 */
const editorsBefore = new WeakMap();

function allEditors() {
  return [...document.querySelectorAll("[contenteditable]")].filter(isEditor);
}

/**
 * Whether an editor keeps its own selection, which only its keys change.
 * @param {Element} editor
 */
function hasOwnSelection(editor) {
  return editor.localName === "textarea" || hasEditContext(editor);
}

/** @param {Element} editor */
function shownText(editor) {
  const box = standInFor(editor);
  return box ? codeIn(box) : linesIn(editor);
}

/**
 * Focuses an editor, and selects its content unless the host has to do that with a key. In an
 * editor of blocks that key would select the other blocks too.
 * @param {Args.BeginEditing} wanted
 */
export async function beginEditing({ id, value, isRetry }) {
  if (isRetry) acceptOwnChanges(id);
  const editor = elementOf(resolve(id, true));
  if (!isRetry) {
    noteBeforeTyping(editor);
    editorsBefore.set(editor, new Set(allEditors()));
  }
  await selectEditor({ id });
  if (isReadOnly(editor)) throw new Refusal("read_only", "it is read-only");
  armKeyGuard(editor, { value });
  return {
    isEmpty: !shownText(editor) && !editor.querySelector("img[src]"),
    isOneLine: false,
    needsKeys: true,
  };
}

/** @param {Args.SelectEditor} target */
export async function selectEditor({ id }) {
  const editor = resolveEdited(id);
  const hadFocus = focusedElement() === editor;
  await takeFocus(id);
  // An editor puts its last selection back just after it gets the focus.
  if (!hadFocus) await nextFrame();
  if (hasOwnSelection(editor)) return;
  getSelection()?.selectAllChildren(editor);
  // It learns of the selection from an event, in a later task.
  await nextFrame();
  await nextFrame();
}

/** @type {(type: "copy" | "paste", clipboardData: DataTransfer) => boolean} */
function isTaken(type, clipboardData) {
  offerClipboard(clipboardData.getData("text/plain"));
  const options = { bubbles: true, cancelable: true, composed: true, clipboardData };
  return focusedElement()?.dispatchEvent(new ClipboardEvent(type, options)) === false;
}

/**
 * Returns whether the editor handled the paste. If not, the page is unchanged.
 * @param {Args.PasteText} wanted
 */
export function pasteText({ text }) {
  if (!isFocusGuarded()) throw new Refusal("unfocused", "the page moved the focus away");
  const data = new DataTransfer();
  data.setData("text/plain", text);
  renewCause();
  return isTaken("paste", data);
}

/**
 * For a plain editable element. Chrome takes minutes to insert many lines as typed text.
 * @param {Args.InsertLines} wanted
 */
export function insertLines({ text }) {
  if (!isFocusGuarded()) throw new Refusal("unfocused", "the page moved the focus away");
  const block = document.createElement("div");
  block.style.whiteSpace = "pre-wrap";
  block.textContent = text;
  renewCause();
  document.execCommand("insertHTML", false, block.outerHTML);
}

/** What the editor that has the focus gives for its selection, also where that is not drawn. */
export function copiedText() {
  const data = new DataTransfer();
  if (isTaken("copy", data)) return data.getData("text/plain").toWellFormed();
  // Some put it into their input, for the browser to copy from there.
  const input = focusedElement();
  if (!(input instanceof HTMLTextAreaElement)) return null;
  return input.value.slice(input.selectionStart, input.selectionEnd).toWellFormed() || null;
}

export function collapseSelection() {
  const selection = getSelection();
  if (selection?.rangeCount) selection.collapseToEnd();
}

/**
 * @param {Args.ReadEditor} target
 * @returns {Op.Reading}
 */
export function readEditor({ id }) {
  acceptOwnChanges(id);
  const typedIn = peek(id);
  const before = typedIn instanceof Element && editorsBefore.get(typedIn);
  const focused = focusedElement();
  const added = before ? allEditors().filter((editor) => !before.has(editor)) : [];
  const hasSpread = added.some((editor) => editor === focused || !typedIn?.isConnected);
  const own = typedIn?.isConnected ? [elementOf(typedIn)] : [];
  const editors = hasSpread ? [...own, ...added] : [elementOf(resolve(id))];
  const [first] = editors;
  const isCode = hasOwnSelection(first) || (isMonospace(first) && !first.querySelector("p"));
  return {
    ...readingOf(first, editors.map(shownText).join("\n")),
    format: isCode ? "lines" : "prose",
    hasSpread,
  };
}
