// What lies around the main content of a page: its menus, header, sidebars and footer.

import { holds, isA, nearest, parentOf, perCall } from "./dom.js";
import { roleOf } from "./roles.js";
import { selectAll } from "./selections.js";
import { isShown } from "./visibility.js";

const MAIN = "main,[role=main]";
const MESSAGES = "dialog[open],[role=dialog],[role=alertdialog],[role=alert],[role=status]";
const AROUND = new Set(["banner", "navigation", "contentinfo", "search", "menubar"]);

/** So many links, with little text between them, are a menu even with no role. */
const MENU_LINKS = 8;
const MENU_SHARE = 0.8;

const mainsIn = perCall(() => selectAll(MAIN).filter((main) => isShown(main)));

/**
 * The role of an element that is left out of the main content, or undefined if it stays. Only
 * landmarks and menus are left out, as messages often stand outside `main`.
 * @param {Element} element
 */
export function surroundingRole(element) {
  const mains = mainsIn(document);
  // A footer may be given the role of a group, to have a name.
  const role =
    roleOf(element) === "group" && isA(element, "body>footer") ? "contentinfo" : roleOf(element);
  const isMarked = AROUND.has(role) || (role === "complementary" && mains.length > 0);
  const mayBeMenu = mains.length > 0 && element.childElementCount >= MENU_LINKS / 2;
  if (!isMarked && !mayBeMenu) return undefined;
  if (nearest(element, MESSAGES) || nearest(parentOf(element), `${MAIN},article`)) return undefined;
  if (mains.some((main) => holds(element, main)) || (!isMarked && !isMenu(element)))
    return undefined;
  const hasTitle = mains.some((main) => main.querySelector("h1"));
  const kept = element.querySelectorAll(
    hasTitle || role !== "banner" ? MESSAGES : `${MESSAGES},h1`,
  );
  if ([...kept].some((part) => part.textContent?.trim() && isShown(part))) return undefined;
  return isPager(element) ? undefined : isMarked ? role : "navigation";
}

/** @param {Element} element */
export function isMenu(element) {
  const links = [...element.querySelectorAll("a[href]")];
  if (links.length < MENU_LINKS || nearest(element, "table")) return false;
  const lengthOf = (/** @type {Element} */ part) =>
    part.textContent?.replace(/\s/g, "").length ?? 0;
  return links.reduce((sum, link) => sum + lengthOf(link), 0) >= lengthOf(element) * MENU_SHARE;
}

/**
 * Whether an element holds links to further pages. It is kept, to show that there is more content.
 * @param {Element} element
 */
export function isPager(element) {
  const controls = [...element.querySelectorAll("a,button")];
  const turns = controls.filter(
    (one) => /^\s*\d+\s*$/.test(one.textContent ?? "") || one.matches("[rel~=next],[rel~=prev]"),
  );
  return turns.length > 0 && turns.length * 3 >= controls.length;
}
