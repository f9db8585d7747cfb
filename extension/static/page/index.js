// Each of these is sent to a page as source text, so none may use anything outside itself.
import { divert, openHeldWindow } from "./diversion.js";
import { wrapForDiversion } from "./diversion-wrappers.js";
import { inspectDraft } from "./draft.js";
import { holdForeignFrames } from "./foreign-frames.js";
import { isInUse, watchUser } from "./presence.js";

export const scripts = {
  holdForeignFrames,
  release: () => void dispatchEvent(new Event("tabwire:release")),
  signal: (/** @type {string} */ event) => void dispatchEvent(new Event(event)),
  inspectDraft,
  divert,
  openHeldWindow,
  wrapForDiversion,
  isInUse,
  watchUser,
};
