// The page's part in upload_file.

import { descendants, elementOf, nearest } from "./dom.js";
import { announce } from "./fields.js";
import { itemOf } from "./items.js";
import { Refusal } from "./refusal.js";
import { idOf, resolve } from "./registry.js";
import { controlOf, fileNames, isDisabled } from "./states.js";

/**
 * The file input that a target is, labels, is alone in holding, or lies under.
 * @param {Args.FileInputOf} target
 */
export function fileInputOf({ id }) {
  const element = elementOf(resolve(id, true));
  /** @param {Element} part */
  const isFileInput = (part) => part instanceof HTMLInputElement && part.type === "file";
  const own = controlOf(nearest(element, "label") ?? element);
  // In a form that is laid out as a table, a heading cell is the label of the next cell.
  const holder = (element.matches("th,dt") && element.nextElementSibling) || element;
  const inner = [...descendants(holder).take(200)].filter(isFileInput);
  const over = [...(element.parentElement?.children ?? [])].filter(
    (other) => isFileInput(other) && covers(other, element),
  );
  const input =
    [element, own].find(isFileInput) ?? [inner, over].find((all) => all.length === 1)?.[0];
  if (input && isDisabled(input)) throw new Refusal("disabled", "it is disabled");
  return input ? idOf(itemOf(input)) : null;
}

/**
 * @param {Element} upper
 * @param {Element} lower
 */
function covers(upper, lower) {
  const [box, own] = [upper, lower].map((element) => element.getBoundingClientRect());
  const [x, y] = [own.x + own.width / 2, own.y + own.height / 2];
  return box.left < x && x < box.right && box.top < y && y < box.bottom;
}

/**
 * Unlike a click, this opens the chooser of a hidden input with no untrusted event.
 * @param {Args.OpenChooser} target
 */
export function openChooser({ id }) {
  /** @type {HTMLInputElement} */ (resolve(id)).showPicker();
}

/**
 * @param {Args.GiveFile} file
 * @param {HTMLInputElement} input
 */
export function giveFile({ name, mimeType, base64 }, input) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const transfer = new DataTransfer();
  transfer.items.add(new File([bytes], name, { type: mimeType }));
  input.files = transfer.files;
  if (!fileNames(input).length) throw new Refusal("failed", "the input did not take the file");
  announce(input);
}
