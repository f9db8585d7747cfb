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
import { limitConsole } from "./hook-console.js";
import { answerIfDriven, followPrompts, noteAgent, noteUser, takeAsked } from "./hook-prompts.js";
import { followStreams } from "./hook-streams.js";
import { followTasks } from "./hook-tasks.js";
import {
  afterCall,
  apply,
  CustomEventClass,
  dispatch,
  isWrapping,
  prototypeOf,
  safely,
  setWrapping,
} from "./hook-wrap.js";

const INPUT_EVENTS =
  "pointermove pointerdown pointerup keydown keyup input change drop wheel".split(" ");

const { parse, stringify } = JSON;

/** @param {string} channel */
export function hook(channel) {
  // A hook that is already here cancels this.
  if (!dispatchEvent(new CustomEvent(channel, { cancelable: true }))) return;

  // The console's limit keeps the timer that has no wrapper yet.
  safely(limitConsole);
  safely(followTasks);
  safely(followStreams);
  safely(() => followPrompts(channel));
  safely(standInForClipboard);
  let shadowCount = 0;
  afterCall(
    prototypeOf("Element"),
    "attachShadow",
    (root) => root.mode === "closed" && shadowCount++,
  );

  function startListening() {
    for (const type of INPUT_EVENTS)
      addEventListener(type, onInput, { capture: true, passive: true });
    addEventListener(channel, onOrder);
    addEventListener(`${channel}-driven`, answerIfDriven);
    addEventListener(`${channel}-clipboard`, lendClipboard);
    addEventListener("tabwire:release", onRelease);
    addEventListener("pagehide", onPageHide);
  }
  startListening();
  // These two remove every listener of the window.
  for (const method of ["open", "write"])
    afterCall(prototypeOf("Document"), method, startListening);

  /** @param {Event} event */
  function onOrder(event) {
    event.preventDefault();
    // The same wrappers come back, since the page may have saved some of them.
    setWrapping(true);
    safely(() => obey(event));
  }

  /** @param {Event} event */
  function obey(event) {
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
    const detail = stringify({ ...outstanding, asked, shadowCount }, asItIs);
    apply(dispatch, window, [new CustomEventClass(`${channel}-state`, { detail })]);
  }
}

/**
 * A replacer that passes over a `toJSON` that the page has given to all arrays or objects.
 * @this {any}
 * @param {string} key
 */
function asItIs(key) {
  return this[key];
}

/** @param {Event} event */
function onInput({ isTrusted, type }) {
  if (!isTrusted || !isWrapping()) return;
  if (type.endsWith("down")) endClipboardLoan();
  if (actionWindow.mode !== "action" && type.endsWith("down")) noteUser();
  if (isWindowOpen()) noteInput();
}

function onRelease() {
  noteUser();
  setWindow("closed");
  endClipboardLoan();
  setWrapping(false);
}

/**
 * A page that waits in the back-forward cache would miss the release.
 * @param {PageTransitionEvent} event
 */
function onPageHide({ persisted }) {
  if (persisted) setWrapping(false);
}
