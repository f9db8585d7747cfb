// Tells the work that an action started from the work that the page does anyway.

import { bound, enqueue, now } from "./hook-wrap.js";

/**
 * The steps that led from an action to the code that is running.
 * @typedef {{steps: unknown[], delayMs: number, focusId?: number}} Cause
 */

/**
 * Something that the page has begun, and that counts until the time `until`.
 * @typedef {object} Task
 * @property {string} label
 * @property {number} actionId
 * @property {number} [focusId] The move of the focus that it follows from.
 * @property {number} until
 * @property {"due" | "brief" | "late" | "background"} kind An action waits for what is due or brief,
 * and tells of what is still due in the end. Only a wait for quiet heeds the others.
 */

/**
 * What a document is waiting for, in words.
 * @typedef {object} Outstanding
 * @property {string[]} pending What is worth waiting for.
 * @property {string[]} due What a result that is written now must report as unfinished.
 * @property {string[]} ifBusy What counts as pending and due while the page shows a busy indicator.
 */

/** A longer timer is a page's own schedule, not its answer to an action. */
const MAX_DELAY_MS = 1000;
const MAX_TOTAL_DELAY_MS = 1500;
/** What repeats itself is waited for this long, as it may be a scripted animation. */
const LOOP_MS = 600;
const LOAD_DELAY_MS = 100;
/** What no action asked for, and stays open for longer than this, is a subscription. */
export const SUBSCRIPTION_MS = 10_000;
const MAX_STEPS = 16;
const MAX_TASKS = 200;
const OPEN_MS = 3_600_000;

// A new document's first work is that of the navigation that made it.
export const isFromStart = document.readyState === "loading";

/** @typedef {"load" | "action" | "watch" | "closed"} Mode */

/** The time in which work counts as caused by an action. */
export const observation = {
  id: 0,
  /** @type {Mode} */
  mode: isFromStart ? "load" : "closed",
  until: isFromStart ? now() + SUBSCRIPTION_MS : 0,
  inputAt: now(),
  /** How much work the page has begun for actions. */
  workCount: 0,
  /** Grows each time that we move the focus. */
  focusId: 0,
};

/** @type {Set<Task>} */
const tasks = new Set();
/** @type {Cause} */
let latest = { steps: [], delayMs: 0 };
/** Frameworks hop through tasks that we do not see. For this many polls, those count as `latest`. */
let grace = 2;
let backgroundTurn = 0;
let turns = 0;

export function isObserving() {
  return now() < observation.until;
}

/** @param {Mode} mode */
export function setMode(mode) {
  [observation.mode, observation.until] = [mode, mode === "closed" ? 0 : now() + OPEN_MS];
  grace = 0;
  if (mode !== "action") return;
  observation.id++;
  noteInput();
}

export function noteInput() {
  observation.inputAt = now();
  enterAsRoot(observation.id);
}

/** Marks the code that runs next as the page's answer to a move of the focus. */
export function noteFocus() {
  enter({ steps: [], delayMs: 0, focusId: ++observation.focusId }, observation.id);
}

/** Whether some of that answer is still to come. */
export function hasFocusWork() {
  for (const { kind, focusId } of tasks)
    if (kind === "due" && focusId === observation.focusId) return true;
  return false;
}

export function notePoll() {
  grace--;
}

/** @returns {Cause | undefined} */
export function currentCause() {
  const isDuringLoad = observation.mode === "load" && document.readyState !== "complete";
  return isObserving() && !backgroundTurn && (grace > 0 || isDuringLoad) ? latest : undefined;
}

/**
 * Marks the code that runs next as caused by the action with this id, or by none.
 * @param {number} [actionId]
 */
export function enterAsRoot(actionId) {
  enter({ steps: [], delayMs: 0 }, actionId);
}

/**
 * Marks the code that runs next, and its promise continuations.
 * @param {Cause | undefined} cause
 * @param {number | undefined} startedIn
 */
function enter(cause, startedIn) {
  if (!isObserving()) return;
  if (cause && startedIn === observation.id)
    return void ([latest, grace, backgroundTurn] = [cause, 2, 0]);
  const turn = (backgroundTurn = ++turns);
  /** @param {number} hops */
  const leave = (hops) => {
    if (backgroundTurn !== turn) return;
    if (hops) enqueue(() => leave(hops - 1));
    else backgroundTurn = 0;
  };
  leave(24);
}

/**
 * Starts a piece of work. Its `enter` marks the code that follows from it.
 * @param {string} label
 * @param {unknown[]} marks Its callback or URL. One that is already in the cause shows a loop.
 * @param {{delayMs?: number, isBrief?: boolean, isNovel?: boolean}} [traits] `delayMs` is a timer's.
 * A novel request counts for a wait for quiet, also if no action made it.
 */
export function begin(label, marks, { delayMs, isBrief, isNovel } = {}) {
  const [before, { id: actionId, inputAt, mode }] = [currentCause(), observation];
  /** @type {Task | undefined} */
  let task;
  /** @type {(kind: Task["kind"], until: number) => void} */
  const track = (kind, until) => {
    tasks.add((task = { label, actionId, focusId: before?.focusId, kind, until }));
    bound(tasks, MAX_TASKS);
  };
  let cause = before && {
    ...before,
    steps: [...before.steps, ...marks],
    delayMs: before.delayMs + (delayMs ?? 0),
  };
  if (before && cause) {
    observation.workCount++;
    /** @param {unknown} mark */
    const isRepeat = (mark) =>
      before.steps.filter((step) => step === mark).length >=
      (typeof mark === "function" ? 1 : String(mark).startsWith("setTimeout") ? 4 : 2);
    const isLoad = mode === "load";
    const isLoop =
      label === "an interval" || marks.some(isRepeat) || before.steps.length > MAX_STEPS;
    const isLate =
      (delayMs ?? 0) > (isLoad ? LOAD_DELAY_MS : MAX_DELAY_MS) ||
      cause.delayMs > MAX_TOTAL_DELAY_MS;
    if (isLoop && !isLoad && (delayMs ?? Infinity) <= 100 && now() < inputAt + LOOP_MS) {
      cause = before;
      track("brief", inputAt + LOOP_MS);
    } else if (isLoop || isLate) {
      cause = undefined;
      if (!isLoop && (delayMs ?? 0) <= SUBSCRIPTION_MS) track("late", now() + SUBSCRIPTION_MS);
    } else if (isBrief) track("brief", now() + MAX_DELAY_MS);
    else track("due", isLoad ? now() + SUBSCRIPTION_MS : Infinity);
  }
  if (!task && isNovel && !isBrief) track("background", now() + SUBSCRIPTION_MS);
  const isOver = () => label === "an interval" && now() >= observation.inputAt + LOOP_MS;
  return {
    isTracked: Boolean(task),
    /** The action that it follows from, if any. */
    actionId: cause && actionId,
    enter: () => enter(isOver() ? undefined : cause, actionId),
    end: () => void (task && tasks.delete(task)),
  };
}

/** @param {Outstanding} into */
export function listTasks(into) {
  const isWatch = observation.mode === "watch";
  for (const task of tasks) {
    const { label, kind, until, actionId } = task;
    if (now() >= until) tasks.delete(task);
    else if (isWatch) into[kind === "late" ? "ifBusy" : "pending"].push(label);
    else if (actionId === observation.id && (kind === "due" || kind === "brief")) {
      into.pending.push(label);
      if (kind === "due") into.due.push(label);
    }
  }
}
