// What is left of `run_command` without ostler: a timer, and the output as the host has kept it.

import { setTimeout as sleep } from 'node:timers/promises';
import { say } from '../core/words.js';

const TAIL_CHARACTERS = 2000;

export class PlainCommand {
  /** @type {string | undefined} */
  leaseId;
  #waitMs;
  #unread = '';

  /**
   * @param {import('@deepseek-ai/dsh-shell').ShellProcess} child
   * @param {number} waitMs
   */
  constructor(child, waitMs) {
    this.child = child;
    this.#waitMs = waitMs;
  }

  /**
   * Returns when the command is due to move to the background.
   * @param {AbortSignal} signal
   */
  async promotion(signal) {
    await pause(this.#waitMs, signal);
  }

  /** @returns {Promise<import('../types.js').Reading>} the output since the last reading */
  async read() {
    const output = this.#peek();
    this.#unread = '';
    return { output, lines: output === '' ? [] : [fenced(output)] };
  }

  /** @returns {Promise<import('../types.js').Ending>} */
  async ending() {
    const tail = this.#peek().slice(-TAIL_CHARACTERS);
    return { details: tail === '' ? [] : [say('OUTPUT_ENDS'), fenced(tail)] };
  }

  /** The host's output can be read only once, and that is for the model. */
  showLive() {
    return async () => {};
  }

  #peek() {
    const { delta, lossy, stdoutSpillPath, stderrSpillPath } = this.child.readOutput();
    const files = [stdoutSpillPath, stderrSpillPath].filter(Boolean).join(' and ');
    if (lossy) this.#unread += `${say(files ? 'LEFT_OUT_IN' : 'LEFT_OUT', { files })}\n`;
    return (this.#unread += delta);
  }
}

/**
 * @param {number} ms
 * @param {AbortSignal} [signal] cuts it short
 */
export function pause(ms, signal) {
  return sleep(ms, undefined, { signal }).catch(() => {});
}

/** @param {string} output to put in a Markdown fence that nothing in it can close */
function fenced(output) {
  const fence = '`'.repeat((output.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2) + 1);
  return `${fence}\n${output.replace(/\n$/, '')}\n${fence}`;
}
