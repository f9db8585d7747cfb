// Finds what may be on screen although the blocks around it are not: fixed boxes and dialogs.

import { shadowRoots } from "./changes.js";
import { eachElement, lineage, shadowOf } from "./dom.js";

const DIALOGS = "dialog[open],[role=dialog],[role=alertdialog],[role=menu],[role=listbox]";

/**
 * What may be fixed with no rule in the page's sheets: by its own style, by Chrome's sheet, or by
 * that of an extension, whose overlays hang from the body.
 */
const FIXED_OTHERWISE =
  "[style*=position i],[style*=all i],dialog,[popover],:fullscreen,:root>*,:root>*>*,:root>*>*>*";

/** A rule takes about as long to read as this many elements' styles. */
const RULE_COST = 3;

/** The floating elements, and all their ancestors. */
export function holdersOfFloating() {
  /** @type {Element[]} */
  const floating = [];
  eachMaybeFixed((element) => {
    if (getComputedStyle(element).position === "fixed") floating.push(element);
  });
  for (const root of [document, ...shadowRoots()]) floating.push(...root.querySelectorAll(DIALOGS));
  return new Set(floating.flatMap((element) => [...lineage(element)]));
}

/**
 * Reading every element's style is half the cost of a first snapshot, so the sheets say whose to read.
 * @param {(element: Element) => void} visit
 */
function eachMaybeFixed(visit) {
  const all = document.querySelectorAll("*");
  const named = namedBySheets(all.length / RULE_COST);
  if (!named) return eachElement(document, visit);
  named.forEach((element) => visit(element));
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
 * Nothing, if the sheets cannot tell or are too long.
 * @param {number} maxRules
 */
function namedBySheets(maxRules) {
  const selectors = [FIXED_OTHERWISE];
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
