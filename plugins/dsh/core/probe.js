// Finds out whether the binary can be put in front of a command.

import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { BINARY } from '../binary.js';

const PROBE = { timeoutMs: 3000, againAfterMs: 60_000 };

let lastProbe = { file: '', works: false, at: 0 };

/** Whether the binary answers. It is asked once for each file, since a damaged one would break every command. */
export function binaryWorks() {
  const stat = fs.statSync(BINARY, { throwIfNoEntry: false });
  const file = `${stat?.ino} ${stat?.ctimeMs}`;
  if (file !== lastProbe.file || (!lastProbe.works && performance.now() > lastProbe.at + PROBE.againAfterMs)) {
    const { stdout } = spawnSync(BINARY, ['--version'], { timeout: PROBE.timeoutMs, killSignal: 'SIGKILL', windowsHide: true });
    lastProbe = { file, works: String(stdout).startsWith('ostler '), at: performance.now() };
  }
  return lastProbe.works;
}

/**
 * @param {string} program
 * @param {{cwd: string, env?: NodeJS.ProcessEnv}} place
 */
export function canRun(program, { cwd, env }) {
  const isBare = path.basename(program) === program;
  // Windows has search rules of its own.
  if (isBare && process.platform === 'win32') return true;
  const folders = isBare ? (env?.PATH ?? process.env.PATH ?? '').split(path.delimiter) : [''];
  return folders.some((folder) => {
    try {
      fs.accessSync(path.resolve(cwd, folder, program), fs.constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}
