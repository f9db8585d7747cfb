// Follows the work that has an end: timers, requests and database transactions.

import { begin, observation } from "./hook-causes.js";
import { expectOnOpenChannels, openChannel, receive } from "./hook-channels.js";
import { noteResponse } from "./hook-streams.js";
import {
  afterCall,
  afterSettling,
  apply,
  bound,
  isOf,
  listenSafely,
  ownValue,
  parseUrl,
  prototypeOf,
  safely,
  wrap,
} from "./hook-wrap.js";

/** @typedef {{method: string, url: string}} Destination */

const MAX_ENDPOINTS = 100;

const [requestPrototype, responsePrototype] = [prototypeOf("Request"), prototypeOf("Response")];

/**
 * The endpoints that have been called, as a poll calls one again.
 * @type {Set<string>}
 */
const endpoints = new Set();

export function followTasks() {
  followTimers("setTimeout", ["clearTimeout", "clearInterval"], "a timer");
  followTimers("setInterval", ["clearTimeout", "clearInterval"], "an interval");
  followTimers("requestAnimationFrame", ["cancelAnimationFrame"], "an animation");
  followFetch();
  followXhr();
  followDatabase();
}

/**
 * @param {string} setter
 * @param {string[]} clearers
 * @param {string} label
 */
function followTimers(setter, clearers, label) {
  /** @type {Map<unknown, () => void>} */
  const ends = new Map();
  wrap(window, setter, (original, self, given) => {
    const [callback, ...rest] = given;
    if (typeof callback !== "function") return apply(original, self, given);
    const delayMs = Math.max(Number(rest[0]) || 0, 0);
    const work = begin(label, [callback, `${setter} ${delayMs}`], { delayMs });
    /** @this {unknown} */
    function run(/** @type {unknown[]} */ ...args) {
      safely(arrive);
      return apply(callback, this, args);
    }
    function arrive() {
      if (setter !== "setInterval") {
        work.end();
        ends.delete(id);
      }
      work.enter();
    }
    const id = apply(original, self, [run, ...rest]);
    if (work.isTracked) ends.set(id, work.end);
    return id;
  });
  for (const clearer of clearers) {
    afterCall(window, clearer, (_result, _self, [id]) => {
      ends.get(id)?.();
      ends.delete(id);
    });
  }
}

/**
 * @param {unknown} resource
 * @param {unknown} method
 * @returns {Destination}
 */
function destinationOf(resource, method) {
  const request = isOf(resource, requestPrototype) ? /** @type {Request} */ (resource) : undefined;
  const isUrl = typeof resource === "string" || resource instanceof URL;
  return {
    method: typeof method === "string" ? method.toUpperCase() : (request?.method ?? "GET"),
    url: request?.url ?? (isUrl ? `${resource}` : ""),
  };
}

/**
 * @param {Destination} destination
 * @param {unknown} body Calls to one endpoint differ in it.
 * @param {boolean} [isBrief]
 */
function beginRequest({ method, url }, body, isBrief) {
  const endpoint = `${method} ${url.split("?")[0].slice(0, 500)}`;
  const isNovel = !endpoints.delete(endpoint);
  bound(endpoints.add(endpoint), MAX_ENDPOINTS);
  const mark = `${url} ${typeof body === "string" ? body.slice(0, 500) : ""}`;
  const work = begin("a request", [mark], { isBrief, isNovel });
  const isWrite = !/^(GET|HEAD|OPTIONS)$/.test(method);
  /** @param {number} [status] */
  const expect = (status) => {
    if (isWrite && !isBrief && work.actionId === observation.id) expectOnOpenChannels(url, status);
  };
  // The answer on a stream may overtake the response.
  expect();
  return { ...work, isWrite, expect };
}

function followFetch() {
  const { clone, arrayBuffer } = responsePrototype ?? {};
  /**
   * Chrome takes in any body that a page leaves unread, but for one marked `no-store`. A refusal's
   * reason would then never reach the debugger.
   * @param {Response} response
   */
  const receiveRefusal = async (response) => {
    try {
      if (response.status >= 400 && /no-store/i.test(response.headers.get("cache-control") ?? ""))
        await apply(arrayBuffer, apply(clone, response, []), []);
    } catch {
      // The page's own reading tells it of a broken body.
    }
  };
  wrap(window, "fetch", (original, self, args) => {
    const [promise, [resource, options]] = [apply(original, self, args), args];
    const destination = destinationOf(resource, ownValue(options, "method"));
    const isForeign = parseUrl(destination.url)?.origin !== location.origin;
    // This is how telemetry is sent, which is no reason to hold a result back.
    const isBeacon =
      ownValue(options, "mode") === "no-cors" || (isForeign && ownValue(options, "keepalive"));
    const work = beginRequest(destination, ownValue(options, "body"), Boolean(isBeacon));
    return afterSettling(promise, (response) => {
      work.end();
      work.enter();
      if (!isOf(response, responsePrototype)) return;
      work.expect(response.status);
      noteResponse(response, work);
      void receiveRefusal(response);
    });
  });
  for (const reader of ["json", "text", "blob", "bytes", "arrayBuffer", "formData"]) {
    wrap(responsePrototype, reader, (original, self, args) => {
      const [promise, work] = [apply(original, self, args), begin("a response", [])];
      return afterSettling(promise, () => (work.end(), work.enter()));
    });
  }
}

function followXhr() {
  /** @type {WeakMap<XMLHttpRequest, Destination>} */
  const destinations = new WeakMap();
  /** @type {WeakMap<XMLHttpRequest, () => void>} */
  const ends = new WeakMap();
  const prototype = prototypeOf("XMLHttpRequest");
  afterCall(prototype, "open", (_, request, [method, url]) => {
    // This drops a request that is under way, with no event.
    ends.get(request)?.();
    destinations.set(request, destinationOf(url, method));
  });
  afterCall(prototype, "send", (_, request, [body]) => {
    if (request.readyState === request.DONE) return;
    const destination = destinations.get(request) ?? destinationOf("", "GET");
    const work = beginRequest(destination, body);
    /** @type {(() => void)[]} */
    const removers = [];
    /** @type {(type: string, listener: (event: any) => void) => void} */
    const on = (type, listener) => void removers.push(listenSafely(request, type, listener, true));
    const end = () => (work.end(), removers.splice(0).forEach((remove) => remove()));
    ends.set(request, end);
    for (const type of ["readystatechange", "load", "error"]) on(type, work.enter);
    on("load", () => work.expect(request.status));
    on("loadend", () => (end(), work.enter()));

    // A text that keeps growing is a stream, on which a later action's answer may come.
    /** @type {ReturnType<typeof openChannel> | undefined} */
    let channel;
    let length = 0;
    on("progress", ({ lengthComputable }) => {
      const isText = request.responseType === "" || request.responseType === "text";
      if (lengthComputable || !isText || work.actionId === observation.id) return;
      channel ??= openChannel("a stream", destination.url, () => removers.length > 0);
      receive(channel, request.responseText.slice(length));
      length = request.responseText.length;
    });
  });
}

function followDatabase() {
  for (const [owner, method, end] of /** @type {const} */ ([
    ["IDBFactory", "open", "success"],
    ["IDBDatabase", "transaction", "complete"],
  ])) {
    afterCall(prototypeOf(owner), method, (request) => {
      const work = begin("its database", [method]);
      for (const type of [end, "error", "abort", "blocked"])
        listenSafely(request, type, () => (work.end(), work.enter()));
    });
  }
}
