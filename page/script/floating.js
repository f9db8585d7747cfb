// Finds what may be on screen although the blocks around it are not: fixed boxes, popups and dialogs.

import { clientRectOf, eachElement, isA, lineage, shadowOf } from "./dom.js";
import { selectAll } from "./selections.js";
import { isInViewport } from "./visibility.js";

const DIALOGS = "dialog[open],[role=dialog],[role=alertdialog],[role=menu],[role=listbox]";

/**
 * What may float although no rule in the page's sheets fixes it: by its own style or by Chrome's
 * sheet. So may what hangs from the body, as popups and the overlays of extensions do.
 */
const FLOATING_OTHERWISE = "[style],dialog,[popover],:fullscreen";
const HANGING_DEPTH = 3;

/** A rule takes about as long to read as this many elements' styles. */
const RULE_COST = 3;

/** The floating elements, and all their ancestors. */
export function holdersOfFloating() {
  /** @type {Element[]} */
  const floating = [];
  eachMaybeFloating((element) => {
    const { position } = getComputedStyle(element);
    if (position === "fixed" || (position === "absolute" && isInViewport(clientRectOf(element))))
      floating.push(element);
  });
  floating.push(...withRoles(DIALOGS));
  return new Set(floating.flatMap((element) => [...lineage(element)]));
}

/**
 * The dialogs and the elements with a role that match. One short selector is searched for several
 * times faster than a list.
 * @param {string} selector
 */
export function withRoles(selector) {
  return [...selectAll("dialog"), ...selectAll("[role]")].filter((element) =>
    isA(element, selector),
  );
}

/**
 * Reading every element's style is half the cost of a first snapshot, so the sheets say whose to read.
 * @param {(element: Element) => void} visit
 */
function eachMaybeFloating(visit) {
  const all = document.querySelectorAll("*");
  const named = namedBySheets(all.length / RULE_COST);
  if (!named) return eachElement(document, visit);
  named.forEach((element) => visit(element));
  let level = [...document.children];
  for (let depth = 0; depth < HANGING_DEPTH; depth++) {
    level = level.flatMap((element) => [...element.children]);
    level.forEach((element) => visit(element));
  }
  for (const { effect } of document.getAnimations()) {
    if (effect instanceof KeyframeEffect && effect.target) visit(effect.target);
  }
  for (let index = 0, count = all.length; index < count; index++) {
    const shadow = shadowOf(all[index]);
    if (!shadow) continue;
    // A shadow tree's sheets also reach its host, and what is in its slots.
    for (const element of [all[index], ...all[index].children]) visit(element);
    eachElement(shadow, visit);
  }
}

/**
 * The elements that a style rule may fix, or undefined if the sheets are unreadable or too long.
 * @param {number} maxRules
 */
function namedBySheets(maxRules) {
  const selectors = [FLOATING_OTHERWISE];
  /** @type {(rules: CSSRuleList, isNested: boolean) => boolean} */
  const read = (rules, isNested) =>
    (maxRules -= rules.length) >= 0 &&
    [...rules].every((rule) => {
      if (rule instanceof CSSImportRule) {
        return !rule.styleSheet || read(rule.styleSheet.cssRules, isNested);
      }
      const position = Reflect.get(rule, "style")?.getPropertyValue("position") ?? "";
      if (!/^(|static|relative|absolute|sticky)$/.test(position)) {
        // A nested selector means nothing by itself.
        if (isNested || !(rule instanceof CSSStyleRule)) return false;
        selectors.push(rule.selectorText);
      }
      const inner = Reflect.get(rule, "cssRules");
      const isScope = rule instanceof CSSStyleRule || rule instanceof CSSScopeRule;
      return !inner?.length || read(inner, isNested || isScope);
    });
  try {
    const sheets = [...document.styleSheets, ...document.adoptedStyleSheets];
    if (!sheets.every((sheet) => read(sheet.cssRules, false))) return undefined;
    return document.querySelectorAll(selectors.join());
  } catch {
    // A sheet from another origin is closed to scripts.
    return undefined;
  }
}
