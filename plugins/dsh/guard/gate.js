// Delays or refuses tool calls as the daemon rules. The daemon pushes the grade, so at `normal`
// it is asked only about a command that may kill.

import { setTimeout as sleep } from 'node:timers/promises';
import { HarnessError } from '@deepseek-ai/dsh-llm';
import { isUnavailable } from '../core/bridge.js';
import { isOwnCall } from '../core/host.js';
import { messageOf, warn } from '../core/text.js';

/** The daemon does not examine a longer script, which might not fit in a request. */
const MAX_COMMAND_CHARACTERS = 100_000;

/**
 * @typedef {import('../types.js').ToolExecution} ToolExecution
 * @typedef {{action: string, delay_ms: number, code?: string, reason?: string}} Ruling
 */

export class Gate {
  /** @type {string | undefined} Unset until a new connection has said. */
  #grade;
  /** @type {object | undefined} */
  #rules;
  #bridge;
  #sessions;
  #connected;

  /**
   * @param {import('../core/bridge.js').Bridge} bridge one that has not started yet
   * @param {Pick<import('../core/sessions.js').Sessions, 'nameOf'>} sessions
   */
  constructor(bridge, sessions) {
    this.#bridge = bridge;
    this.#sessions = sessions;
    bridge.on('ready', () => this.#subscribe());
    bridge.on('grade', ({ grade }) => (this.#grade = grade));
    bridge.on('down', () => (this.#grade = 'normal'));
    this.#connected = new Promise((resolve) => bridge.once('ready', resolve));
  }

  /** @param {object | undefined} rules this host's own, in the daemon's terms; with none, every call passes */
  setRules(rules) {
    this.#rules = rules;
    if (this.#bridge.isReady) void this.#subscribe();
  }

  /**
   * Returns when the call may run.
   * @param {ToolExecution} exec
   * @returns {Promise<HarnessError | undefined>} its refusal, if it may not
   */
  async admit(exec) {
    if (!this.#rules || (this.#grade === 'normal' && !commandOf(exec)?.includes('kill'))) return undefined;
    const ruling = await this.#ask(exec);
    // The model sees only the text.
    if (ruling?.action === 'deny') return new HarnessError(`${ruling.code}: ${ruling.reason}`, String(ruling.code));
    if (ruling?.action === 'delay') {
      // The host sees for itself that a call was aborted.
      await sleep(ruling.delay_ms, undefined, { signal: exec.signal }).catch(() => {});
    }
    return undefined;
  }

  async #subscribe() {
    if (!this.#rules) return;
    this.#grade = undefined;
    try {
      const { grade } = await this.#bridge.request('guard', this.#rules);
      // An event may have overtaken the reply.
      this.#grade ??= grade;
    } catch (error) {
      if (isUnavailable(error)) return;
      this.#grade = 'normal';
      warn(`the guard is off: ${messageOf(error)}`);
    }
  }

  /**
   * @param {ToolExecution} exec
   * @returns {Promise<Ruling | undefined>}
   */
  async #ask(exec) {
    // The plugin's own calls close things.
    if (isOwnCall(exec)) return undefined;
    await this.#bridge.unlessDown(this.#connected);
    return this.#bridge.request('gate', {
      tool: exec.name,
      command: commandOf(exec),
      session: this.#sessions.nameOf(exec.agent?.id),
    });
  }
}

/** @param {ToolExecution} exec */
function commandOf(exec) {
  const { command } = Object(exec.arguments);
  return typeof command === 'string' && command.length <= MAX_COMMAND_CHARACTERS ? command : undefined;
}
