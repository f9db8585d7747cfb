// What differs in a browser on macOS: there, only type-ahead changes a closed select.

/** Blink joins keys that come within this time into one prefix. */
const TYPE_AHEAD_MS = 1000;

let lastTyped = -Infinity;

/** The page's own scripts cannot change what this world reads here. */
export function isMac() {
  return navigator.platform.startsWith("Mac");
}

if (isMac()) addEventListener("keypress", () => (lastTyped = performance.now()), true);

/**
 * Waits until a key starts a new search. A blur would do that at once, but closes inline editors.
 * @param {HTMLSelectElement} select
 */
export async function endOfTypeAhead(select) {
  const left = lastTyped + TYPE_AHEAD_MS - performance.now();
  if (left > 0 && select.matches(":focus")) await new Promise((end) => setTimeout(end, left + 1));
}

/**
 * The key that finds an option. A blank has none, and an emoji takes more than a key's one code unit.
 * @param {HTMLOptionElement} option
 */
export function initialOf(option) {
  const initial = option.label.trimStart().charAt(0);
  return /[\p{L}\p{N}\p{P}\p{S}]/u.test(initial) ? initial : null;
}
