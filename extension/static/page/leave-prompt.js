/**
 * Keeps the page from asking "Leave site?", a prompt that takes the user's tab and focus.
 * Only for tabs that a session made: in the user's own, that prompt protects their work.
 * @returns {void}
 */
export function suppressLeavePrompt() {
  const armed = new AbortController();
  const options = { capture: true, signal: armed.signal };
  addEventListener("beforeunload", (event) => event.stopImmediatePropagation(), options);
  // A page that waits in the back-forward cache would miss the release.
  for (const end of ["tabwire:release", "pagehide"]) {
    addEventListener(end, () => armed.abort(), options);
  }
}

/**
 * Tells our other scripts in this frame, in whichever world, to undo what they did.
 * @returns {void}
 */
export function release() {
  dispatchEvent(new Event("tabwire:release"));
}
