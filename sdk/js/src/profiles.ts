/** Which profile a session belongs in. The rules are in the tabwire binary, so that is asked. */

import { execFile } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { TabwireError, fromReply, timedOut } from "./errors.js";
import { type HostRecord, dataFolder } from "./folders.js";
import { COMEBACK_WINDOW_MS, SESSION_OPENERS } from "./generated/calls.js";
import { type JsonObject, asList, asObject, asText, isObject, parseObject } from "./json.js";
import type { Settings } from "./options.js";

/** The binary waits for a host that is restarting. */
const BINARY_LIMIT_MS = COMEBACK_WINDOW_MS + 10_000;

/** Where a client is bound. A session's tabs exist in no other profile. */
export interface Choice {
  socketPath: string;
  instanceId?: string;
  sessionNote?: string;
}

/** Undefined if there is no binary to ask, or no host has named its profile. */
export async function askBinary(settings: Settings): Promise<Choice | undefined> {
  const { sessionId, browser, profile, socketDir } = settings;
  const values = Object.entries({ browser, profile, "socket-dir": socketDir });
  const given = values.flatMap(([name, value]) => (value ? `--${name}=${value}` : []));
  const flags = [`--session-id=${sessionId}`, ...given];
  const output =
    (await run(join(dataFolder(), "bin/tabwire"), flags)) ?? (await run("tabwire", flags));
  const { error, socketPath, instanceId, sessionNote } = parseObject(output ?? "");
  if (isObject(error)) throw fromReply({ message: error.message, data: error });
  if (typeof socketPath !== "string" || typeof instanceId !== "string") return undefined;
  return { socketPath, instanceId, sessionNote: asText(sessionNote) };
}

/** What can be decided from the records alone. Undefined if there is nothing to choose. */
export function chooseAmong(connected: HostRecord[], settings: Settings): Choice | undefined {
  const hosts = new Map(connected.map((record) => [record.instanceId.toLowerCase(), record]));
  const listed = `The connected profiles are: ${[...hosts.keys()].join(", ") || "none"}.`;
  const hint = "set profile to one of these ids, or run `tabwire setup` so that names can be used";
  if (!settings.browser && !settings.profile) {
    if (hosts.size <= 1) return connected[0];
    throw new TabwireError("several_profiles", `Choose a profile. ${listed}`, hint);
  }
  const chosen = settings.browser ? undefined : hosts.get(String(settings.profile).toLowerCase());
  if (chosen) return chosen;
  throw new TabwireError("no_such_profile", `No profile matches. ${listed}`, hint);
}

/** Notes the session's profile for other clients, if this call begins the session. */
export function noteBeginning({ sessionNote, instanceId }: Choice, method: string): void {
  if (!sessionNote || !SESSION_OPENERS.includes(method)) return;
  const note = JSON.stringify({ version: 1, instanceId });
  ignoringFailure(() => writeFileSync(sessionNote, note, { mode: 0o600 }));
}

/** Removes the note, if this call has ended the session. */
export function noteEnd({ sessionNote }: Choice, method: string, params: JsonObject): void {
  if (!sessionNote || method !== "finalizeTabs") return;
  if (asList(params.keep).some((tab) => asObject(tab).status === "handoff")) return;
  ignoringFailure(() => rmSync(sessionNote));
}

function ignoringFailure(change: () => void): void {
  try {
    change();
  } catch {
    // Without a note, the binary asks each host for its sessions.
  }
}

/** The program's output, or undefined if it cannot be started. */
function run(program: string, flags: string[]): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    if (flags.some((flag) => flag.includes("\0"))) {
      throw new TabwireError("invalid_params", "An option holds a null character.");
    }
    const options = { timeout: BINARY_LIMIT_MS, windowsHide: true };
    execFile(program, ["profiles", "--choose", ...flags], options, (error, output) => {
      if (error?.killed) reject(timedOut("`tabwire profiles --choose`", BINARY_LIMIT_MS));
      else resolve(typeof error?.code === "string" ? undefined : output);
    });
  });
}
