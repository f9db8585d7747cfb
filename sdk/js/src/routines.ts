/** Runs a routine. The engine is in the tabwire binary, so that is started. */

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";

import { TabwireError } from "./errors.js";
import { dataFolder } from "./folders.js";
import type { Write } from "./generated/types.js";
import { parseObject } from "./json.js";
import type { Settings } from "./options.js";

export type RoutineInputs = Record<string, string | number | boolean>;

export interface RoutineOutcome {
  /** What it read, and the paths of what it saved. */
  outputs: Record<string, unknown>;
  /** For a dry run, the first writes, which were not sent. */
  wouldSend?: Write[];
  warnings: string[];
}

export function runRoutine(
  settings: Settings,
  name: string,
  inputs: RoutineInputs,
  isDry: boolean,
): Promise<RoutineOutcome> {
  const { sessionId, socketPath: socket, socketDir, browser, profile } = settings;
  const route = { "session-id": sessionId, socket, "socket-dir": socketDir, browser, profile };
  const words = [
    ...["routine", "run", "--json", ...(isDry ? ["--dry-run"] : [])],
    ...Object.entries(route).flatMap(([flag, value]) => (value ? `--${flag}=${value}` : [])),
    ...Object.entries(inputs).map(([key, value]) => `--set=${key}=${value}`),
    ...["--", name],
  ];
  const installed = join(dataFolder(), "bin/tabwire");
  const program = [installed, `${installed}.exe`].find(existsSync) ?? "tabwire";
  return new Promise((resolve, reject) => {
    if (words.some((word) => word.includes("\0"))) {
      throw new TabwireError("invalid_params", "An input holds a null character.");
    }
    const options = { maxBuffer: Infinity, windowsHide: true };
    execFile(program, words, options, (error, output, complaint) => {
      const outcome = parseObject(output);
      if (!error) return resolve(outcome as unknown as RoutineOutcome);
      if (typeof error.code === "string") {
        const message = "A routine needs the tabwire binary.";
        return reject(new TabwireError("unsupported", message, "run `tabwire setup`"));
      }
      const kind = error.code !== 1 || outcome.mayHaveSent ? "outcome_unknown" : "other";
      const message = complaint.trim().split("\n").at(-1) || "The routine was cut off.";
      reject(new TabwireError(kind, message));
    });
  });
}
