// Runs ostler's commands, for what the daemon does not do itself, such as reading a log.

import { execFile, spawn, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { BINARY } from '../binary.js';
import { Failure } from './bridge.js';

const REPORT_MS = 15_000;
const MAX_REPORT_BYTES = 64 * 2 ** 20;
const LAST_OUTPUT_MS = 500;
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
 * Gives a command's JSON document, whatever its exit status. Rejects with a `Failure`.
 * @param {string} verb
 * @param {string[]} args
 * @param {AbortSignal} [signal] ends the command, in place of the usual time limit
 * @returns {Promise<any>}
 */
export function report(verb, args, signal) {
  const options = { signal, timeout: signal ? 0 : REPORT_MS, maxBuffer: MAX_REPORT_BYTES, windowsHide: true };
  return new Promise((resolve, reject) => {
    execFile(BINARY, [verb, '--json', ...args], options, (error, stdout, stderr) => {
      try {
        const answer = JSON.parse(stdout);
        if (answer.error) reject(new Failure(answer.error.code, answer.error.message));
        else resolve(answer);
      } catch {
        reject(new Failure('system', stderr.trim() || String(error?.message)));
      }
    });
  });
}

/**
 * A command's result as it stands, even if it still runs.
 * @param {string} leaseId
 * @param {string[]} options
 * @returns {Promise<import('../types.js').Result>}
 */
export function currentResult(leaseId, ...options) {
  return report('wait', [leaseId, '--timeout=0s', ...options]);
}

/**
 * Passes on a command's output as it is written.
 * @param {string} leaseId
 * @param {(text: string) => void} listener
 * @returns {() => Promise<void>} to call once the command has ended
 */
export function followLog(leaseId, listener) {
  const child = spawn(BINARY, ['logs', '--follow', leaseId], { stdio: ['ignore', 'pipe', 'ignore'], windowsHide: true });
  const closed = new Promise((resolve) => child.on('close', resolve).on('error', resolve));
  child.stdout?.setEncoding('utf8').on('data', listener);
  return async () => {
    // Leftovers would keep it going.
    await Promise.race([closed, sleep(LAST_OUTPUT_MS)]);
    child.stdout?.destroy();
    if (child.pid !== undefined) child.kill('SIGKILL');
  };
}
