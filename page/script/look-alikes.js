// A target among the nodes that it could be taken for, so that a routine can find it again.

import { knownItem } from "./changes.js";
import { appearanceOf } from "./describe.js";
import { clip, elementOf, holds, nearest, nonBlankTexts, squash } from "./dom.js";
import { identityOf } from "./identity.js";
import { itemOf, nameOfItem } from "./items.js";
import { pruningAfter } from "./outline.js";
import { meaningOf, peek } from "./registry.js";
import { columnOf, forgetRows } from "./rows.js";
import { selectAll } from "./selections.js";
import { walk } from "./walk.js";

/** @import {Item} from "./item.js" */

const MAX_LOOK_ALIKES = 60;

/** A dialog with more is no question, and its text is not kept. */
const MAX_DIALOG_ITEMS = 40;

const ITEMS_TO_READ = 400;

/**
 * Every action of an MCP session pays for this. So it takes the items from the record of changes,
 * and reads only a dialog again.
 * @param {Args.LookAlikes} target
 */
export function lookAlikes({ id }) {
  const node = peek(id);
  if (!node?.isConnected) return [];
  const dialog = nearest(elementOf(node), "dialog,[role=dialog],[role=alertdialog]");
  const inDialog = dialog ? walk(dialog, pruningAfter(ITEMS_TO_READ)) : [];
  const target = inDialog.find((item) => item.node === node) ?? knownItem(node) ?? itemOf(node);
  const kinds = `${CSS.escape(elementOf(node).localName)},[role],button,input`;
  const text = squash(target.text);
  const others = [];
  for (const element of selectAll(kinds)) {
    const item = knownItem(node instanceof Element ? element : (element.firstChild ?? element));
    const isLike = item?.role === target.role && item.node !== node && squash(item.text) === text;
    if (isLike && !(dialog && holds(dialog, item.node))) others.push(item);
  }
  return withLookAlikes(target, [...inDialog, ...others.slice(0, ITEMS_TO_READ)]);
}

/**
 * The lines of a structured snapshot for the target, which is `e0`, for its dialog, and for the
 * items of its role and name. It gives out no refs, since that would renew what they stand for.
 * @param {Item} target
 * @param {Item[]} items
 */
export function withLookAlikes(target, items) {
  forgetRows();
  const shown = items.filter((item) => !item.isSilent);
  const around = [...ancestorsOf(target)].find((outer) => outer.role.endsWith("dialog"));
  const inside = shown.filter((item) => around && ancestorsOf(item).some((it) => it === around));
  const dialog = around && inside.length <= MAX_DIALOG_ITEMS ? [around, ...inside] : [];
  const alike = shown
    .values()
    .filter((item) => item.role === target.role && nameOfItem(item) === nameOfItem(target))
    .take(MAX_LOOK_ALIKES);
  const steps = new Map();
  return [...new Set([...dialog, target, ...alike])].map((item, index) => {
    const { role, name, notes, isActionable } = appearanceOf(item);
    const told = notes.filter((note) => note.name !== "value");
    return {
      ref: `e${item === target ? 0 : index + 1}`,
      role,
      name,
      depth: dialog.includes(item) ? [...ancestorsOf(item)].length + 1 : 0,
      actionable: isActionable,
      notes: {
        ...Object.fromEntries(told.map((note) => [note.name, note.text ?? note.word ?? ""])),
        ...(item === target && labelsAround(item)),
      },
      ...identityOf(item.node, meaningOf(item), steps),
    };
  });
}

/**
 * @param {Item} item
 * @returns {Generator<Item>}
 */
function* ancestorsOf(item) {
  for (let outer = item.parent; outer; outer = outer.parent) yield outer;
}

/**
 * What names an input whose own field has no name, or only that of one choice.
 * @param {Item} item
 */
function labelsAround(item) {
  const element = elementOf(item.node);
  const group = nearest(element, "fieldset,[role=radiogroup]");
  /** @param {Element | null | undefined} holder */
  const firstText = (holder) =>
    clip(squash(holder && nonBlankTexts(holder).next().value?.data), 80);
  // The text before it may be another control's, and it then has its caption inside.
  const owner = item.before && ancestorsOf(item.before).find((outer) => outer.isControl);
  return {
    column: columnOf(element) ?? "",
    group: clip(squash(group?.ariaLabel), 80) || firstText(group),
    caption: owner && !holds(owner.node, element) ? firstText(element) : "",
  };
}
