// Runs in the page's own world, with the other `hook-` modules, and takes the orders of work.js.

import {
  actionWindow,
  enterAfresh,
  isWindowOpen,
  listTasks,
  noteInput,
  notePoll,
  setWindow,
} from "./hook-causes.js";
import { listChannels } from "./hook-channels.js";
import { endClipboardLoan, lendClipboard, standInForClipboard } from "./hook-clipboard.js";
import { answerIfDriven, followPrompts, noteAgent, noteUser, takeAsked } from "./hook-prompts.js";
import { followStreams } from "./hook-streams.js";
import { followTasks } from "./hook-tasks.js";
import { afterCall, apply, CustomEventClass, dispatch } from "./hook-wrap.js";

const INPUT_EVENTS =
  "pointermove pointerdown pointerup keydown keyup input change drop wheel".split(" ");

const { parse, stringify } = JSON;

/** @param {string} channel */
export function hook(channel) {
  // A hook that is already here cancels this.
  if (!dispatchEvent(new CustomEvent(channel, { cancelable: true }))) return;

  followTasks();
  followStreams();
  followPrompts(channel);
  standInForClipboard();
  let shadowCount = 0;
  afterCall(Element.prototype, "attachShadow", (root) => root.mode === "closed" && shadowCount++);

  function startListening() {
    for (const type of INPUT_EVENTS)
      addEventListener(type, onInput, { capture: true, passive: true });
    addEventListener(channel, onOrder);
    addEventListener(`${channel}-driven`, answerIfDriven);
    addEventListener(`${channel}-clipboard`, lendClipboard);
    addEventListener("tabwire:release", onRelease);
  }
  startListening();
  // These two remove every listener of the window.
  for (const method of ["open", "write"]) afterCall(Document.prototype, method, startListening);

  /** @param {Event} event */
  function onOrder(event) {
    event.preventDefault();
    const { order, changedAt = 0 } = parse(/** @type {CustomEvent} */ (event).detail) ?? {};
    if (order === "open") takeAsked();
    if (order === "open") setWindow("action");
    if (order === "watch" && actionWindow.mode !== "watch") setWindow("watch");
    if (order === "renew") enterAfresh(actionWindow.id);
    if (order === "poll" || order === "watch") notePoll();
    if (order === "open" || order === "poll") noteAgent();
    /** @type {import("./hook-causes.js").Outstanding} */
    const outstanding = { pending: [], due: [], ifBusy: [] };
    // The first is the one that a warning names, and a stream says more than the timer beside it.
    if (order) listChannels(outstanding, changedAt);
    listTasks(outstanding);
    const asked = order === "close" ? takeAsked() : [];
    if (order === "close") setWindow("closed");
    const detail = stringify({ ...outstanding, asked, shadowCount });
    apply(dispatch, window, [new CustomEventClass(`${channel}-state`, { detail })]);
  }
}

/** @param {Event} event */
function onInput({ isTrusted, type }) {
  if (!isTrusted) return;
  if (type.endsWith("down")) endClipboardLoan();
  if (actionWindow.mode !== "action" && type.endsWith("down")) noteUser();
  if (isWindowOpen()) noteInput();
}

function onRelease() {
  noteUser();
  setWindow("closed");
}
