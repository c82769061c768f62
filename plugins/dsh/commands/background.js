// Commands that have moved to the background, as jobs of the host.

import { BINARY } from '../binary.js';
import { canBeWoken, Jobs, meansOwnerIsGone } from '../core/host.js';
import { detailsOf } from '../core/notices.js';
import { fenced, messageOf, remark, whyEnded } from '../core/text.js';
import { sandboxLines } from './sandbox.js';

const MOVED = '[Command moved to background]';

/**
 * @typedef {import('../types.js').Agent} Agent
 * @typedef {import('./command.js').Command} Command
 * @typedef {import('@deepseek-ai/dsh-jobs').JobOutcome} JobOutcome
 * @typedef {{command: Command, lastLines: string[], endLiveOutput?: () => Promise<void>}} Job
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
   * @param {string} label
   * @param {import('../types.js').ToolExecution} exec
   * @returns {{jobId?: string, heading: string}}
   */
  adopt(command, label, exec) {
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
    return { jobId, heading: `${MOVED} It is job ${jobId}. ${this.#advice(jobId, owner)}` };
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
    const { output, notes } = await job.command.read().catch((error) => ({ output: '', notes: [messageOf(error)] }));
    const isRunning = value.job.status === 'running';
    const last = isRunning ? [`${MOVED} ${this.#advice(value.job.id, exec.agent)}`] : job.lastLines;
    const text = [...fenced(output), ...notes.map(remark), ...last].join('\n');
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
    const [{ summary, tail }] = await Promise.all([job.command.conclusion(), job.endLiveOutput?.()]);
    notices.followed.delete(leaseId);
    const sandbox = sandboxLines(child);
    job.lastLines = [...whyEnded(summary).map(remark), ...sandbox];
    if (owner) notices.amend(owner, jobId, () => [...detailsOf(summary, tail), ...sandbox]);
    const status = child.status === 'killed' || summary?.stopped_by ? 'killed' : 'completed';
    return { status, detail: child.signal ? `signal: ${child.signal}` : `exit code: ${child.exitCode}` };
  }

  /**
   * @param {string} jobId
   * @param {Agent | undefined} agent
   */
  #advice(jobId, agent) {
    if (canBeWoken(this.#plugin.ctx, agent)) {
      return 'Do not poll: you are woken when it ends. Go on with other work, or end your turn.';
    }
    return (
      'Do not poll. Nothing will wake you after your final answer, which ends this session: if you ' +
      `need the result, call job_output {"job_id":"${jobId}","wait":true} first.`
    );
  }
}

/**
 * @param {Command} command
 * @param {unknown} error why the host did not take it
 */
function refusal({ child, leaseId }, error) {
  const why = `DSH did not take it as a job: ${messageOf(error)}.`;
  if (leaseId === undefined) {
    child.kill();
    throw new Error(`the command was stopped, since ostler is not there to keep it and ${why}`);
  }
  const program = /^[\w/.-]+$/.test(BINARY) ? BINARY : `'${BINARY.replaceAll("'", "'\\''")}'`;
  return (
    `It runs as lease ${leaseId}. ${why} Do not poll. Nothing will wake you, but your first step ` +
    `after its end is told of it. \`${program} logs ${leaseId}\` prints its output.`
  );
}
