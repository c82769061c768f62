// A running command of `run_command`. The host's shell service holds its process; ostler captures
// its output and decides when it moves to the background.

import { isUnavailable } from '../core/bridge.js';
import { newLeaseId } from '../core/spawns.js';
import { messageOf } from '../core/text.js';
import { remark, say } from '../core/words.js';
import { pause, PlainCommand } from './plain.js';

/** What ostler exits with when it has started nothing. */
const OWN_FAILURE = 125;
/** A keeper that was killed promotes nothing. */
const OVERDUE_MS = 5000;
const LAST_OUTPUT_MS = 500;

/**
 * @typedef {import('@deepseek-ai/dsh-shell').ShellProcess} ShellProcess
 * @typedef {import('../types.js').Reading} Reading
 * @typedef {Reading & {next_offset: number, is_running?: boolean}} Result
 * @typedef {CapturedCommand | PlainCommand} Command
 */

/**
 * @param {import('../plugin.js').Plugin} plugin
 * @param {() => Promise<ShellProcess>} startInShell
 * @param {{waitMs: number, label: string | undefined}} terms
 * @returns {Promise<Command>}
 */
export async function startCommand({ bridge, calls, spawns }, startInShell, { waitMs, label }) {
  const leaseId = newLeaseId();
  // `start` runs nothing without a daemon, and this may be the agent's only shell.
  const hasDaemon = await bridge.unlessDown(bridge.request('ping'));
  const capture = hasDaemon ? ['--attached', `--wait=${Math.ceil(waitMs)}ms`] : [];
  const options = [...capture, ...(label ? [`--label=${label}`] : [])];
  const choice = { verb: hasDaemon ? 'start' : 'exec', options, leaseId };
  const child = await spawns.choose(choice, startInShell);
  const isCaptured = hasDaemon && calls.current?.leaseIds.includes(leaseId);
  return isCaptured ? new CapturedCommand(bridge, child, waitMs, leaseId) : new PlainCommand(child, waitMs);
}

class CapturedCommand {
  #bridge;
  #waitMs;
  /** @type {number | undefined} where the next reading begins, once there has been one */
  #offset;
  /** @type {Result | undefined} */
  #atPromotion;

  /**
   * @param {import('../core/bridge.js').Bridge} bridge
   * @param {ShellProcess} child
   * @param {number} waitMs
   * @param {string} leaseId
   */
  constructor(bridge, child, waitMs, leaseId) {
    this.#bridge = bridge;
    this.child = child;
    this.leaseId = leaseId;
    this.#waitMs = waitMs;
  }

  /**
   * Returns when the command is due to move to the background, or has ended.
   * @param {AbortSignal} signal
   */
  async promotion(signal) {
    const window = pause(this.#waitMs, signal);
    await Promise.race([this.#keepersWord(window, signal), window.then(() => pause(OVERDUE_MS, signal))]);
  }

  /**
   * @param {Promise<void>} window
   * @param {AbortSignal} signal
   */
  async #keepersWord(window, signal) {
    try {
      const result = await this.#bridge.insist('plugin.result', { id: this.leaseId, until: 'promotion' }, { timeoutMs: 0 });
      if (signal.aborted) return;
      this.#atPromotion = result;
    } catch {
      // The daemon is away, and the command runs on.
      return window;
    }
    // Only the host can tell a sandbox's denial, and it does so once its process has exited.
    if (!this.#atPromotion?.is_running) await this.child.done;
  }

  /** @returns {Promise<Reading>} the output since the last reading */
  async read() {
    try {
      const result = await this.#next();
      this.#offset = result.next_offset;
      return result;
    } catch (error) {
      const { status, exitCode } = this.child;
      const wasNotRun = status !== 'running' && (exitCode === null || exitCode === OWN_FAILURE);
      if (wasNotRun && Object(error).code === 'not_found') {
        throw new Error(say('DID_NOT_START', { why: this.child.readOutput().delta.replace('[stderr]\n', '') }));
      }
      return { output: '', lines: [remark(say('UNREADABLE', { why: messageOf(error), lease: this.leaseId }))] };
    }
  }

  /** @returns {Promise<import('../types.js').Ending>} */
  ending() {
    return this.#bridge.insist('plugin.ending', { id: this.leaseId }).catch(() => ({ details: [] }));
  }

  /**
   * Passes on the output as it is written.
   * @param {import('../core/host.js').LiveOutput} output
   * @returns {() => Promise<void>} to call once the job has ended
   */
  showLive(output) {
    let [from, isWanted] = [0, true];
    /** @param {{id: string, text: string, next_offset: number}} event */
    const append = ({ id, text, next_offset }) => {
      if (id !== this.leaseId) return;
      from = next_offset;
      output.append(text);
    };
    const follow = async () => {
      while (isWanted) {
        try {
          return await this.#bridge.request('plugin.follow', { id: this.leaseId, from }, { timeoutMs: 0 });
        } catch (error) {
          if (!isUnavailable(error)) return;
          await new Promise((resolve) => this.#bridge.once('ready', resolve));
        }
      }
    };
    this.#bridge.on('output', append);
    const followed = follow();
    return async () => {
      isWanted = false;
      // A pinned command would keep it going.
      await Promise.race([followed, pause(LAST_OUTPUT_MS)]);
      this.#bridge.off('output', append);
    };
  }

  /** @returns {Result | Promise<Result>} */
  #next() {
    const [id, early] = [this.leaseId, this.#atPromotion];
    this.#atPromotion = undefined;
    if (this.#offset !== undefined) return this.#bridge.insist('plugin.read', { id, from: this.#offset });
    const isCurrent = early?.is_running === (this.child.status === 'running');
    return early && isCurrent ? early : this.#bridge.insist('plugin.result', { id, until: 'now' });
  }
}
