// Tells the model what happened in the background. Only the host's own notices wake an agent, so
// that its limit on wakes holds; the rest waits for the agent's next step.

import { boundContextSummary, createUserMessage } from '@deepseek-ai/dsh-llm';
import { report } from './cli.js';
import { announcedJobId } from './host.js';
import { fenced, whyStopped } from './text.js';

/** The rest come with the following steps. */
const MAX_PER_STEP = 10;

/**
 * @typedef {import('../types.js').Agent} Agent
 * @typedef {import('../types.js').UserMessage} UserMessage
 * @typedef {() => string[] | Promise<string[]>} Lines
 */

export class Notices {
  /** @type {Set<string>} Leases whose end is told another way, though the daemon has a notice. */
  followed = new Set();
  /** @type {WeakMap<Agent, Map<string, Lines>>} by job */
  #additions = new WeakMap();
  #bridge;
  #sessions;

  /**
   * @param {import('../types.js').Context} ctx
   * @param {import('./bridge.js').Bridge} bridge
   * @param {import('./sessions.js').Sessions} sessions
   */
  constructor(ctx, bridge, sessions) {
    this.#bridge = bridge;
    this.#sessions = sessions;
    ctx.on('agent/pre-step', async ({ agent, signal }, next) => {
      const decision = await next();
      if (decision.kind !== 'enter') return decision;
      // The daemon keeps what cannot be fetched now.
      const kept = await this.#collect(agent, signal).catch(() => []);
      const messages = await Promise.all(decision.messages.map((message) => this.#amended(agent, message)));
      return { ...decision, messages: [...messages, ...kept] };
    });
  }

  /**
   * Sets the lines that are added to the host's notice of a job's end, should it send one.
   * @param {Agent} agent
   * @param {string} jobId
   * @param {Lines} lines asked for when the notice is on its way
   */
  amend(agent, jobId, lines) {
    this.#additions.set(agent, (this.#additions.get(agent) ?? new Map()).set(jobId, lines));
  }

  /**
   * @param {Agent} agent
   * @param {string} text
   */
  tell(agent, text) {
    agent.inject(messageFrom(text));
  }

  /**
   * @param {Agent} agent
   * @param {UserMessage} message
   * @returns {Promise<UserMessage>}
   */
  async #amended(agent, message) {
    const jobId = announcedJobId(message) ?? '';
    const lines = await this.#additions.get(agent)?.get(jobId)?.();
    this.#additions.get(agent)?.delete(jobId);
    if (!lines?.length) return message;
    return { ...message, content: [...message.content, { type: 'text', text: `\n${lines.join('\n')}` }] };
  }

  /**
   * The ends of commands that are no job of this host: it refused them, an earlier host started
   * them, or they were leftovers.
   * @param {Agent} agent
   * @param {AbortSignal} signal
   */
  async #collect(agent, signal) {
    const session = this.#sessions.nameOf(agent.id);
    /** @param {{id: string}} lease */
    const isNews = ({ id }) => !this.followed.has(id);
    if (!(await this.#bridge.request('notices', { session })).some(isNews)) return [];
    /** @type {{notices: import('../types.js').Notice[]}} */
    const { notices } = await report('notices', [`--session=${session}`]);
    const news = notices.filter(isNews).slice(0, MAX_PER_STEP);
    signal.throwIfAborted();
    await this.#bridge.request('acknowledge', { ids: news.map(({ id }) => id) });
    return news.map((notice) => {
      const first = `Lease ${notice.id} (${notice.label}) ${endingOf(notice)}.`;
      return messageFrom(first, detailsOf(notice, notice.tail));
    });
  }
}

/**
 * What a notice says after the status.
 * @param {import('../types.js').Summary | undefined} summary
 * @param {string} tail
 */
export function detailsOf(summary, tail) {
  const output = tail === '' ? [] : ['Its output ends:', ...fenced(tail)];
  if (!summary) return output;
  const seconds = (summary.duration_ms / 1000).toFixed(1);
  const megabytes = Math.ceil(summary.peak_memory_bytes / 2 ** 20);
  return [...whyStopped(summary), `It ran for ${seconds} s, and its memory peaked at ${megabytes} MiB.`, ...output];
}

/** @param {import('../types.js').Summary} summary */
function endingOf({ exit_code, signal }) {
  if (exit_code !== null) return `finished with exit code ${exit_code}`;
  return signal === null ? 'has ended, and its exit status is lost' : `was killed by signal ${signal}`;
}

/**
 * @param {string} first
 * @param {string[]} [rest]
 */
function messageFrom(first, rest = []) {
  return createUserMessage({
    content: [{ type: 'text', text: [first, ...rest].join('\n') }],
    source: { kind: 'plugin', plugin: 'ostler', form: 'notice', summary: boundContextSummary(first) },
  });
}
