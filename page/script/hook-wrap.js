// Puts a wrapper around a function of the page's world. A proxy keeps the original's name, length
// and `[native code]`.

export const { apply, construct } = Reflect;
export const { addEventListener: listen, dispatchEvent: dispatch } = EventTarget.prototype;
export const now = performance.now.bind(performance);
export const [CustomEventClass, enqueue] = [CustomEvent, queueMicrotask];
// A page may replace these globals with its own.
export const natives = {
  AbortController,
  EventSource,
  Promise,
  ReadableStreamDefaultReader,
  Request,
  Response,
  URL,
  WebSocket,
};
const { then } = Promise.prototype;
const { getOwnPropertyDescriptor, defineProperty } = Object;

/** @typedef {(original: Function, self: any, args: any[]) => unknown} Replacement */

/**
 * @param {any} owner
 * @param {string} name
 * @param {Replacement} replacement
 */
export function wrap(owner, name, replacement) {
  if (typeof owner?.[name] === "function")
    owner[name] = new Proxy(owner[name], { apply: replacement });
}

/**
 * Hears what a method has returned.
 * @param {any} owner
 * @param {string} name
 * @param {(result: any, self: any, args: any[]) => void} listener
 */
export function afterCall(owner, name, listener) {
  wrap(owner, name, observing(listener));
}

/**
 * Hears what a getter has returned.
 * @param {object} owner
 * @param {string} name
 * @param {(value: any, self: any) => void} listener
 */
export function afterGet(owner, name, listener) {
  const { get, configurable } = getOwnPropertyDescriptor(owner, name) ?? {};
  if (get && configurable)
    defineProperty(owner, name, {
      get: new Proxy(/** @type {any} */ (get), { apply: observing(listener) }),
    });
}

/**
 * Hears of each new object of a global class.
 * @param {string} name
 * @param {(made: any, args: any[]) => void} listener
 */
export function afterNew(name, listener) {
  const Class = Reflect.get(window, name);
  if (typeof Class !== "function") return;
  const proxy = new Proxy(Class, {
    construct(original, args, target) {
      const made = construct(original, args, target);
      safely(() => listener(made, args));
      return made;
    },
  });
  if (Reflect.set(window, name, proxy) && Class.prototype?.constructor === Class)
    Class.prototype.constructor = proxy;
}

/**
 * @param {(result: any, self: any, args: any[]) => void} listener
 * @returns {Replacement}
 */
function observing(listener) {
  return (original, self, args) => {
    const result = apply(original, self, args);
    safely(() => listener(result, self, args));
    return result;
  };
}

/** @param {() => void} listener */
function safely(listener) {
  try {
    listener();
  } catch {
    // What we cannot follow must still work for the page.
  }
}

/** @param {string} url */
export function parseUrl(url) {
  try {
    return new natives.URL(url, location.href);
  } catch {
    return undefined;
  }
}

/**
 * Runs `listener` just before the page's own continuation. The page gets a new promise, so that a
 * rejection that it does not handle is still reported.
 * @param {any} promise
 * @param {(value?: any) => void} listener It gets no value after a rejection.
 */
export function afterSettling(promise, listener) {
  // The page may have put a function of its own in place of the browser's.
  const follow = promise instanceof natives.Promise ? then : promise?.then;
  if (typeof follow !== "function") return (safely(listener), promise);
  return apply(follow, promise, [
    (/** @type {unknown} */ value) => (safely(() => listener(value)), value),
    (/** @type {unknown} */ error) => {
      safely(listener);
      throw error;
    },
  ]);
}

/**
 * Reads a property of one of the page's objects, and runs none of its getters.
 * @param {unknown} object
 * @param {string} name
 */
export function ownValue(object, name) {
  return object && typeof object === "object"
    ? getOwnPropertyDescriptor(object, name)?.value
    : undefined;
}

/**
 * Drops the oldest entry of a table that has grown past its limit.
 * @template K
 * @param {Map<K, unknown> | Set<K>} table
 * @param {number} limit
 */
export function bound(table, limit) {
  if (table.size > limit) table.delete(/** @type {K} */ (table.keys().next().value));
}
