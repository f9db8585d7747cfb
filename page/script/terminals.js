// The page's part in filling a terminal. It keeps no value: it sends keys on, and draws their echo.

import { elementOf } from "./dom.js";
import { drawnTexts } from "./editor-text.js";
import { takeFocus } from "./fields.js";
import { armKeyGuard } from "./guard.js";
import { nameOf } from "./names.js";
import { resolve } from "./registry.js";
import { standInFor } from "./stand-ins.js";

const MAX_TEXTS = 20_000;

/**
 * An editor's hidden input takes several lines. A terminal's says that it does not, or is so named.
 * @param {Element} input
 */
export function isTerminal(input) {
  if (input.localName !== "textarea" || input.ariaMultiLine === "true") return false;
  const isDeclared = input.ariaMultiLine === "false" || /termin/i.test(nameOf(input, "textbox"));
  return isDeclared && Boolean(standInFor(input));
}

/** @param {Args.BeginCommand} target */
export async function beginCommand({ id }) {
  armKeyGuard(await takeFocus(id));
  return readTerminal({ id });
}

/**
 * A terminal keeps its input on the cursor, so that an input method opens there.
 * @param {Args.ReadTerminal} target
 */
export function readTerminal({ id }) {
  const input = elementOf(resolve(id));
  const screen = standInFor(input) ?? input;
  const [cursor, whole] = [input, screen].map((element) => element.getBoundingClientRect());
  const isOnScreen = cursor.left >= whole.left && cursor.height > 0;
  const range = document.createRange();
  let [before, after] = ["", ""];
  for (const text of drawnTexts(screen).take(MAX_TEXTS)) {
    range.selectNode(text);
    const { top, bottom, right } = range.getBoundingClientRect();
    const middle = (top + bottom) / 2;
    if (!isOnScreen || middle < cursor.top) before += text.data;
    else if (middle > cursor.bottom) continue;
    else if (right <= cursor.left + cursor.width / 2) before += text.data;
    else after += text.data;
  }
  const [beforeCursor, afterCursor] = [before, after].map((text) =>
    text.replaceAll("\u00a0", " ").toWellFormed(),
  );
  const cell = isOnScreen && {
    column: Math.round((cursor.left - whole.left) / cursor.width),
    row: Math.round((cursor.top - whole.top) / cursor.height),
    columns: Math.round(whole.width / cursor.width),
  };
  return { beforeCursor, afterCursor, cursor: cursor.width > 0 && cell ? cell : undefined };
}
