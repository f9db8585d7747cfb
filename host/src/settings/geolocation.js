// Answers a page's questions about its position. It runs in the page's own world.

/* exported placeAt */

/** @param {{latitude: number, longitude: number, accuracy: number | null}} place */
function placeAt({ latitude, longitude, accuracy }) {
  const unknown = { altitude: null, altitudeAccuracy: null, heading: null, speed: null };
  const coords = { latitude, longitude, accuracy: accuracy ?? 10, ...unknown };
  /** @param {(position: object) => void} tell */
  const answer = (tell) => setTimeout(() => tell({ coords: { ...coords }, timestamp: Date.now() }));
  Object.assign(navigator.geolocation, {
    getCurrentPosition: (/** @type {() => void} */ tell) => void answer(tell),
    watchPosition: answer,
    clearWatch: (/** @type {number} */ id) => clearTimeout(id),
  });
  const { permissions } = navigator;
  permissions.query = async (wanted) => {
    const status = await Permissions.prototype.query.call(permissions, wanted);
    if (wanted.name === "geolocation") Object.defineProperty(status, "state", { value: "granted" });
    return status;
  };
}
