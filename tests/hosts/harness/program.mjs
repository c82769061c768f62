import { spawn } from 'node:child_process';
import fs from 'node:fs';
import { waitFor } from './wait.mjs';

const EXIT_TIMEOUT_MS = 120_000;

/** @typedef {{code: number | null, signal: string | null, stdout: string, stderr: string}} Exit */

/** A process that a test started. Its output goes to files, since a leak would hold a pipe open. */
export class Program {
  #child;
  #logStem;
  /** @type {Error | undefined} */
  #spawnError;

  /**
   * @param {string[]} argv
   * @param {{cwd: string, env: NodeJS.ProcessEnv, logStem: string}} options
   */
  constructor(argv, { cwd, env, logStem }) {
    this.command = argv.join(' ');
    this.#logStem = logStem;
    const logs = ['out', 'err'].map((stream) => fs.openSync(`${logStem}.${stream}`, 'a'));
    this.#child = spawn(argv[0], argv.slice(1), { cwd, env, stdio: ['ignore', ...logs] });
    this.#child.on('error', (error) => (this.#spawnError = error));
    for (const log of logs) fs.closeSync(log);
  }

  get pid() {
    return this.#child.pid;
  }

  get running() {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  get stdout() {
    return fs.readFileSync(`${this.#logStem}.out`, 'utf8');
  }

  get stderr() {
    return fs.readFileSync(`${this.#logStem}.err`, 'utf8');
  }

  /** @param {NodeJS.Signals} signal */
  kill(signal) {
    this.#child.kill(signal);
  }

  /** @returns {Promise<Exit>} */
  async exited() {
    await waitFor(`${this.command} to exit`, () => !this.running, { timeoutMs: EXIT_TIMEOUT_MS });
    if (this.#spawnError) throw this.#spawnError;
    const { exitCode: code, signalCode: signal } = this.#child;
    return { code, signal, stdout: this.stdout, stderr: this.stderr };
  }
}
