// Tells the model what happened in the background. Only the host's own notices wake an agent, so
// that its limit on wakes holds; the rest waits for the agent's next step.

import * as llm from '@deepseek-ai/dsh-llm';
import { report } from './cli.js';
import { announcedJobId, noticeSource } from './host.js';
import { fenced, remark, whyEnded } from './text.js';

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
        const messages = await Promise.all(decision.messages.map((message) => this.#amended(step.agent, message)));
        // The daemon keeps what cannot be fetched now.
        const kept = await part.attemptAsync(() => this.#collect(step.agent, step.signal));
        return { ...decision, messages: [...messages, ...(kept ?? [])] };
      });
      return informed ?? decision;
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
    this.#part.attempt(() => agent.inject(messageFor(agent, text)));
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
    // One block, since a provider may put anything between two.
    const content = message.content.map((block, index) =>
      index === 0 && block.type === 'text' ? { ...block, text: [block.text, ...lines].join('\n') } : block,
    );
    return { ...message, content };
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
    const messages = news.map((notice) => {
      const first = `Lease ${notice.id} (${notice.label}) ${endingOf(notice)}.`;
      return messageFor(agent, first, detailsOf(notice, notice.tail));
    });
    if (signal.aborted) return [];
    await this.#bridge.request('acknowledge', { ids: news.map(({ id }) => id) });
    return messages;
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
  return [...whyEnded(summary).map(remark), `It ran for ${seconds} s, and its memory peaked at ${megabytes} MiB.`, ...output];
}

/** @param {import('../types.js').Summary} summary */
function endingOf({ exit_code, signal }) {
  if (exit_code !== null) return `finished with exit code ${exit_code}`;
  return signal === null ? 'has ended, and its exit status is lost' : `was killed by signal ${signal}`;
}

/**
 * @param {Agent} agent
 * @param {string} first
 * @param {string[]} [rest]
 */
function messageFor(agent, first, rest = []) {
  return llm.createUserMessage({
    content: [{ type: 'text', text: [first, ...rest].join('\n') }],
    source: noticeSource(agent, llm.boundContextSummary(first)),
  });
}
