// The rows of a table or grid, with each cell under its column's name.

import { CHECKABLE, once, shownIn } from "./extract-values.js";
import { numbersIn, RANGE } from "./extract-words.js";
import { isA, isHeaderRow, lineage, nearest, parentOf, squash, tableOf, TABLES } from "./shared.js";

/** @import {Field, SourceRow} from "./extract-values.js" */
/** @typedef {(Element | undefined)[]} Cells */

/**
 * @typedef {object} Listing
 * @property {SourceRow[]} rows
 * @property {{key: string, name: string}[]} headings
 * @property {number} [declared] How many rows ARIA says that there are, or -1 for "unknown".
 * @property {number} [headerCount]
 * @property {string} [message] The text of a last row that holds no data, such as "Loading…".
 */

const ROW = "tr,[role=row]";
const IN_NO_HEADING =
  "input,select,textarea,[role=checkbox],[role=menu],[aria-hidden=true]:not(span)";
const SORT_MARKS = /\s*[▲▼△▽↑↓⇅↕⬆⬇▴▾]\ufe0f?\s*/gu;

/**
 * Undefined if the element is no table of data.
 * @param {Element} root
 * @returns {Listing | undefined}
 */
export function tableListing(root) {
  const table = tableOf(root, getComputedStyle(root).display);
  if (!table) return undefined;
  const headerCount = table.headerCount || Number(startsWithHeadings(table.rows));
  const above = headerCount ? table.rows.slice(0, headerCount) : headerApart(root, table.rows);
  const width = table.rows[0]?.length ?? 0;
  const keyOf = (/** @type {Element | undefined} */ cell, /** @type {number} */ column) =>
    cell?.ariaColIndex && !cell.ariaColSpan ? `#${cell.ariaColIndex}` : `#${column + 1}`;
  /** @type {SourceRow[]} */
  const rows = [];
  /** @type {{section?: Element, notes: Element[], skipped: number}} */
  const between = { notes: [], skipped: 0 };
  /** @type {Element[]} */
  let notesOfLast = [];
  for (const cells of table.rows.slice(headerCount)) {
    const parts = [...new Set(cells)].filter((cell) => cell !== undefined);
    const row = nearest(parts.at(-1) ?? null, ROW);
    const isAcross =
      parts.length === 1 && width > 1 && (cells[1] === cells[0] || !row?.ariaRowIndex);
    const isRepeatedHeader = headerCount > 0 && row && isHeaderRow({ row, cells: parts });
    if (isAcross && (cells[1] === cells[0] || !parts[0].textContent?.trim())) {
      // Such a row heads those below it if the first one does, and else adds to the one above.
      if (!parts[0].textContent?.trim()) continue;
      if (!rows.length || between.section) between.section = parts[0];
      else between.notes.push(parts[0]);
      between.skipped++;
    } else if (isRepeatedHeader || (row && parentOf(row)?.localName === "tfoot")) {
      between.skipped++;
    } else if (parts.length) {
      notesOfLast.push(...between.notes);
      const [section, notes] = [between.section, /** @type {Element[]} */ ([])];
      const read = () => [
        ...(section ? [{ key: "section", name: "section", ...shownIn(section) }] : []),
        ...cells.flatMap((cell, column) =>
          cell && cell !== cells[column - 1]
            ? [{ key: keyOf(cell, column), name: names[column], ...shownIn(cell) }]
            : [],
        ),
        ...notes.map((note, at) => ({ key: `note${at}`, name: "note", ...shownIn(note) })),
      ];
      const index = Number(row?.ariaRowIndex) || undefined;
      rows.push({ parts, index, skipped: between.skipped, read: once(read) });
      [notesOfLast, between.notes, between.skipped] = [notes, [], 0];
    }
  }
  const [trailing] = rows.length ? between.notes : [between.section];
  if (rows.some((row) => row.skipped) && !between.section) notesOfLast.push(...between.notes);
  const names = Array.from({ length: width }, (_, column) =>
    withoutCounter(nameOver(above, column), rows.length),
  );
  const headings = names.map((name, column) => ({
    key: keyOf(above.at(-1)?.[column], column),
    name,
  }));
  const count = parseInt(root.ariaRowCount ?? "");
  const declared = count < 0 ? -1 : count >= headerCount ? count - headerCount : undefined;
  return { rows, headings, declared, headerCount, message: squash(trailing?.textContent) };
}

/**
 * @param {Cells[]} header
 * @param {number} column
 */
function nameOver(header, column) {
  const isTitle = (/** @type {Cells} */ cells) => header.length > 1 && new Set(cells).size === 1;
  const over = new Set(header.filter((cells) => !isTitle(cells)).map((cells) => cells[column]));
  const names = [...over].map((cell) => {
    if (!cell) return "";
    const text = squash(shownIn(cell, IN_NO_HEADING).text.replace(SORT_MARKS, " "));
    const isBare = cell.querySelector(CHECKABLE) && !cell.textContent?.trim();
    return isBare ? "" : text;
  });
  return names.filter(Boolean).join(" ");
}

/**
 * A heading may end in "51–100 of 123", which is no part of its name, and changes with each page.
 * @param {string} name
 * @param {number} shown How many rows there are.
 */
function withoutCounter(name, shown) {
  const at = name.search(/\(?\p{Nd}/u);
  const { numbers, form } = numbersIn(name.slice(at));
  const [from, to, count] = numbers;
  const isCounter = RANGE.test(form) && numbers.length === 3 && to - from + 1 === shown;
  return isCounter && to <= count ? name.slice(0, at).trimEnd() : name;
}

/**
 * Whether a first row of plain cells is drawn as headings.
 * @param {Cells[]} rows
 */
function startsWithHeadings([first, second]) {
  const isBold = (/** @type {Element | undefined} */ cell) => {
    const inner = cell?.querySelector("b,strong") ?? cell;
    return Boolean(inner && Number(getComputedStyle(inner).fontWeight) >= 600);
  };
  const worded = first?.filter((cell) => cell?.textContent?.trim()) ?? [];
  if (!second || worded.length < 2) return false;
  const isMarked = (/** @type {Cells} */ cells) =>
    lineage(cells[0] ?? null)
      .take(2)
      .some((element) => /(^|[\s_-])(t?head(er|ing)?|th)($|[\s_-])/i.test(element.className));
  return (worded.every(isBold) && !second.every(isBold)) || (isMarked(first) && !isMarked(second));
}

/**
 * A header that stays put while the rows scroll is often a table of its own.
 * @param {Element} root
 * @param {Cells[]} rows
 * @returns {Cells[]}
 */
function headerApart(root, rows) {
  for (const outer of lineage(root).take(4)) {
    const before = outer.previousElementSibling;
    const other = before && (isA(before, TABLES) ? before : before.querySelector(TABLES));
    const table = other && tableOf(other, "");
    if (!table) continue;
    const spare = table.rows[0].length - rows[0].length;
    // It may have one more cell, over the scroll bar.
    return table.rows.length === table.headerCount && (spare === 0 || spare === 1)
      ? table.rows
      : [];
  }
  return [];
}
