// Runs ostler's commands, for what the daemon does not do itself, such as reading a log.

import { execFile } from 'node:child_process';
import { BINARY } from '../binary.js';
import { Failure } from './bridge.js';

const REPORT_MS = 15_000;
const MAX_REPORT_BYTES = 64 * 2 ** 20;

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
