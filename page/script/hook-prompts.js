// Hears what a page asks of the browser, for which CDP has no event. Two of the browser's dialogs
// would take the user's keyboard and block the page, so an agent's page finds them cancelled.

import { isWindowOpen } from "./hook-causes.js";
import { afterCall, afterNew, apply, dispatch, natives, now, wrap } from "./hook-wrap.js";
import { isBrowsers, prototypeOf, safely } from "./hook-wrap.js";

/** How long after an action the page may still be answering it. */
const AFTERMATH_MS = 10_000;
const MAX_ASKED = 20;

// From before the console has its limit.
const debug = window.console?.debug;
const EventClass = Event;

const prompts = {
  /** @type {object[]} */
  asked: [],
  drivenUntil: 0,
  isUserThere: false,
};

/** Takes what the page has asked for since the last time. */
export function takeAsked() {
  return prompts.asked.splice(0);
}

/** An agent is at work in this document. */
export function noteAgent() {
  [prompts.drivenUntil, prompts.isUserThere] = [now() + AFTERMATH_MS, false];
}

/** What the page does from now on is the user's business. */
export function noteUser() {
  prompts.isUserThere = true;
}

/**
 * Whether one of our scripts, in whichever world, answers with yes.
 * @param {EventTarget} target
 * @param {string} question
 */
function isAffirmed(target, question) {
  return !apply(dispatch, target, [new EventClass(question, { cancelable: true })]);
}

/**
 * A page prints through a frame that it has only just made, so the outermost document decides.
 * @param {string} channel
 */
function isAgentsDoing(channel) {
  /** @type {Window} */
  let outermost = window;
  while (outermost.frameElement)
    outermost = /** @type {Window} */ (outermost.frameElement.ownerDocument.defaultView);
  return !prompts.isUserThere && isAffirmed(outermost, `${channel}-driven`);
}

/** @param {Event} question */
export function answerIfDriven(question) {
  const isDriven = now() < prompts.drivenUntil || isAffirmed(window, "tabwire:is-driven");
  if (isDriven && !prompts.isUserThere) question.preventDefault();
}

/**
 * The tab's journal hears this, also between actions and from a document that is about to go.
 * @param {string} notice
 * @param {number} [count]
 */
export function tellHost(notice, count) {
  safely(() => apply(debug, window.console, ["tabwire:notice", notice, count]));
}

/** @param {string} channel */
export function followPrompts(channel) {
  cancelPrinting(window, channel);
  // A new window has no hook, and keeps this function through its first load from the same origin.
  afterCall(window, "open", (opened) => {
    const isReachable = opened && opened !== window && Object.getPrototypeOf(opened);
    if (isReachable) cancelPrinting(opened, channel);
  });
  cancelPasskeys(channel);
  hearPermissions();
  hearNotifications();
  for (const api of ["showOpenFilePicker", "showSaveFilePicker", "showDirectoryPicker"]) {
    afterCall(window, api, (_result, _self, [options]) =>
      note({ kind: "picker", api, suggestedName: textOf(options?.suggestedName) }),
    );
  }
}

/**
 * @param {Window} view
 * @param {string} channel
 */
function cancelPrinting(view, channel) {
  if (!isBrowsers(view.print)) return;
  wrap(view, "print", (original, self, args) => {
    const isOwn = view === window || now() < prompts.drivenUntil;
    if (!isOwn || !isAgentsDoing(channel)) return apply(original, self, args);
    tellHost("print");
    // Pages put themselves back in order on the second of these.
    for (const type of ["beforeprint", "afterprint"]) apply(dispatch, view, [new EventClass(type)]);
  });
}

/** @param {string} channel */
function cancelPasskeys(channel) {
  for (const method of ["get", "create"]) {
    wrap(window.CredentialsContainer?.prototype, method, (original, self, args) => {
      // A conditional request only adds to a field's suggestions.
      const opensDialog = args[0]?.publicKey && args[0].mediation !== "conditional";
      if (
        !opensDialog ||
        !isAgentsDoing(channel) ||
        isAffirmed(window, "tabwire:has-authenticator")
      )
        return apply(original, self, args);
      tellHost("passkey");
      const message = "The operation either timed out or was not allowed.";
      return natives.Promise.reject(new DOMException(message, "NotAllowedError"));
    });
  }
}

/** @param {object} request */
function note(request) {
  if (isWindowOpen() && prompts.asked.length < MAX_ASKED)
    prompts.asked.push({ origin: location.origin, ...request });
}

/** @param {unknown} value */
function textOf(value) {
  return typeof value === "string" ? value.slice(0, 400).toWellFormed() : undefined;
}

function hearPermissions() {
  /** @type {(owner: any, method: string, permissions: (args: any[]) => string[]) => void} */
  const hear = (owner, method, permissions) =>
    afterCall(owner, method, (_result, _self, args) => {
      for (const permission of permissions(args)) note({ kind: "permission", permission });
    });
  hear(window.Geolocation?.prototype, "getCurrentPosition", () => ["geolocation"]);
  hear(window.Geolocation?.prototype, "watchPosition", () => ["geolocation"]);
  hear(window.Notification, "requestPermission", () => ["notifications"]);
  hear(window.PushManager?.prototype, "subscribe", () => ["notifications"]);
  hear(window.MediaDevices?.prototype, "getDisplayMedia", () => ["display-capture"]);
  hear(window.MediaDevices?.prototype, "getUserMedia", ([wanted]) => [
    ...(wanted?.video ? ["camera"] : []),
    ...(wanted?.audio ? ["microphone"] : []),
  ]);
  hear(window.Clipboard?.prototype, "read", () => ["clipboard-read"]);
  hear(window.Clipboard?.prototype, "readText", () => ["clipboard-read"]);
  hear(prototypeOf("Navigator"), "requestMIDIAccess", () => ["midi"]);
  hear(prototypeOf("Document"), "requestStorageAccess", () => ["storage-access"]);
}

function hearNotifications() {
  /** @param {any[]} args */
  const hear = ([title, options]) =>
    note({
      kind: "notification",
      title: textOf(title) ?? "",
      body: textOf(options?.body),
      tag: textOf(options?.tag),
      timestamp: Date.now(),
    });
  const registration = window.ServiceWorkerRegistration?.prototype;
  afterCall(registration, "showNotification", (_result, _self, args) => hear(args));
  afterNew("Notification", (_, args) => hear(args));
}
