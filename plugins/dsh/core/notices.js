// Tells the model what happened in the background. Only the host's own notices wake an agent, so
// that its limit on wakes holds; the rest waits for the agent's next step.
//
// The daemon keeps a notice until the host has stored the message or result that tells of it. So if
// the host dies on the way, the next one tells it.

import * as llm from '@deepseek-ai/dsh-llm';
import { announcedJobId, noticeSource, storedId } from './host.js';

/**
 * @typedef {import('../types.js').Agent} Agent
 * @typedef {import('../types.js').UserMessage} UserMessage
 * @typedef {{leaseId?: string, lines: string[]}} Addition with the lease whose end it tells, if it does
 * @typedef {{id: string, job: string | null, lines: string[]}} News `id` is what to acknowledge
 */

export class Notices {
  /** @type {Set<string>} Leases whose end is told another way, though the daemon has a notice. */
  followed = new Set();
  /** @type {WeakMap<Agent, Map<string, () => Addition | Promise<Addition>>>} by job */
  #additions = new WeakMap();
  /** @type {WeakMap<object, Map<string, string>>} by conversation and lease, the message or call that tells of it */
  #onTheirWay = new WeakMap();
  #part;
  #bridge;
  #sessions;

  /**
   * @param {import('../types.js').Context} ctx
   * @param {import('./parts.js').Part} part
   * @param {import('./bridge.js').Bridge} bridge
   * @param {import('./sessions.js').Sessions} sessions
   */
  constructor(ctx, part, bridge, sessions) {
    this.#part = part;
    this.#bridge = bridge;
    this.#sessions = sessions;
    ctx.on('agent/pre-step', async (step, next) => {
      const decision = await next();
      const informed = await part.attemptAsync(async () => {
        if (decision.kind !== 'enter') return decision;
        return { ...decision, messages: await this.#inform(step.agent, decision.messages) };
      });
      return informed ?? decision;
    });
    ctx.on('tools/execute', async (exec, next) => {
      await part.attemptAsync(() => this.#warn(exec));
      return next();
    });
    ctx.on('session/event', (conversation, event) => {
      part.attempt(() => {
        const telling = this.#onTheirWay.get(conversation);
        for (const [leaseId, carrier] of telling ?? []) {
          if (carrier !== storedId(event)) continue;
          telling?.delete(leaseId);
          // Later, since the host's own listeners have yet to hear of this event.
          this.acknowledge(leaseId, Promise.resolve().then(() => ctx.get('sessions')?.flush(conversation)));
        }
      });
    });
  }

  /**
   * Sets what is added to the host's notice of a job's end, should it send one.
   * @param {Agent} agent
   * @param {string} jobId
   * @param {() => Addition | Promise<Addition>} addition asked for when the notice is on its way
   */
  amend(agent, jobId, addition) {
    this.#additions.set(agent, (this.#additions.get(agent) ?? new Map()).set(jobId, addition));
  }

  /**
   * @param {Agent} agent
   * @param {string} text
   */
  tell(agent, text) {
    this.#part.attempt(() => agent.inject(messageFor(agent, [text])));
  }

  /**
   * Notes that this call's result tells of a command's end.
   * @param {import('../types.js').ToolExecution} exec
   * @param {string} leaseId
   */
  toldByResult({ agent, callId, rootCallId }, leaseId) {
    if (agent) this.#carry(agent, leaseId, rootCallId ?? callId);
    else this.acknowledge(leaseId);
  }

  /**
   * Has the daemon drop a lease's notice.
   * @param {string} leaseId
   * @param {Promise<unknown>} [after] what has to come first
   */
  acknowledge(leaseId, after) {
    this.followed.add(leaseId);
    const acknowledged = this.#bridge.deliver('acknowledge', { ids: [leaseId] }, { after });
    // It is refused if the command runs on, and that end is news of its own.
    void acknowledged.catch(() => {}).then(() => this.followed.delete(leaseId));
  }

  /**
   * Warns of a loop that will wait for its own shell.
   * @param {import('../types.js').ToolExecution} exec
   */
  async #warn({ agent, name, arguments: given }) {
    const { command } = Object(given);
    if (!agent || typeof command !== 'string' || !command.includes('pgrep')) return;
    const warning = await this.#bridge.unlessDown(this.#bridge.request('plugin.warning', { tool: name, command }));
    if (warning) this.tell(agent, warning);
  }

  /**
   * @param {Agent} agent
   * @param {string} leaseId
   * @param {string} carrier the id of a message or a call
   */
  #carry({ session }, leaseId, carrier) {
    this.#onTheirWay.set(session, (this.#onTheirWay.get(session) ?? new Map()).set(leaseId, carrier));
  }

  /**
   * Adds to the host's notices, and tells of the commands that are no job of this host: it refused them,
   * an earlier host started them, or they were leftovers.
   * @param {Agent} agent
   * @param {UserMessage[]} messages
   */
  async #inform(agent, messages) {
    // What an earlier step did not store is news again.
    for (const leaseId of this.#onTheirWay.get(agent.session)?.keys() ?? []) this.followed.delete(leaseId);
    this.#onTheirWay.delete(agent.session);

    const additions = await Promise.all(messages.map((message) => this.#takeAddition(agent, message)));
    const except = [...this.followed, ...additions.flatMap((addition) => addition?.leaseId ?? [])];
    const asked = this.#bridge.request('plugin.news', { session: this.#sessions.nameOf(agent.id), except });
    /** @type {News[]} The daemon keeps what cannot be fetched now. */
    const news = (await this.#bridge.unlessDown(asked)) ?? [];

    const amended = messages.map((message, index) => {
      // An earlier host may have left its own notice in the conversation's inbox.
      const at = additions[index] ? -1 : news.findIndex(({ job }) => job === announcedJobId(message));
      const [earlier] = at < 0 ? [] : news.splice(at, 1);
      const { leaseId, lines = [] } = additions[index] ?? { leaseId: earlier?.id, lines: earlier?.lines };
      if (leaseId) this.#carry(agent, leaseId, message.id);
      return lines.length > 0 ? withLines(message, lines) : message;
    });
    const own = news.map(({ id, lines }) => {
      const message = messageFor(agent, lines);
      this.#carry(agent, id, message.id);
      return message;
    });
    return [...amended, ...own];
  }

  /**
   * @param {Agent} agent
   * @param {UserMessage} message
   */
  #takeAddition(agent, message) {
    const jobId = announcedJobId(message) ?? '';
    const addition = this.#additions.get(agent)?.get(jobId);
    this.#additions.get(agent)?.delete(jobId);
    return addition?.();
  }
}

/**
 * In one block, since a provider may put anything between two.
 * @param {UserMessage} message
 * @param {string[]} lines
 * @returns {UserMessage}
 */
function withLines(message, lines) {
  const content = message.content.map((block, index) =>
    index === 0 && block.type === 'text' ? { ...block, text: [block.text, ...lines].join('\n') } : block,
  );
  return { ...message, content };
}

/**
 * @param {Agent} agent
 * @param {string[]} lines
 */
function messageFor(agent, lines) {
  return llm.createUserMessage({
    content: [{ type: 'text', text: lines.join('\n') }],
    source: noticeSource(agent, llm.boundContextSummary(lines[0] ?? '')),
  });
}
