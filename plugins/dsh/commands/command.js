// A running command of `run_command`. The host's shell service holds its process; ostler captures
// its output and decides when it moves to the background.

import { setTimeout as sleep } from 'node:timers/promises';
import { currentResult, followLog, report } from '../core/cli.js';
import { newLeaseId } from '../core/spawns.js';
import { messageOf } from '../core/text.js';

const TAIL = { lines: 20, characters: 3000 };
/** What ostler exits with when it has started nothing. */
const OWN_FAILURE = 125;
/** A keeper that was killed promotes nothing. */
const OVERDUE_MS = 5000;

/**
 * @typedef {import('@deepseek-ai/dsh-shell').ShellProcess} ShellProcess
 * @typedef {import('../types.js').Result} Result
 * @typedef {{output: string, notes: string[], ports?: number[], label?: string}} Reading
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
  return isCaptured ? new CapturedCommand(child, waitMs, leaseId) : new PlainCommand(child, waitMs);
}

/** What is left without ostler: a timer, and the output as the host has kept it. */
class PlainCommand {
  /** @type {string | undefined} */
  leaseId;
  #waitMs;
  #unread = '';

  /**
   * @param {ShellProcess} child
   * @param {number} waitMs
   */
  constructor(child, waitMs) {
    this.child = child;
    this.#waitMs = waitMs;
  }

  /**
   * Returns when the command is due to move to the background, or has ended.
   * @param {AbortSignal} signal
   */
  async promotion(signal) {
    await pause(this.#waitMs, signal);
  }

  /** @returns {Promise<Reading>} the output since the last reading */
  async read() {
    const output = this.#peek();
    this.#unread = '';
    return { output, notes: [] };
  }

  /** @returns {Promise<{summary?: Result, tail: string}>} */
  async conclusion() {
    return { tail: this.#peek().slice(-TAIL.characters) };
  }

  /** The host's output can be read only once, and that is for the model. */
  showLive() {
    return async () => {};
  }

  #peek() {
    const { delta, lossy, stdoutSpillPath, stderrSpillPath } = this.child.readOutput();
    const files = [stdoutSpillPath, stderrSpillPath].filter(Boolean).join(' and ');
    if (lossy) this.#unread += `[output is left out here${files && `; it is in ${files}`}]\n`;
    return (this.#unread += delta);
  }
}

class CapturedCommand {
  #waitMs;
  /** @type {number | undefined} where the next reading begins, once there has been one */
  #offset;
  /** @type {Result | undefined} */
  #atPromotion;

  /**
   * @param {ShellProcess} child
   * @param {number} waitMs
   * @param {string} leaseId
   */
  constructor(child, waitMs, leaseId) {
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
      this.#atPromotion = await report('wait', [this.leaseId, '--until-promoted'], signal);
    } catch {
      // The daemon is away, and the command runs on.
      return window;
    }
    // Only the host can tell a sandbox's denial, and it does so once its process has exited.
    if (this.#atPromotion?.status !== 'running') await this.child.done;
  }

  /** @returns {Promise<Reading>} the output since the last reading */
  async read() {
    try {
      return await (this.#offset === undefined ? this.#readFirst() : this.#readOn());
    } catch (error) {
      const { status, exitCode } = this.child;
      const wasNotRun = status !== 'running' && (exitCode === null || exitCode === OWN_FAILURE);
      if (wasNotRun && Object(error).code === 'not_found') {
        throw new Error(`the command did not start: ${this.child.readOutput().delta.replace('[stderr]\n', '')}`);
      }
      const later = `\`ostler logs ${this.leaseId}\` has it later`;
      return { output: '', notes: [`the output cannot be read now (${messageOf(error)}); ${later}.`] };
    }
  }

  /** @returns {Promise<{summary?: Result, tail: string}>} */
  async conclusion() {
    const tailOptions = [`--tail=${TAIL.lines}`, `--budget=${TAIL.characters}`];
    // It does not wait, since a pinned command outlives the host's process for it.
    const [summary, log] = await Promise.all([
      currentResult(this.leaseId, '--budget=0').catch(() => undefined),
      report('logs', [this.leaseId, ...tailOptions]).catch(() => undefined),
    ]);
    return { summary, tail: log?.output ?? '' };
  }

  /** @param {import('../core/host.js').LiveOutput} output */
  showLive(output) {
    return followLog(this.leaseId, (text) => output.append(text));
  }

  async #readFirst() {
    const isCurrent = (this.#atPromotion?.status === 'running') === (this.child.status === 'running');
    const result = (isCurrent && this.#atPromotion) || (await currentResult(this.leaseId));
    this.#atPromotion = undefined;
    this.#offset = result.next_offset;
    return { ...result, notes: [...result.notes, ...whyHeld(result)] };
  }

  async #readOn() {
    const { output, next_offset } = await report('logs', [this.leaseId, `--from=${this.#offset}`]);
    this.#offset = next_offset;
    // Only silence needs explaining.
    const isSilent = output === '' && this.child.status === 'running';
    return { output, notes: isSilent ? whyHeld(await currentResult(this.leaseId, '--budget=0')) : [] };
  }
}

/** @param {Result} result */
function whyHeld({ pacing }) {
  if (!pacing) return [];
  const state = pacing.state === 'waiting' ? 'queued for memory and has not started' : 'suspended until memory returns';
  return [`it is ${state}, in place ${pacing.place}: ${pacing.reason}. It goes on by itself, so do not run it again.`];
}

/**
 * @param {number} ms
 * @param {AbortSignal} signal cuts it short
 */
function pause(ms, signal) {
  return sleep(ms, undefined, { signal }).catch(() => {});
}
