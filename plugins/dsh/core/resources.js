// Leases on things that only the host can close: its jobs and browser tabs.

import { messageOf } from './text.js';

/**
 * @typedef {object} Offer
 * @property {string} kind
 * @property {string} reference names the resource within this host
 * @property {string} session
 * @property {string} label
 * @property {number} ttlMinutes 0 for no expiry
 * @property {string} [command] the lease of the command behind a job
 */

/**
 * @typedef {import('../types.js').Lease} Lease
 * @typedef {{job?: {action: 'leave' | 'stop_unless_command' | 'stop', notice: string | null}}} Why
 * @typedef {(reference: string, why: Why) => Promise<void>} Closer rejects if it cannot close it
 */

const MAX_LABEL_CHARACTERS = 1000;

export class Resources {
  #bridge;
  /** @type {Map<string, Closer>} by kind */
  #closers = new Map();
  /** @type {Map<string, Promise<unknown>>} by kind, the last news that was sent or is waiting */
  #queues = new Map();

  /** @param {import('./bridge.js').Bridge} bridge */
  constructor(bridge) {
    this.#bridge = bridge;
    bridge.on('reclaim', async ({ id, kind, reference, ...why }) => {
      const error = await this.#close(kind, reference, why).then(() => undefined, messageOf);
      // If the answer is lost, the daemon asks again.
      await bridge.request('reclaimed', { id, error }).catch(() => {});
    });
  }

  /**
   * @param {string} kind
   * @param {Closer} close
   */
  closeWith(kind, close) {
    this.#closers.set(kind, close);
  }

  /**
   * @param {Offer} offer
   * @returns {Promise<Lease | undefined>} nothing if the daemon will only hear of it later
   */
  offer({ label, ttlMinutes, ...rest }) {
    const params = { ...rest, label: label.slice(0, MAX_LABEL_CHARACTERS), ttl: ttlOf(ttlMinutes) };
    return this.#send('offer', params);
  }

  /**
   * @param {string} kind
   * @param {string | undefined} reference nothing for all of that kind
   * @param {string} [by] the tool that closed it, unless it ended by itself
   */
  async gone(kind, reference, by) {
    await this.#send('gone', { kind, reference, by });
  }

  /**
   * Starts the idle time of a session's leases of this kind anew.
   * @param {string} kind
   * @param {string} session
   */
  async used(kind, session) {
    await this.#send('used', { kind, session });
  }

  /**
   * Sends in order, since the daemon may hold an offer back while its command starts.
   * @param {string} method
   * @param {{kind: string} & Record<string, unknown>} params
   */
  #send(method, params) {
    const delivery = this.#bridge.deliver(method, params, { after: this.#queues.get(params.kind) });
    this.#queues.set(params.kind, delivery);
    return this.#bridge.unlessDown(delivery);
  }

  /**
   * @param {string} kind
   * @param {string} reference
   * @param {Why} why
   */
  async #close(kind, reference, why) {
    const close = this.#closers.get(kind);
    if (!close) throw new Error(`this host cannot close a ${kind}`);
    await close(reference, why);
  }
}

/**
 * @param {number} minutes
 * @returns {{secs: number, nanos: number} | null}
 */
function ttlOf(minutes) {
  const ms = Math.ceil(minutes * 60_000);
  return ms === 0 ? null : { secs: Math.floor(ms / 1000), nanos: (ms % 1000) * 1e6 };
}
