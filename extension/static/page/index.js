// Each of these is sent to a page as source text, so none may use anything outside itself.
import { announceAuthenticator } from "./authenticator.js";
import { moveCursor } from "./cursor.js";
import { divert, openHeldWindow } from "./diversion.js";
import { wrapForDiversion } from "./diversion-wrappers.js";
import { losesDraft } from "./draft.js";
import { holdForeignFrames } from "./foreign-frames.js";
import { release, suppressLeavePrompt } from "./leave-prompt.js";
import { isInUse, watchUser } from "./presence.js";
import { appendFilePiece, deliverFiles, describeInput } from "./upload.js";

export const scripts = {
  announceAuthenticator,
  moveCursor,
  holdForeignFrames,
  release,
  suppressLeavePrompt,
  appendFilePiece,
  deliverFiles,
  describeInput,
  losesDraft,
  divert,
  openHeldWindow,
  wrapForDiversion,
  isInUse,
  watchUser,
};
