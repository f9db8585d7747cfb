/* exported signal */
/**
 * Tells the gate's scripts in this frame, in whichever world, to start or to stop.
 * @param {string} event
 * @returns {void}
 */
function signal(event) {
  dispatchEvent(new Event(event));
}
