// Observes one document from before an action's input until the work that the input started is
// done. hook.js, in the page's own world, knows what that work is.

import { activity, busySign, forgetActivity } from "./activity.js";
import {
  beginChanges,
  continueChanges,
  knownRoots,
  knownText,
  mutationCount,
  noteAdditions,
} from "./changes.js";
import { reportParting } from "./confirmations.js";
import { describe } from "./describe.js";
import { doubtShadows, hasUnscanned, learn, suspectAll, takeSuspects } from "./discovery.js";
import { clip, focusedElement, nextFrame } from "./dom.js";
import { takeGuard } from "./guard.js";
import { itemOf } from "./items.js";
import { frameOwners } from "./outline.js";
import { markTarget } from "./probe.js";
import { answer } from "./refusal.js";
import { noteTyping } from "./search.js";
import { forgetTransients, noteTransients, partingMessages } from "./transients.js";

/** How many frames in a row may each bring more mutations, before they count as an animation. */
const MAX_MUTATING_FRAMES = 3;

/** A longer CSS animation is not waited for. */
const MAX_ANIMATION_MS = 1000;

/** Animating any other property, such as a colour under the pointer, hides and shows nothing. */
const REVEALING_PROPERTIES =
  /opacity|visibility|transform|translate|scale|height|width|left|top|right|bottom|display|grid|clip/i;

/** A page has stopped changing when its content has stayed the same for this long. */
const STILL_MS = 500;

/**
 * @typedef {import("./hook-causes.js").Outstanding &
 *   {requests: Op.BrowserRequest[], shadowCounts: Record<ShadowRootMode, number>, workCount?: number,
 *   listenerCount?: number, hasFocusWork?: boolean}} HookState
 */

const work = {
  channel: "",
  shadowCounts: { open: 0, closed: 0 },
  listenerCount: NaN,
  /** @type {WeakSet<Animation>} */
  oldAnimations: new WeakSet(),
  /** @type {AbortController | undefined} */
  listening: undefined,
  downloadCount: 0,
  /** @type {Element[]} */
  invalid: [],
  /** The wait for quiet that is under way. */
  watch: { id: "", since: 0 },
};

/** @param {string} channel */
export function connectHook(channel) {
  work.channel = channel;
}

/**
 * Events are all that two worlds share.
 * @param {"open" | "watch" | "poll" | "peek" | "renew" | "focus" | "close"} command
 * @returns {HookState}
 */
function callHook(command) {
  /** @type {HookState} */
  let state = { pending: [], due: [], ifBusy: [], requests: [], shadowCounts: work.shadowCounts };
  /** @param {Event} event */
  const onState = (event) => event instanceof CustomEvent && (state = JSON.parse(event.detail));
  addEventListener(`${work.channel}-state`, onState);
  mutationCount();
  const detail = JSON.stringify({ command, changedAt: activity.changedAt });
  dispatchEvent(new CustomEvent(work.channel, { detail }));
  removeEventListener(`${work.channel}-state`, onState);
  if (state.shadowCounts.closed !== work.shadowCounts.closed) suspectAll();
  if (state.shadowCounts.open !== work.shadowCounts.open) doubtShadows();
  work.shadowCounts = state.shadowCounts;
  return state;
}

/**
 * What the page is waiting for. A socket that has gone silent counts while the page shows it is busy.
 * @param {HookState} state
 */
function outstanding({ pending, due, ifBusy }) {
  const sign = ifBusy.length > 0 && (busySign() ?? (isSpinning() && "a spinner"));
  const shown = sign ? [`${ifBusy[0]}, and showed ${sign}`] : [];
  return { pending: [...pending, ...shown], due: [...due, ...shown] };
}

/** The animations that are running, and were not there before the action. */
function* newAnimations() {
  for (const animation of animations()) {
    const { effect, playState, currentTime } = animation;
    const isNew = playState === "running" && !work.oldAnimations.has(animation);
    if (isNew && effect instanceof KeyframeEffect) yield { effect, currentTime };
  }
}

