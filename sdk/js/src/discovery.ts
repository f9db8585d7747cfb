/** Finds a host, and finds the same profile's next host when that one has gone. */

import type { Socket } from "node:net";
import { dirname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

import { openSocket } from "./connection.js";
import { noBrowser } from "./errors.js";
import {
  type HostRecord,
  activeSockets,
  folderFlaw,
  hostRecords,
  socketFolders,
} from "./folders.js";
import { COMEBACK_WINDOW_MS } from "./generated/calls.js";
import type { Settings } from "./options.js";
import { type Choice, askBinary, chooseAmong } from "./profiles.js";

const RETRY_MS = 25;

export class Finder {
  choice?: Choice;

  constructor(private readonly settings: Settings) {}

  /** Fails at once, unless the browser runs and is about to start a new host. */
  async connect(closed: AbortSignal): Promise<Socket> {
    const choice = this.choice ?? (await this.choose());
    const deadline = performance.now() + Math.min(COMEBACK_WINDOW_MS, this.settings.timeoutMs);
    for (;;) {
      closed.throwIfAborted();
      const seen = this.records();
      learnInstance(choice, seen);
      const ours = seen.filter((record) => record.instanceId === choice.instanceId);
      for (const socketPath of new Set([choice, ...ours].map((host) => host.socketPath))) {
        const socket = await openSocket(socketPath);
        if (!socket) continue;
        this.choice = { ...choice, socketPath };
        return socket;
      }
      // A new host names its profile and then removes the old record, so a look that falls
      // between the two finds neither.
      const isComing =
        ours.some((host) => host.isExpectedBack) || !isDeepStrictEqual(this.records(), seen);
      if (!isComing || performance.now() >= deadline) {
        throw noBrowser(
          choice.instanceId
            ? `the profile ${choice.instanceId} has no tabwire host`
            : `nothing listens at ${choice.socketPath}`,
        );
      }
      await sleep(RETRY_MS);
    }
  }

  /** Learns the profile of a host that had not yet met its extension when it was found. */
  confirmInstance(): void {
    if (this.choice && !this.choice.instanceId) learnInstance(this.choice, this.records());
  }

  private async choose(): Promise<Choice> {
    if (this.settings.socketPath) return { socketPath: resolve(this.settings.socketPath) };
    const folders = this.folders();
    const choice =
      (await askBinary(this.settings)) ?? chooseAmong(await connectedHosts(folders), this.settings);
    if (choice) return choice;
    for (const socketPath of activeSockets(folders)) {
      if (await isLive(socketPath)) return { socketPath };
    }
    throw noBrowser(folders[0] ? `no tabwire host is in ${folders[0]}` : "no host has run yet");
  }

  private folders(): string[] {
    if (!this.settings.socketPath) return socketFolders(this.settings.socketDir);
    // A named socket is used wherever it is. Its successor is sought only in a trusted folder.
    return [dirname(resolve(this.settings.socketPath))].filter((parent) => !folderFlaw(parent));
  }

  private records(): HostRecord[] {
    return hostRecords(this.folders());
  }
}

function learnInstance(choice: Choice, records: HostRecord[]): void {
  choice.instanceId ??= records.find((host) => host.socketPath === choice.socketPath)?.instanceId;
}

async function connectedHosts(folders: string[]): Promise<HostRecord[]> {
  const connected = [];
  for (const record of hostRecords(folders)) {
    if (record.isExpectedBack || (await isLive(record.socketPath))) connected.push(record);
  }
  return connected;
}

async function isLive(socketPath: string): Promise<boolean> {
  return (await openSocket(socketPath))?.destroy() !== undefined;
}
