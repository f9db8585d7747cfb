/** What a program gives to a client. */

import type { CdpEvent, DownloadChange, EventsDropped } from "./generated/types.js";

export interface Options {
  /** Connects to this socket instead of looking for one. */
  socketPath?: string;
  /** Looks for hosts in this folder alone. */
  socketDir?: string;
  /** Chooses a browser, such as `chrome`. */
  browser?: string;
  /** Chooses a profile, such as `Work`. */
  profile?: string;
  /** Use one id for one task. The default is a new one. */
  sessionId?: string;
  /** How long a call, or a wait for a page, may take. The default is 10000. */
  timeoutMs?: number;
}

/** The options, with the defaults filled in. */
export type Settings = Options & { sessionId: string; timeoutMs: number };

/** A message about the session. A later host may send others. */
export type Notification =
  | { method: "onCDPEvent"; params: CdpEvent }
  | { method: "onDownloadChange"; params: DownloadChange }
  | { method: "onEventsDropped"; params: EventsDropped }
  | { method: "heartbeat" | "onReconnected"; params: Record<string, unknown> };

export type NotificationHandler = (notification: Notification) => unknown;
