/** The folders in which hosts may be sought, and the records in them. Nothing here writes. */

import { lstatSync, readFileSync, readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

import { noBrowser, systemCode } from "./errors.js";
import { COMEBACK_WINDOW_MS } from "./generated/calls.js";
import { type JsonObject, asText, parseObject } from "./json.js";

const SHARED_FOLDER = "/tmp/open-browser-use";
const MAX_RECORD_BYTES = 64 * 1024;
const MISSING = "does not exist";

/** What a host says about itself. The record outlives it for a moment. */
export interface HostRecord {
  socketPath: string;
  instanceId: string;
  isExpectedBack: boolean;
}

/** On Windows, access lists take the place of owners and modes. */
export const hasOwners = process.platform !== "win32";

export function dataFolder(): string {
  const { TABWIRE_HOME, LOCALAPPDATA, XDG_DATA_HOME = "" } = process.env;
  if (TABWIRE_HOME) return resolve(TABWIRE_HOME);
  if (!hasOwners) return join(LOCALAPPDATA || join(homedir(), "AppData/Local"), "tabwire");
  if (process.platform === "darwin") return join(homedir(), "Library/Application Support/tabwire");
  return join(
    isAbsolute(XDG_DATA_HOME) ? XDG_DATA_HOME : join(homedir(), ".local/share"),
    "tabwire",
  );
}

export function socketFolders(option: string | undefined): string[] {
  const chosen = option || process.env.TABWIRE_SOCKET_DIR;
  if (chosen) {
    // This drops a trailing slash, through which a symlink would pass for a folder.
    const folder = resolve(chosen);
    const flaw = folderFlaw(folder);
    if (!flaw || flaw === MISSING) return [folder];
    throw noBrowser(`the socket folder ${folder} ${flaw}, so it is not used`);
  }
  // A Snap or a Flatpak has a /tmp of its own.
  const homes = [
    dataFolder(),
    ...entries(join(homedir(), "snap")).map((snap) => join(snap, "common/tabwire")),
    ...entries(join(homedir(), ".var/app")).map((app) => join(app, "data/tabwire")),
  ];
  const own = homes.map((home) => join(home, "run")).filter((folder) => !folderFlaw(folder));
  return hasOwners && !folderFlaw(SHARED_FOLDER, 0o077) ? [SHARED_FOLDER, ...own] : own;
}

/** Why someone else could have put a socket there. */
export function folderFlaw(folder: string, forbidden = 0o022): string | undefined {
  try {
    const found = lstatSync(folder);
    if (found.isSymbolicLink()) return "is a symlink";
    if (!found.isDirectory()) return "is not a folder";
    if (!hasOwners) return undefined;
    if (found.uid !== process.geteuid?.()) return "belongs to another user";
    return found.mode & forbidden ? "can be written by other users" : undefined;
  } catch (error) {
    return systemCode(error) === "ENOENT" ? MISSING : `cannot be read (${systemCode(error)})`;
  }
}

/** The records that name a profile. */
export function hostRecords(folders: string[]): HostRecord[] {
  const files = folders.flatMap(entries).filter((file) => file.endsWith(".host"));
  return files.flatMap((file) => {
    const [{ socketPath, instanceId, browserPid }, ageMs] = read(file);
    if (typeof socketPath !== "string" || typeof instanceId !== "string") return [];
    const isExpectedBack = ageMs < COMEBACK_WINDOW_MS && isRunning(browserPid);
    return [{ socketPath, instanceId, isExpectedBack }];
  });
}

export function activeSockets(folders: string[]): string[] {
  return folders.flatMap((folder) => asText(read(join(folder, "active.json"))[0].socketPath) ?? []);
}

function entries(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

function read(file: string): [record: JsonObject, ageMs: number] {
  try {
    const found = statSync(file);
    const text = found.isFile() && found.size <= MAX_RECORD_BYTES ? readFileSync(file, "utf8") : "";
    return [parseObject(text), Date.now() - found.mtimeMs];
  } catch {
    return [{}, 0];
  }
}

function isRunning(pid: unknown): boolean {
  if (typeof pid !== "number" || pid <= 0) return false;
  try {
    process.kill(pid, 0);
    // Until its parent collects it, a process that has ended still answers a signal.
    const stat = process.platform === "linux" ? readFileSync(`/proc/${pid}/stat`, "utf8") : "";
    return !/\) Z [^)]*$/.test(stat);
  } catch {
    return false;
  }
}
