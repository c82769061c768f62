// Follows each tool call: what it started, what it returned, and what the model is told of that.

import { AsyncLocalStorage } from 'node:async_hooks';
import { remark } from './words.js';

/** The host's page reads a command's status from the last line of its result. */
const STATUS_LINE = /\n\[(exit code|killed by signal|status): [^\]\n]+\]$|$/;

/**
 * @typedef {object} Call
 * @property {import('../types.js').ToolExecution} exec
 * @property {string[]} leaseIds of the commands that it started and has not yet told the model of
 * @property {PromiseWithResolvers<void>} spawned settles with its first command, which may come after its result
 * @property {string[]} notes lines to add to its result
 * @property {string} [jobId] the job that it started, which an aborted call's result does not say
 */

/** @typedef {(call: Call, result: import('../types.js').ToolExecutionResult) => unknown} Observer */

export class Calls {
  /** @type {AsyncLocalStorage<Call>} */
  #current = new AsyncLocalStorage();
  /** @type {Map<symbol, Call>} by the host's token, until the result is final */
  #running = new Map();
  /** @type {Observer[]} */
  #observers = [];

  /**
   * @param {import('../types.js').Context} ctx
   * @param {import('./parts.js').Part} part
   * @param {import('./sessions.js').Sessions} sessions
   */
  constructor(ctx, part, sessions) {
    ctx.on('tools/execute', async (exec, next) => {
      await part.attemptAsync(() => sessions.open(exec.agent));
      /** @type {Call} */
      const call = { exec, leaseIds: [], spawned: Promise.withResolvers(), notes: [] };
      this.#running.set(exec.token, call);
      const result = await this.#current.run(call, next);
      for (const observer of this.#observers) await observer(call, result);
      // The model sees the result of `run_code`, and not those of the calls that its code made.
      if (exec.parent) this.#running.get(exec.parent)?.notes.push(...call.notes.splice(0));
      return result;
    });
    ctx.on('tools/post-execute', async (exec, result, next) => {
      const decision = await next();
      const noted = part.attempt(() => {
        const notes = this.#running.get(exec.token)?.notes ?? [];
        if (notes.length === 0 || decision.kind !== 'accept' || 'value' in decision) return decision;
        return { ...decision, content: withNotes(decision.content ?? result.content, notes) };
      });
      return noted ?? decision;
    });
    ctx.on('tools/result', (exec) => void this.#running.delete(exec.token));
  }

  /** The call on whose behalf this code runs. */
  get current() {
    return this.#current.getStore();
  }

  /**
   * @param {import('./parts.js').Part} part whose observer it is
   * @param {Observer} observer awaited after each tool, in the order of adding
   */
  observe(part, observer) {
    this.#observers.push((call, result) => part.attemptAsync(() => observer(call, result)));
  }
}

/**
 * @param {import('../types.js').ToolExecutionResult['content']} content
 * @param {string[]} notes
 * @returns {import('../types.js').ToolExecutionResult['content']}
 */
function withNotes(content, notes) {
  const lines = notes.map(remark).join('\n');
  const last = content.at(-1);
  if (last?.type !== 'text') return [...content, { type: 'text', text: lines }];
  const text = last.text.replace(STATUS_LINE, (status) => `\n${lines}${status}`);
  return content.with(-1, { ...last, text });
}