function isSpinning() {
  /** @param {Keyframe} frame */
  const turns = (frame) => frame.rotate || /rotate/.test(`${frame.transform}`);
  return newAnimations().some(
    ({ effect }) => effect.getTiming().iterations === Infinity && effect.getKeyframes().some(turns),
  );
}

/** Whether there are elements that the host has not yet looked at for listeners and shadow roots. */
export function needsDiscovery() {
  catchUp();
  return hasUnscanned();
}

/** Takes in the elements and shadow roots that the page has made. */
function catchUp() {
  noteAdditions();
  return callHook("peek");
}

/**
 * What the host has to look at. Listeners are left out if it has them all, and none can be new.
 * @param {boolean} hostHasListeners
 */
export function suspects(hostHasListeners) {
  const { listenerCount = NaN } = catchUp();
  const isSame = listenerCount === work.listenerCount;
  work.listenerCount = listenerCount;
  return hostHasListeners && isSame && !hasUnscanned() ? [] : takeSuspects(hearListeners());
}

/** Learns from the hook which elements listen. Returns false if only the host can tell them all. */
function hearListeners() {
  const note = (/** @type {Event} */ event) =>
    learn(/** @type {Node[]} */ (event.composedPath().slice(0, 1)));
  addEventListener(`${work.channel}-listener`, note, true);
  const isWhole = !dispatchEvent(new Event(`${work.channel}-listeners`, { cancelable: true }));
  removeEventListener(`${work.channel}-listener`, note, true);
  return isWhole;
}

/** Makes the page's next work count as the action's, when we act with no input event. */
export function renewCause() {
  callHook("renew");
}

/** The same for a move of the focus, whose work `hasFocusWork` then tells of. */
export function noteFocus() {
  callHook("focus");
}

export function hasFocusWork() {
  return Boolean(callHook("poll").hasFocusWork);
}

/** Counts what the page begins from now on, for a caller that has no use for its changes. */
export function beginWork() {
  callHook("open");
}

/** Whether what the page has begun since then is still under way. */
export function hasWork() {
  return callHook("poll").pending.length > 0;
}

/** The same for work of any cause. `isLate` is about timers that may be the page's own schedule. */
export function anyWork() {
  const { pending, ifBusy } = callHook("watch");
  return { isPending: pending.length > 0, isLate: ifBusy.length > 0 };
}

/** Grows with each timer and request that an action causes. It is NaN if some may go unseen. */
export function workCount() {
  return callHook("peek").workCount ?? NaN;
}

/**
 * False only if the page is known to have no listener that the keys in a field would reach.
 * @param {Element} field
 */
export function mayListenForKeys(field) {
  const question = new Event(`${work.channel}-unheard`, { composed: true, cancelable: true });
  return field.dispatchEvent(question);
}

export function endWork() {
  callHook("close");
}

/**
 * Has the page's Clipboard API answer with this, in place of the person's clipboard.
 * @param {string} text
 */
export function offerClipboard(text) {
  dispatchEvent(new CustomEvent(`${work.channel}-clipboard`, { detail: text }));
}

export function animations() {
  return knownRoots().flatMap((root) => root.getAnimations());
}

/**
 * Answers null, and begins nothing, if the host has to do its discovery first.
 * @param {Args.BeginObserving} state
 */
export async function beginObserving({ target, isDiscovered }) {
  if (!isDiscovered && needsDiscovery()) return null;
  beginChanges();
  forgetActivity();
  forgetTransients();
  work.oldAnimations = new WeakSet(animations());
  work.downloadCount = 0;
  work.listening?.abort();
  work.listening = new AbortController();
  const { signal } = work.listening;
  // Chrome tells the host of a download only some time after the click.
  /** @param {Event} event */
  const countDownload = (event) =>
    (work.downloadCount += Number(typeof Reflect.get(event, "downloadRequest") === "string"));
  Reflect.get(window, "navigation")?.addEventListener("navigate", countDownload, { signal });
  Reflect.get(window, "navigation")?.addEventListener("navigate", onNavigate, { signal });
  work.invalid = [];
  /** @param {Event} event */
  const noteInvalid = ({ target }) =>
    target instanceof Element && work.invalid.length < 100 && work.invalid.push(target);
  addEventListener("invalid", noteInvalid, { capture: true, signal });
  addEventListener("input", noteTyping, { capture: true, signal });
  callHook("open");
  const frames = frameOwners();
  return { frames, marked: target ? await answer(() => markTarget({ id: target })) : undefined };
}

