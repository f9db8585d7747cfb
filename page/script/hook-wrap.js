// Puts a wrapper around a function of the page's world, and takes it off again. A proxy keeps the
// original's name, length and `[native code]`. No fault in a wrapper reaches the page.

export const { apply } = Reflect;
export const { dispatchEvent: dispatch } = EventTarget.prototype;
export const now = performance.now.bind(performance);
const { construct } = Reflect;
const { addEventListener: listen, removeEventListener: unlisten } = EventTarget.prototype;
const { then } = Promise.prototype;
const { getOwnPropertyDescriptor, defineProperty, keys: ownKeys } = Object;
const { isPrototypeOf } = Object.prototype;
const { toString: sourceOf } = () => {};
const resolved = (async () => {})();

/** Each window that the page opens adds one. Past this, a wrapper stays and does nothing. */
const MAX_PATCHES = 300;

/** @typedef {"value" | "get" | "set"} Part */

/** @type {{owner: object, name: PropertyKey, part: Part, original: unknown, ours: unknown}[]} */
const patches = [];
let areWrappersOn = true;

/** @typedef {(original: Function, self: any, args: any[]) => unknown} Replacement */

export function isWrapping() {
  return areWrappersOn;
}

/**
 * Puts the page's own functions back, or ours again. A wrapper that the page has saved, or has put
 * its own around, cannot be taken from it, and only passes calls on.
 * @param {boolean} isOn
 */
export function setWrapping(isOn) {
  if (areWrappersOn === isOn) return;
  areWrappersOn = isOn;
  for (let count = 0; count < patches.length; count++) {
    // One function may have several.
    const { owner, name, part, original, ours } =
      patches[isOn ? count : patches.length - 1 - count];
    safely(() => swap(owner, name, part, isOn ? original : ours, isOn ? ours : original));
  }
}

/** @type {(owner: object, name: PropertyKey, part: Part, from: unknown, to: unknown) => void} */
const swap = (owner, name, part, from, to) => {
  if (getOwnPropertyDescriptor(owner, name)?.[part] === from)
    defineProperty(owner, name, /** @type {object} */ ({ __proto__: null, [part]: to }));
};

/**
 * Puts what `make` gives, if anything, in the place of one of an object's own functions.
 * @param {any} owner
 * @param {PropertyKey} name
 * @param {(original: any) => unknown} make
 * @param {Part} [part]
 */
export function replace(owner, name, make, part = "value") {
  safely(() => {
    const original = owner && getOwnPropertyDescriptor(owner, name)?.[part];
    const ours = typeof original === "function" && make(original);
    if (!ours) return;
    swap(owner, name, part, original, ours);
    if (patches.length < MAX_PATCHES)
      patches[patches.length] = { owner, name, part, original, ours };
  });
}

/**
 * Whether a function is the browser's, and not one of the page's with that name.
 * @param {unknown} value
 */
export function isNativeFunction(value) {
  return typeof value === "function" && /\[native code]/.test(apply(sourceOf, value, []));
}

/**
 * The prototype of one of the browser's classes, unless the page has taken the name for its own.
 * @param {string} name
 * @returns {any}
 */
export function prototypeOf(name) {
  /** @param {any} found */
  const isWanted = (found) =>
    found && getOwnPropertyDescriptor(found, Symbol.toStringTag)?.value === name;
  return safely(() => {
    const named = Reflect.get(window, name)?.prototype;
    if (isWanted(named)) return named;
    for (let found of [document, document.createElement("div")]) {
      while (found && !isWanted(found)) found = Object.getPrototypeOf(found);
      if (found) return found;
    }
    return undefined;
  });
}

/**
 * `instanceof`, for a prototype that may be missing.
 * @param {unknown} value
 * @param {object | undefined} prototype
 * @returns {boolean}
 */
