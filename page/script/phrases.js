// The page's part in select_text.

import { forInput, reveal } from "./boxes.js";
import { elementOf, escapePattern, isA, lineage, nextFrame, quote, squash } from "./dom.js";
import { drawnTexts } from "./editor-text.js";
import { fieldOf } from "./fields.js";
import { armBareGuard } from "./guard.js";
import { Refusal } from "./refusal.js";
import { resolve } from "./registry.js";
import { hasEditContext } from "./roles.js";
import { standInFor } from "./stand-ins.js";
import { isPassword } from "./states.js";
import { renewCause } from "./work.js";

/**
 * Where a phrase begins and ends in a text. Any space in it stands for any other.
 * @param {string} whole
 * @param {Args.SelectPhrase} phrase
 */
function placeIn(whole, { text, occurrence }) {
  const words = squash(text).split(" ");
  const pattern = words.map(escapePattern).join("\\s+");
  const found = [...whole.matchAll(new RegExp(pattern, "g"))];
  const quoted = quote(text, 80);
  if (found.length > 1 && !occurrence) {
    throw new Refusal("bad_value", `it has ${quoted} ${found.length} times; give occurrence`);
  }
  const match = found[(occurrence ?? 1) - 1];
  const problem = found.length ? `has ${quoted} only ${found.length} times` : `shows no ${quoted}`;
  if (!match) throw new Refusal("not_found", `it ${problem}`);
  return [match.index, match.index + match[0].length];
}

/**
 * @param {Element} box
 * @param {Args.SelectPhrase} phrase
 */
function rangeIn(box, phrase) {
  /** @type {{node: Text, start: number}[]} */
  const pieces = [];
  let [whole, lastBlock] = ["", /** @type {Element | undefined} */ (undefined)];
  for (const node of drawnTexts(box)) {
    const block = lineage(node).find((outer) => getComputedStyle(outer).display !== "inline");
    if (block !== lastBlock || node.previousSibling?.nodeName === "BR") whole += "\n";
    pieces.push({ node, start: whole.length });
    [whole, lastBlock] = [whole + node.data, block];
  }
  const [start, end] = placeIn(whole, phrase);
  const first = pieces.findLast((piece) => piece.start <= start) ?? pieces[0];
  const last = pieces.findLast((piece) => piece.start < end) ?? first;
  const range = document.createRange();
  range.setStart(first.node, start - first.start);
  range.setEnd(last.node, end - last.start);
  return range;
}

/**
 * An editor that keeps its own selection must get the pointer. Then this answers with the two points.
 * @param {Args.SelectPhrase} phrase
 */
export async function selectPhrase(phrase) {
  const field = fieldOf(resolve(phrase.id, true));
  if (isPassword(field)) throw new Refusal("wrong_element", "it is a password field");
  const drawnIn = standInFor(field) ?? (hasEditContext(field) ? field : undefined);
  if (drawnIn) return endsOf(drawnIn, phrase);
  const isNative = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  if (isNative && field.selectionStart === null) {
    throw new Refusal("wrong_element", "Chrome lets no part of such a field be selected");
  }
  const place = isNative ? placeIn(field.value, phrase) : undefined;
  const box = isA(field, ":read-write") ? field : elementOf(resolve(phrase.id));
  if (!place) rangeIn(box, phrase);
  renewCause();
  if (field instanceof HTMLElement && (isNative || field.isContentEditable)) field.focus();
  // An editor puts its last selection back just after it gets the focus, and may redraw.
  await nextFrame();
  if (isNative && place) return void field.setSelectionRange(place[0], place[1]);
  const { startContainer, startOffset, endContainer, endOffset } = rangeIn(box, phrase);
  getSelection()?.setBaseAndExtent(startContainer, startOffset, endContainer, endOffset);
  reveal(elementOf(startContainer), "nearest");
  return undefined;
}

/**
 * @param {Element} box
 * @param {Args.SelectPhrase} phrase
 */
function endsOf(box, phrase) {
  const boxes = [...rangeIn(box, phrase).getClientRects()];
  const [first, last] = [boxes[0], boxes.at(-1)];
  if (!first || !last) throw new Refusal("hidden", "the text is not visible");
  const ends = [
    { x: first.left + 1, y: (first.top + first.bottom) / 2 },
    { x: last.right - 1, y: (last.top + last.bottom) / 2 },
  ];
  if (!ends.every(({ x, y }) => box.contains(document.elementFromPoint(x, y)))) {
    throw new Refusal("off_screen", "the text is out of view; scroll to it");
  }
  armBareGuard();
  return ends.map(forInput);
}

/** @param {Args.SelectedText} target */
export function selectedText({ id }) {
  const field = fieldOf(resolve(id));
  const isNative = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  const text = isNative
    ? field.value.slice(field.selectionStart ?? 0, field.selectionEnd ?? 0)
    : String(getSelection());
  return text.toWellFormed();
}
