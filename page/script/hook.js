// Runs in the page's own world, with the other `hook-` modules, and takes the commands of work.js.

import {
  enterAsRoot,
  hasFocusWork,
  isFromStart,
  isObserving,
  listTasks,
  noteFocus,
  noteInput,
  notePoll,
  observation,
  setMode,
} from "./hook-causes.js";
import { listChannels } from "./hook-channels.js";
import { clearOwnClipboard, setOwnClipboard, standInForClipboard } from "./hook-clipboard.js";
import { limitConsole } from "./hook-console.js";
import {
  doubtListeners,
  followListeners,
  listenerCount,
  mayHearKeys,
  tellListeners,
} from "./hook-listeners.js";
import {
  answerIfDriven,
  followPrompts,
  noteAgent,
  noteUser,
  takeRequests,
} from "./hook-prompts.js";
import { followStreams } from "./hook-streams.js";
import { followTasks } from "./hook-tasks.js";
import {
  afterCall,
  apply,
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
  // A hook that is already installed cancels this event.
  if (!dispatchEvent(new CustomEvent(channel, { cancelable: true }))) return;

  // This comes first, so that it saves `setTimeout` before that is wrapped.
  safely(limitConsole);
  safely(followTasks);
  safely(followStreams);
  safely(() => followPrompts(channel));
  safely(standInForClipboard);
  // A page that was there before us may have saved the originals, and a frame's elements may be its parent's.
  const countsListeners = isFromStart && window === top && safely(() => (followListeners(), true));
  // A frame of the page's origin has an `addEventListener` of its own to lend it.
  if (window !== top) safely(() => apply(dispatch, top, [new Event(`${channel}-frame`)]));
  const shadowCounts = { open: 0, closed: 0 };
  afterCall(
    prototypeOf("Element"),
    "attachShadow",
    (/** @type {ShadowRoot} */ root) => shadowCounts[root.mode]++,
  );

  function startListening() {
    for (const type of INPUT_EVENTS)
      addEventListener(type, onInput, { capture: true, passive: true });
    addEventListener(channel, onCommand);
    addEventListener(`${channel}-driven`, answerIfDriven);
    addEventListener(`${channel}-frame`, doubtListeners);
    addEventListener(`${channel}-listeners`, answerWithListeners);
    addEventListener(`${channel}-unheard`, answerIfUnheard, { capture: true });
    addEventListener(`${channel}-clipboard`, setOwnClipboard);
    addEventListener("tabwire:release", onRelease);
    addEventListener("pagehide", onPageHide);
  }
  startListening();
  // These two remove every listener of the window.
  for (const method of ["open", "write"])
    afterCall(prototypeOf("Document"), method, startListening);

  /** @param {Event} event */
  function onCommand(event) {
    event.preventDefault();
    if (!isWrapping()) doubtListeners();
    // The same wrappers come back, since the page may have saved some of them.
    setWrapping(true);
    safely(() => runCommand(event));
  }

  /** @param {Event} event */
  function answerWithListeners(event) {
    if (countsListeners && safely(() => tellListeners(`${channel}-listener`)))
      event.preventDefault();
  }

  /** @param {Event} event */
  function answerIfUnheard(event) {
    // A closed tree hides the listeners around its slots.
    const isKnown = countsListeners && isWrapping() && !shadowCounts.closed;
    if (isKnown && safely(() => !mayHearKeys(event))) event.preventDefault();
  }

  /** @param {Event} event */
  function runCommand(event) {
    const { command, changedAt = 0 } = parse(/** @type {CustomEvent} */ (event).detail) ?? {};
    if (command === "open") takeRequests();
    if (command === "open") setMode("action");
    if (command === "watch" && observation.mode !== "watch") setMode("watch");
    if (command === "renew") enterAsRoot(observation.id);
    if (command === "focus") noteFocus();
    if (command === "poll" || command === "watch") notePoll();
    if (command === "open" || command === "poll") noteAgent();
    /** @type {import("./hook-causes.js").Outstanding} */
    const outstanding = { pending: [], due: [], ifBusy: [] };
    // The first is the one that a warning names, and a stream says more than the timer beside it.
    if (command) listChannels(outstanding, changedAt);
    listTasks(outstanding);
    const requests = command === "close" ? takeRequests() : [];
    if (command === "close") setMode("closed");
    // A page that was there before us may hold timers that we do not see.
    const workCount = isFromStart ? observation.workCount : undefined;
    const counts = {
      shadowCounts,
      workCount,
      listenerCount: countsListeners ? listenerCount() : undefined,
    };
    const state = { ...outstanding, hasFocusWork: hasFocusWork(), requests, ...counts };
    const detail = stringify(state, ignoreToJson);
    apply(dispatch, window, [new CustomEvent(`${channel}-state`, { detail })]);
  }
}

/**
 * A replacer that passes over a `toJSON` that the page has given to all arrays or objects.
 * @this {any}
 * @param {string} key
 */
function ignoreToJson(key) {
  return this[key];
}

/** @param {Event} event */
function onInput({ isTrusted, type }) {
  if (!isTrusted || !isWrapping()) return;
  if (type.endsWith("down")) clearOwnClipboard();
  if (observation.mode !== "action" && type.endsWith("down")) noteUser();
  if (isObserving()) noteInput();
}

function onRelease() {
  noteUser();
  setMode("closed");
  clearOwnClipboard();
  setWrapping(false);
}

/**
 * A page that waits in the back-forward cache would miss the release.
 * @param {PageTransitionEvent} event
 */
function onPageHide({ persisted }) {
  if (persisted) setWrapping(false);
}