/** @param {Event} event */
function onNavigate(event) {
  if (
    Reflect.get(event, "destination").sameDocument ||
    Reflect.get(event, "downloadRequest") !== null
  )
    return;
  mutationCount();
  noteTransients(knownText);
  partingMessages().forEach(reportParting);
}

/** @param {number} start When the page's other work ended. */
function hasNewAnimation(start) {
  const left = start + MAX_ANIMATION_MS - performance.now();
  return newAnimations().some(({ effect, currentTime }) => {
    const remaining = Number(effect.getComputedTiming().endTime) - Number(currentTime);
    if (remaining > left || effect.pseudoElement) return false;
    const properties = effect.getKeyframes().flatMap(Object.keys).join();
    return REVEALING_PROPERTIES.test(properties.replace(/border\w*|transformOrigin/g, ""));
  });
}

/**
 * Resolves when the action's work is done, or the time is up.
 * @param {Args.Settle} limits
 */
export async function settle({ timeoutMs, isLoad, isBystander }) {
  /** @param {string[]} due */
  const report = (due) => ({
    isUnfinished: due.length > 0,
    isClosing: closed,
    downloadCount: work.downloadCount,
    needsDiscovery: needsDiscovery(),
    invalid: refusedField(),
  });
  if (isBystander && !callHook("peek").pending.length) return report([]);
  const start = performance.now();
  let [seen, mutatingFrames, waited, busyAt] = [mutationCount(), 0, false, start];
  for (;;) {
    await nextFrame();
    const { pending, due } = outstanding(callHook("poll"));
    const isWaiting = pending.length > 0 || Boolean(isLoad && document.readyState !== "complete");
    if (isWaiting) busyAt = performance.now();
    const isAnimating = !isWaiting && hasNewAnimation(busyAt);
    const count = mutationCount();
    if (isWaiting || isAnimating) mutatingFrames = 0;
    else if (count === seen && !waited) return report(due);
    else mutatingFrames++;
    [seen, waited] = [count, isWaiting || isAnimating];
    if (mutatingFrames > MAX_MUTATING_FRAMES || performance.now() - start > timeoutMs)
      return report(due);
    if (isWaiting && !isLoad) noteTransients(knownText);
  }
}

/**
 * One poll of a wait for quiet. It says what keeps the document from being quiet, if anything does.
 * @param {Args.PollQuiet} wait
 */
export function pollQuiet({ watchId }) {
  continueChanges();
  if (work.watch.id !== watchId) work.watch = { id: watchId, since: performance.now() };
  const [awaited] = outstanding(callHook("watch")).pending;
  noteTransients(knownText);
  const isStill = performance.now() - Math.max(work.watch.since, activity.changedAt) >= STILL_MS;
  const changing = isStill ? null : "was still changing";
  const reason = awaited ? `was still waiting for ${awaited}` : changing;
  return { reason, frames: frameOwners(), needsDiscovery: needsDiscovery() };
}

/** A browser that will not submit a form puts the focus in the field that it objects to. */
function refusedField() {
  const field = work.invalid.find((invalid) => invalid === focusedElement());
  const message = field && Reflect.get(field, "validationMessage");
  return field && { line: describe(itemOf(field)), message: clip(String(message), 200) };
}

/** Resolves with what is unfinished, and what the page asked of the browser. */
export async function endObserving() {
  takeGuard();
  work.listening?.abort();
  const state = callHook("close");
  const [unfinished] = outstanding(state).due;
  const requests = state.requests.slice(0, 20).map(async (request) => {
    const permission = request.kind === "permission" ? request.permission : "notifications";
    const name = /** @type {PermissionName} */ (permission);
    const status = await navigator.permissions.query({ name }).catch(() => undefined);
    return { request, origin: location.origin, state: status?.state ?? "prompt" };
  });
  return { unfinished, requests: await Promise.all(requests) };
}
