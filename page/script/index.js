// What the host may call. The host joins these files into one script, less their imports and
// exports, so no two of them may use the same top-level name.

import { aim, frameGeometry, passOutward, pointInView, showWhole } from "./aim.js";
import { article } from "./article.js";
import { isOnRecord, takeChanges } from "./changes.js";
import { learn, takeSuspects } from "./discovery.js";
import { elementOf, nextFrame, Refusal } from "./dom.js";
import {
  beginTyping,
  compareTyped,
  describeField,
  endTyping,
  focusedId,
  focusForKey,
  hasValue,
  putBulk,
  setAndAnnounce,
  setSilently,
} from "./fields.js";
import { fileInputOf, giveFile, openChooser } from "./files.js";
import { find } from "./find.js";
import { armBareGuard, armDropGuard, armHoverGuard, armMuffler, takeGuard } from "./guard.js";
import { identities } from "./identity.js";
import { drawMarks, markable, removeMarks } from "./marks.js";
import {
  findChoice,
  findOptions,
  noteBeforeOpening,
  optionId,
  selection,
  showsChoice,
  standBeside,
} from "./options.js";
import { frameOwners, lines, outline } from "./outline.js";
import {
  factsOf,
  hitAt,
  idAt,
  inspect,
  isHovered,
  isVisible,
  markTarget,
  probe,
  viewport,
} from "./probe.js";
import { resolve } from "./registry.js";
import { endSampling, startSampling } from "./sampling.js";
import { scroll, scrollPosition } from "./scrolling.js";
import { countShown, query, searchText } from "./search.js";
import {
  beginAppending,
  cover,
  coverable,
  endAppending,
  ownOrigin,
  passwords,
  typeSecret,
  uncover,
} from "./secrets.js";
import { closeWindow, connectHook, needsDiscovery, openWindow, settle } from "./work.js";

/** @type {Record<string, (argument: any) => unknown>} */
const OPERATIONS = {
  aim,
  armBareGuard,
  armDropGuard,
  armHoverGuard,
  armMuffler,
  article,
  beginAppending,
  beginTyping,
  closeWindow,
  compareTyped,
  countShown,
  cover,
  coverable,
  describeField,
  drawMarks,
  endAppending,
  endSampling,
  endTyping,
  factsOf,
  fileInputOf,
  find,
  findChoice,
  findOptions,
  focusedId,
  focusForKey,
  frameGeometry,
  frameOwners,
  hasValue,
  hitAt,
  idAt,
  identities,
  inspect,
  isHovered,
  isOnRecord,
  isVisible,
  lines,
  markable,
  markTarget,
  needsDiscovery,
  nextFrame,
  noteBeforeOpening,
  openChooser,
  optionId,
  outline,
  ownOrigin,
  passOutward,
  passwords,
  pointInView,
  probe,
  query,
  removeMarks,
  scroll,
  scrollPosition,
  searchText,
  selection,
  setAndAnnounce,
  setSilently,
  settle,
  showsChoice,
  showWhole,
  standBeside,
  putBulk,
  startSampling,
  takeChanges,
  takeGuard,
  typeSecret,
  uncover,
  viewport,
  /** With `target`, it does the work of `markTarget` too, which saves the host a round trip. */
  openWindow: async ({ target, isDiscovered }) => {
    const frames = openWindow({ isDiscovered });
    return frames && { frames, marked: target && (await answer(() => markTarget({ id: target }))) };
  },
  check: ({ id }) => void resolve(id),
  checkForAction: ({ id }) => void resolve(id, true),
  location: () => ({ url: location.href, title: document.title.toWellFormed() }),
};

/**
 * Answers as JSON text, which Chrome passes on far faster than an object.
 * @param {() => unknown} operate
 */
async function answer(operate) {
  try {
    return JSON.stringify({ value: (await operate()) ?? null });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return JSON.stringify({
      refused: { kind: error.kind, message: error.message, cover: error.cover },
    });
  }
}

/** @param {string} channel The name of the events that hook.js listens for. */
export function start(channel) {
  connectHook(channel);
  return {
    /** @type {(name: string, argument: unknown) => Promise<string>} */
    run: (name, argument) => answer(() => OPERATIONS[name](argument)),
    // These take or give nodes, which cross to the host as remote objects.
    /** @param {number} id */
    element: (id) => elementOf(resolve(id)),
    suspects: () => (needsDiscovery(), takeSuspects()),
    /** @param {Node[]} nodes */
    learn: (...nodes) => (learn(nodes), true),
    /** @type {(input: HTMLInputElement, file: Parameters<typeof giveFile>[1]) => Promise<string>} */
    giveFile: (input, file) => answer(() => giveFile(input, file)),
  };
}
