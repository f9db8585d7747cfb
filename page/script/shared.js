// What `extract` uses of the main script. It is a bundle of its own, which few documents need, and
// must share these modules' state.

export { isBusyText } from "./activity.js";
export { bareLine } from "./describe.js";
export {
  assumeInView,
  childrenOf,
  clientRectOf,
  clip,
  elementOf,
  holds,
  isA,
  lineage,
  nearest,
  nextFrame,
  nonBlankTexts,
  OWN_ELEMENTS,
  parentOf,
  quote,
  squash,
} from "./dom.js";
export { eachDrawnChild } from "./drawn.js";
export { generatedText, mayGenerate } from "./generated.js";
export { itemOf } from "./items.js";
export { isPager } from "./main-content.js";
export { isBehindModal } from "./modal.js";
export { overflows, partIn } from "./partial.js";
export { Refusal } from "./refusal.js";
export { idOf, resolve } from "./registry.js";
export { roleOf } from "./roles.js";
export { pageScroller } from "./scrolling.js";
export { matchAll } from "./selectors.js";
export { checkedOf, isDisabled, shownValueOf } from "./states.js";
export { isHeaderRow, tableOf, TABLES } from "./tables.js";
export { isStruck, keepsSpace, textAfter } from "./typography.js";
export { isBoxShown, isLegible, isShown } from "./visibility.js";
export { anyWork, beginWork, endWork, hasWork } from "./work.js";
