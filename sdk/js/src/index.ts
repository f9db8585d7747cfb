/// <reference lib="esnext.disposable" preserve="true" />

/**
 * Work in the Chrome that the user is signed in to, through a running tabwire host.
 *
 * This package finds the host and makes typed calls. It must not know how pages are read.
 */

export { Browser, connect } from "./browser.js";
export type { GotoOptions, LoadState, Locator, Page, Tab, WaitOptions } from "./browser.js";
export { Client } from "./client.js";
export { TabwireError } from "./errors.js";
export type * from "./generated/types.js";
export type { Notification, NotificationHandler, Options } from "./options.js";
export type { RoutineInputs, RoutineOutcome } from "./routines.js";

// The names that programs for Open Browser Use import.
export { connect as connectOpenBrowserUse } from "./browser.js";
export { Client as OpenBrowserUseClient } from "./client.js";
