// Decides what goes in front of each process that the host starts.

import { AsyncLocalStorage } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import { BINARY } from '../binary.js';
import { LEASE_ID } from '../definitions.js';
import { isPersonsTerminal } from './host.js';
import { binaryWorks, canRun } from './probe.js';

/**
 * @typedef {object} Spec
 * @property {readonly string[]} argv
 * @property {string} cwd
 * @property {NodeJS.ProcessEnv} [env]
 */

/**
 * How a tool wants its command started, where that is not by a plain `ostler exec`.
 * @typedef {object} Choice
 * @property {string} [verb]
 * @property {string[]} [options]
 * @property {string} [leaseId]
 */

export function newLeaseId() {
  const { alphabet, length } = LEASE_ID;
  return Array.from(randomBytes(length), (byte) => alphabet[byte % alphabet.length]).join('');
}

export class Spawns {
  /** @type {string[]} The guard's options for every command of a conversation. */
  commandOptions = [];
  /** @type {AsyncLocalStorage<Choice[]>} */
  #choice = new AsyncLocalStorage();
  #sessions;
  #calls;

  /**
   * @param {import('./sessions.js').Sessions} sessions
   * @param {import('./calls.js').Calls} calls
   */
  constructor(sessions, calls) {
    this.#sessions = sessions;
    this.#calls = calls;
  }

  /**
   * Applies a choice to the first command of a conversation that `action` starts.
   * @template T
   * @param {Choice} choice
   * @param {() => T} action
   */
  choose(choice, action) {
    return this.#choice.run([choice], action);
  }

  /**
   * @param {Spec} spec
   * @param {{isTerminal: boolean}} kind
   * @returns {string[] | undefined} nothing for a process that is to start as it is
   */
  argvFor(spec, kind) {
    if (spec.env?.DSH_SESSION_ID !== undefined) this.#calls.current?.spawned.resolve();
    // The host tells a program that is missing from one that failed, so it must see that itself.
    if (isPersonsTerminal(spec) || !canRun(BINARY, spec) || !canRun(spec.argv[0] ?? '', spec)) return undefined;
    return binaryWorks() ? [...this.#prefixFor(spec, kind), '--', ...spec.argv] : undefined;
  }

  /**
   * @param {Spec} spec
   * @param {{isTerminal: boolean}} kind
   */
  #prefixFor(spec, { isTerminal }) {
    const id = spec.env?.DSH_SESSION_ID;
    const common = ['--quiet', ...this.#sessions.ownerOptions(id)];
    // A language server, say, goes on to serve other conversations than the one that needed it.
    if (id === undefined) return [BINARY, 'exec', '--service', '--ttl', '0s', ...common];

    const choice = this.#choice.getStore()?.pop() ?? {};
    const { verb = 'exec', options = [], leaseId = newLeaseId() } = choice;
    const call = this.#calls.current;
    // A terminal is meant to outlive the call that opened it.
    if (!isTerminal && call?.exec.agent?.id === id) call.leaseIds.push(leaseId);
    const lease = ['--parent', this.#sessions.parentOf(id), '--lease-id', leaseId];
    return [BINARY, verb, ...common, ...lease, ...this.commandOptions, ...options];
  }
}
