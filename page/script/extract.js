// Reads a set of rows to its end, a batch at a time. All that must outlast a document is in the
// state, which the host hands back with each call.

import { Run } from "./extract-run.js";
import { doubtAbout, placedShape, rankedSets, titleOf } from "./extract-sets.js";
import { hashOf } from "./extract-values.js";
import { Incomplete } from "./extract-verdict.js";
import { forgetView } from "./extract-view.js";
import {
  assumeInView,
  bareLine,
  clip,
  elementOf,
  endWork,
  idOf,
  itemOf,
  resolve,
  roleOf,
} from "./shared.js";

/** @import {Outcome, State} from "./extract-verdict.js" */

/** A set with a smaller share of the best one's score is taken for a menu, and owns no controls. */
const RIVAL_SHARE = 0.2;

/** @param {Args.FindRowSets} wanted */
export function findRowSets({ scope }) {
  forgetView();
  const all = rankedSets();
  const sets = scope ? rankedSets(elementOf(resolve(scope))) : all;
  const shapes = new Map([...all, ...sets].map((set) => [set, placedShape(set)]));
  return sets.map((set) => {
    const { root, rows, score } = set;
    const isRival = (/** @type {typeof set} */ other) =>
      other.root !== root &&
      (other.score >= score * RIVAL_SHARE || other.shape.names.some(Boolean));
    const [shape, rivals] = [
      placedShape(set),
      all.filter(isRival).flatMap((other) => shapes.get(other) ?? []),
    ];
    /** @type {State} */
    const state = { shape, rivals, step: "start", columns: [], count: 0, pages: 1, skipped: 0 };
    state.doubt = scope ? undefined : doubtAbout(set);
    const role = /table|grid|list|feed/.test(roleOf(root))
      ? roleOf(root)
      : shape.cards
        ? "list"
        : "table";
    const line = bareLine(idOf(itemOf(root)), role, clip(titleOf(root), 60));
    return { line, count: rows.length, score, state: JSON.stringify(state) };
  });
}

/**
 * @param {Args.TakeRows} wanted
 * @returns {Promise<Op.RowBatch>}
 */
export async function takeRows(wanted) {
  // Scrolling its rows brings a frame into view.
  assumeInView(true);
  const run = new Run(wanted);
  /** @type {Outcome} */
  const outcome = await run.advance().catch((error) => {
    if (error instanceof Incomplete) return { then: "incomplete", reason: error.message };
    throw error;
  });
  const { state, rows } = run;
  const columns = state.columns.map(({ slot, name }) => ({ slot, name }));
  const total = state.total && Math.min(state.total.count - state.skipped, 2 ** 32 - 1);
  const identities = areRecords(rows, state) ? rows.map((row) => hashOf(row.join("\0"))) : [];
  const batch = { rows, columns, identities, total, pages: state.pages, reason: state.doubt };
  return {
    ...batch,
    needsNetwork: false,
    isPlainLink: false,
    ...outcome,
    state: JSON.stringify(state),
  };
}

/**
 * Whether each row has a link that no other has.
 * @param {string[][]} rows
 * @param {State} state
 */
function areRecords(rows, { columns, hasEqualRows }) {
  const isDistinct = (/** @type {Op.Column} */ { slot }) =>
    new Set(rows.map((row) => row[slot]).filter(Boolean)).size === rows.length;
  return !hasEqualRows && columns.filter(({ key }) => /(^| )link$/.test(key)).some(isDistinct);
}

export function endRows() {
  assumeInView(false);
  forgetView();
  endWork();
}