export function isOf(value, prototype) {
  return Boolean(prototype) && apply(isPrototypeOf, prototype, [value]);
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {Replacement} replacement
 */
export function wrap(owner, name, replacement) {
  replace(owner, name, (original) => standIn(original, replacement));
}

/**
 * If the replacement fails, the page gets what the original gives, which runs only once.
 * @param {Function} target
 * @param {Replacement} replacement
 */
function standIn(target, replacement) {
  /** @type {Replacement} */
  const trap = (original, self, args) => {
    if (!areWrappersOn) return apply(original, self, args);
    let stage = "before";
    /** @type {unknown} */
    let result;
    /** @this {unknown} */
    function once(/** @type {unknown[]} */ ...given) {
      stage = "inside";
      result = apply(original, this, given);
      stage = "after";
      return result;
    }
    try {
      return replacement(once, self, args);
    } catch (error) {
      if (stage === "inside") throw error;
      return stage === "after" ? result : apply(original, self, args);
    }
  };
  // A handler would take a page's `Object.prototype.get` for a trap.
  return new Proxy(target, /** @type {object} */ ({ __proto__: null, apply: trap }));
}

/**
 * Passes what a method has returned to a listener.
 * @param {any} owner
 * @param {string} name
 * @param {(result: any, self: any, args: any[]) => void} listener
 */
export function afterCall(owner, name, listener) {
  wrap(owner, name, observing(listener));
}

/**
 * The same for a getter.
 * @param {object} owner
 * @param {string} name
 * @param {(value: any, self: any) => void} listener
 */
export function afterGet(owner, name, listener) {
  replace(owner, name, (get) => standIn(get, observing(listener)), "get");
}

/**
 * @param {object} owner
 * @param {string} name
 * @param {(result: any, self: any, args: any[]) => void} listener
 */
export function afterSet(owner, name, listener) {
  replace(owner, name, (set) => standIn(set, observing(listener)), "set");
}

/**
 * Passes each new object of a global class to a listener.
 * @param {string} name
 * @param {(made: any, args: any[]) => void} listener
 */
export function afterNew(name, listener) {
  const prototype = prototypeOf(name);
  /** @type {(original: Function, args: any[], target: Function) => object} */
  const trap = (original, args, target) => {
    const made = construct(original, args, target);
    if (areWrappersOn) safely(() => listener(made, args));
    return made;
  };
  replace(prototype && window, name, (Class) => {
    const proxy = new Proxy(Class, /** @type {object} */ ({ __proto__: null, construct: trap }));
    replace(prototype, "constructor", (own) => own === Class && proxy);
    return proxy;
  });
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

/**
 * @template T
 * @param {() => T} work
 */
export function safely(work) {
  try {
    return work();
  } catch {
    // What we cannot follow must still work for the page.
    return undefined;
  }
}

/**
 * Adds a listener whose faults do not reach the page, and returns what removes it.
 * @param {EventTarget} target
 * @param {string} type
 * @param {(event: any) => unknown} listener
 * @param {boolean} [capture]
 */
export function listenSafely(target, type, listener, capture = false) {
  const quiet = (/** @type {Event} */ event) => void safely(() => listener(event));
  apply(listen, target, [type, quiet, capture]);
  return () => apply(unlisten, target, [type, quiet, capture]);
}

/** @param {() => void} work It runs as a microtask. */
export function enqueue(work) {
  apply(then, resolved, [() => safely(work)]);
}

/** @param {string} url */
export function parseUrl(url) {
  return safely(() => new URL(url, location.href));
}

/**
 * Runs `listener` just before the page's own continuation. The page gets a new promise, so that a
 * rejection that it does not handle is still reported.
 * @param {any} promise
 * @param {(value?: any) => void} listener It gets no value after a rejection.
 */
export function afterSettling(promise, listener) {
  // A page's own `fetch` may return anything. Calling `then` on an unknown object could start work.
  const isNative = promise instanceof Promise;
  const isPromise = isNative || isOf(promise, window.Promise?.prototype);
  if (!isPromise) return (safely(listener), promise);
  const follow = isNative ? then : promise.then;
  const next = apply(follow, promise, [
    (/** @type {unknown} */ value) => (safely(() => listener(value)), value),
    (/** @type {unknown} */ error) => {
      safely(listener);
      throw error;
    },
  ]);
  if (ownKeys(promise).length <= ownKeys(next).length) return next;
  // The promise has extra properties, such as an `abort`, so the page must get the original.
  apply(follow, next, [undefined, () => {}]);
  return promise;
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
