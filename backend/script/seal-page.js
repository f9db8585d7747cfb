/* exported sealPage */
/**
 * Keeps a page from sending anything as it goes. Neither the debugger nor a request rule sees all
 * that a closing tab or frame sends, but a content security policy holds to the end.
 * @param {string} [key] What the names of the events that switch it begin with. With none, it seals
 *   the page at once.
 * @returns {void}
 */
function sealPage(key) {
  const seal = () => {
    const policy = document.createElement("meta");
    policy.httpEquiv = "Content-Security-Policy";
    policy.content = "connect-src 'none'; form-action 'none'; worker-src 'none'";
    const root = document.documentElement ?? document.appendChild(document.createElement("html"));
    (document.head ?? root.appendChild(document.createElement("head"))).append(policy);
  };
  if (!key) return seal();
  if (!dispatchEvent(new Event(`${key}:has-seal`, { cancelable: true }))) return;
  let isOn = true;
  addEventListener(`${key}:has-seal`, (event) => event.preventDefault());
  addEventListener(`${key}:on`, () => (isOn = true));
  addEventListener(`${key}:off`, () => (isOn = false));
  // A page that goes into the back-forward cache stays with the debugger, and may come back.
  addEventListener("pagehide", (it) => isOn && it.isTrusted && !it.persisted && seal(), true);
}
