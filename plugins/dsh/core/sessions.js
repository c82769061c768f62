// Keeps an ostler session for each conversation that uses a tool, under the host's own session.

import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from './bridge.js';

/** The host gives all its plugins 5 s to unload. What is left then ends with its process. */
const UNLOAD_MS = 4000;

/**
 * @typedef {object} Session
 * @property {string} name what ostler calls it
 * @property {Session} [parent] the conversation that it is a subagent of
 * @property {Promise<void>} opened
 * @property {boolean} isFinished the host has disposed of it
 */

export class Sessions {
  #bridge;
  /** @type {Map<string, Session>} by the host's id */
  #live = new Map();
  /** @type {Map<string, {ended: Promise<unknown>, withdrawal: AbortController}>} */
  #ending = new Map();
  /** @type {Set<string>} */
  #archived = new Set();

  /**
   * @param {import('../types.js').Context} ctx
   * @param {import('./parts.js').Part} part
   * @param {import('./bridge.js').Bridge} bridge
   */
  constructor(ctx, part, bridge) {
    this.#bridge = bridge;
    ctx.on('session/disposed', (session) => part.attempt(() => this.#finish(session.id)));
    ctx.on('domain/changed', (change) => part.attempt(() => this.#endArchived(change)));
  }

  /**
   * Opens the agent's session if need be. It does not wait for a daemon that is down.
   * @param {import('../types.js').Agent | undefined} agent
   */
  async open(agent) {
    if (!agent) return;
    const { id, origin, parentSession } = agent.session.header;
    let session = this.#live.get(id);
    if (!session) {
      // A fork also has a `parentSession`, and does not end with it.
      const parent = origin === 'subagent' ? this.#live.get(parentSession ?? '') : undefined;
      session = { name: id, parent, opened: Promise.resolve(), isFinished: false };
      session.opened = this.#announce(id, session);
      this.#live.set(id, session);
    }
    session.isFinished = false;
    await this.#bridge.unlessDown(session.opened);
  }

  /**
   * @param {string | undefined} id the host's id of a conversation
   * @returns {string} its session, or the host's if there is no id
   */
  nameOf(id) {
    return id === undefined ? this.#bridge.session : (this.#live.get(id)?.name ?? id);
  }

  /**
   * The options that make an ostler command act in a conversation's session, or in the host's.
   * @param {string | undefined} id
   */
  ownerOptions(id) {
    return ['--session', this.nameOf(id), '--holder', String(process.pid)];
  }

  /** @param {string} id */
  parentOf(id) {
    return this.#parentName(this.#live.get(id));
  }

  async endAll() {
    const params = { session: this.#bridge.session, by: 'DSH unloading the plugin' };
    const ended = this.#bridge.unlessDown(this.#bridge.deliver('end', params));
    await Promise.race([ended, sleep(UNLOAD_MS, undefined, { ref: false })]);
  }

  /**
   * @param {string} id
   * @param {Session} session
   */
  async #announce(id, session) {
    // A continued subagent has its old id. An end that arrived late would reclaim its new work.
    const ending = this.#ending.get(id);
    if (ending) {
      ending.withdrawal.abort();
      await this.#bridge.unlessDown(ending.ended);
    }
    const open = () =>
      this.#bridge.deliver('open', { session: session.name, parent: this.#parentName(session) });
    await session.parent?.opened;
    try {
      await open();
    } catch (error) {
      if (!(error instanceof Failure && error.code === 'refused')) throw error;
      // Another host has the same conversation open.
      session.name = `${id}@${process.pid}`;
      await open();
    }
  }

  /**
   * The host never disposes of a top-level conversation. Archiving is how a user ends one.
   * @param {{domain: string, value?: unknown}} change
   */
  #endArchived({ domain, value }) {
    const ids = /** @type {{archivedSessionIds?: string[]}} */ (value)?.archivedSessionIds;
    if (domain !== 'workspace' || !ids) return;
    for (const id of ids) if (!this.#archived.has(id)) this.#end(id, 'archiving');
    this.#archived = new Set(ids);
  }

  /**
   * Ends a disposed session once no subagent of it is at work.
   * @param {string} id
   */
  #finish(id) {
    const session = this.#live.get(id);
    if (!session) return;
    session.isFinished = true;
    if (this.#childrenOf(session).length > 0) return;
    this.#end(id, 'the conversation finishing', { handsOver: session.parent !== undefined });
    for (const [otherId, other] of this.#live) {
      if (other === session.parent && other.isFinished) this.#finish(otherId);
    }
  }

  /**
   * @param {string} id
   * @param {string} by
   */
  #end(id, by, { handsOver = false } = {}) {
    const session = this.#live.get(id);
    if (!session) return;
    this.#forget(id, session);
    const withdrawal = new AbortController();
    // Only after `open` is it known that the name is ours, and not another host's.
    const ended = session.opened
      .then(() => {
        const params = { session: session.name, by, hands_over: handsOver };
        return this.#bridge.deliver('end', params, { signal: withdrawal.signal });
      })
      // A lease that could not be reclaimed is shown as failed.
      .catch(() => {})
      .finally(() => this.#ending.get(id)?.ended === ended && this.#ending.delete(id));
    this.#ending.set(id, { ended, withdrawal });
  }

  /**
   * @param {string} id
   * @param {Session} session
   */
  #forget(id, session) {
    this.#live.delete(id);
    for (const [childId, child] of this.#childrenOf(session)) this.#forget(childId, child);
  }

  /** @param {Session | undefined} session */
  #parentName(session) {
    return session?.parent?.name ?? this.#bridge.session;
  }

  /** @param {Session} session */
  #childrenOf(session) {
    return [...this.#live].filter(([, other]) => other.parent === session);
  }
}
