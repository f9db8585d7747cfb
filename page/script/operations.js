// What the host may call, beside the operations of extract.js. page/src/op declares each one, and
// contract.ts checks that the two agree.

export { aim, passOutward, pointInView } from "./aim.js";
export { article } from "./article.js";
export { frameGeometry, showWhole } from "./boxes.js";
export { takeChanges } from "./change-report.js";
export { isOnRecord } from "./changes.js";
export {
  beginChoosing,
  findChoice,
  offersTyped,
  popupState,
  readChoice,
  scrollList,
} from "./choices.js";
export { nextFrame } from "./dom.js";
export {
  beginEditing,
  collapseSelection,
  copiedText,
  insertLines,
  pasteText,
  readEditor,
  selectEditor,
} from "./editors.js";
export { beginFetch, endFetch, readFetch } from "./fetching.js";
export {
  describeField,
  editableRoot,
  expectValue,
  focusedId,
  focusForKey,
  hasValue,
  setAndAnnounce,
  setSilently,
} from "./fields.js";
export { fileInputOf, giveFile, openChooser } from "./files.js";
export { find } from "./find.js";
export {
  armBareGuard,
  armDropGuard,
  armHoverGuard,
  suppressInputEvents,
  takeGuard,
} from "./guard.js";
export { identities } from "./identity.js";
export { lookAlikes } from "./look-alikes.js";
export { isMac } from "./macos.js";
export { drawMarks, markable, removeMarks } from "./marks.js";
export {
  findOptions,
  findSuggestion,
  optionId,
  selectAdjacentOption,
  selection,
} from "./options.js";
export { dragEffect, noteOrder, untilSlid, untilStill } from "./order.js";
export { frameOwners, lines, outline } from "./outline.js";
export { pdfFrame } from "./pdf.js";
export { selectedText, selectPhrase } from "./phrases.js";
export { picturedArea, pointedAt } from "./pointing.js";
export {
  activate,
  address as location,
  check,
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
export { hoverHost, query } from "./query.js";
export { endSampling, startSampling } from "./sampling.js";
export { scroll, scrollPosition } from "./scrolling.js";
export { countShown, firstShown, firstWithText, searchText } from "./search.js";
export {
  beginAppending,
  cover,
  coverable,
  endAppending,
  ownOrigin,
  pageAge,
  passwords,
  typeSecret,
  uncover,
} from "./secrets.js";
export { beginKeys, readSegments, readSlider } from "./segments.js";
export { beginCommand, readTerminal } from "./terminals.js";
export {
  beginInserting,
  beginTyping,
  endTyping,
  leaveField,
  putBulk,
  readField,
  resumeTyping,
  takesKeysAtOnce,
} from "./typing.js";
export { beginObserving, endObserving, pollQuiet, settle } from "./work.js";
