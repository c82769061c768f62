// Commands that have moved to the background, as jobs of the host.

import { BINARY } from '../binary.js';
import { canBeWoken, Jobs, meansOwnerIsGone } from '../core/host.js';
import { messageOf } from '../core/text.js';
import { remark, say } from '../core/words.js';
import { sandboxLines } from './sandbox.js';

const MOVED = say('MOVED');

/**
 * @typedef {import('../types.js').Agent} Agent
 * @typedef {import('./command.js').Command} Command
 * @typedef {import('@deepseek-ai/dsh-jobs').JobOutcome} JobOutcome
 */

/**
 * @typedef {object} Job
 * @property {Command} command
 * @property {string[]} lastLines
 * @property {string} [untold] its lease, if that has ended with a notice for the model
 * @property {() => Promise<void>} [endLiveOutput]
 */

export class Background {
  #plugin;
  /** @type {WeakMap<Agent, Map<string, Job>>} The host too keeps a job for as long as its owner. */
  #jobs = new WeakMap();

  /** @param {import('../plugin.js').Plugin} plugin */
  constructor(plugin) {
    this.#plugin = plugin;
    // The host reads a job synchronously, and would stand still while ostler renders the output.
    plugin.ctx.on('tools/execute', async (exec, next) => {
      const result = await next();
      return (await plugin.part.attemptAsync(() => this.#withOutput(exec, result))) ?? result;
    });
  }

  /**
   * @param {Command} command
   * @param {{label: string, line?: string | null}} names `line` is the command line, if the label is a description
   * @param {import('../types.js').ToolExecution} exec
   * @returns {{jobId?: string, heading: string}}
   */
  adopt(command, { label, line }, exec) {
    const { child, leaseId } = command;
    const owner = exec.agent;
    /** @type {Job} */
    const job = { command, lastLines: [] };
    /** @type {(outcome: JobOutcome) => void} */
    let settle;
    /** @type {import('@deepseek-ai/dsh-jobs').JobHooks} */
    const hooks = {
      done: new Promise((resolve) => (settle = resolve)),
      cancel(reason) {
        // The end of its session reclaims it, unless it is a server that passes to the parent.
        if (leaseId && meansOwnerIsGone(reason)) settle({ status: 'killed' });
        else child.kill();
      },
    };
    let jobId;
    try {
      jobId = new Jobs(this.#plugin.ctx).adopt({ kind: 'command', label, exec }, (output) => {
        if (line) output?.append(`$ ${line}\n`);
        job.endLiveOutput = output && command.showLive(output);
        return hooks;
      });
    } catch (error) {
      return { heading: `${MOVED} ${refusal(command, error)}` };
    }
    if (owner) this.#jobs.set(owner, (this.#jobs.get(owner) ?? new Map()).set(jobId, job));
    this.#follow(job, jobId, owner).then(
      (outcome) => settle(outcome),
      (error) => settle({ status: 'failed', detail: messageOf(error) }),
    );
    return { jobId, heading: `${MOVED} ${say('IS_JOB', { job: jobId })} ${this.#advice(jobId, owner)}` };
  }

  /**
   * @param {import('../types.js').ToolExecution} exec
   * @param {import('../types.js').ToolExecutionResult} result
   */
  async #withOutput(exec, result) {
    if (exec.name !== 'job_output' || result.isError || !exec.agent) return result;
    const value = Object(result.value);
    const job = this.#jobs.get(exec.agent)?.get(value.job?.id);
    if (!job) return result;
    // That a command did not start is news for the model, and no fault of ours.
    const { lines } = await job.command.read().catch((error) => ({ lines: [remark(messageOf(error))] }));
    const isRunning = value.job.status === 'running';
    const last = isRunning ? [`${MOVED} ${this.#advice(value.job.id, exec.agent)}`] : job.lastLines;
    // The host sends no notice of an end that the model has read.
    if (job.untold && value.job.finishedAt !== undefined) this.#plugin.notices.toldByResult(exec, job.untold);
    const text = [...lines, ...last].join('\n');
    return { ...result, value: { ...value, text } };
  }

  /**
   * @param {Job} job
   * @param {string} jobId
   * @param {Agent | undefined} owner
   * @returns {Promise<JobOutcome>}
   */
  async #follow(job, jobId, owner) {
    const { child, leaseId = '' } = job.command;
    const { notices } = this.#plugin;
    await child.done;
    const [ending] = await Promise.all([job.command.ending(), job.endLiveOutput?.()]);
    const isKilled = child.status === 'killed';
    if (!leaseId || ending.is_running) notices.followed.delete(leaseId);
    else if (ending.is_news === false) notices.acknowledge(leaseId);
    else job.untold = leaseId;
    const sandbox = sandboxLines(child);
    job.lastLines = [...(ending.why ? [remark(ending.why)] : []), ...sandbox];
    if (owner) notices.amend(owner, jobId, () => ({ leaseId: job.untold, lines: [...ending.details, ...sandbox] }));
    const status = isKilled || ending.was_stopped ? 'killed' : 'completed';
    return { status, detail: child.signal ? `signal: ${child.signal}` : `exit code: ${child.exitCode}` };
  }

  /**
   * @param {string} jobId
   * @param {Agent | undefined} agent
   */
  #advice(jobId, agent) {
    return say(canBeWoken(this.#plugin.ctx, agent) ? 'WILL_WAKE' : 'WILL_NOT_WAKE', { job: jobId });
  }
}

/**
 * @param {Command} command
 * @param {unknown} error why the host did not take it
 */
function refusal({ child, leaseId }, error) {
  const why = messageOf(error);
  if (leaseId === undefined) {
    child.kill();
    throw new Error(say('NOT_KEPT', { why }));
  }
  const program = /^[\w/.-]+$/.test(BINARY) ? BINARY : `'${BINARY.replaceAll("'", "'\\''")}'`;
  return say('NOT_A_JOB', { lease: leaseId, why, program });
}
