/* exported listOpenSockets */
/**
 * @this {WebSocket[]} All objects that have the prototype, with those of subclasses.
 * @returns {string[]}
 */
function listOpenSockets() {
  return this.flatMap((socket) => {
    try {
      return socket.readyState < 2 ? [socket.url] : [];
    } catch {
      return [];
    }
  });
}
