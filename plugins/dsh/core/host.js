// The calls into the host whose shapes differ between versions of DSH.

import { randomUUID } from 'node:crypto';

const TOOL_MS = 20_000;
const JOB_STOP_MS = 5000;
const OWN_CALL = 'ostler-';

/**
 * @typedef {import('../types.js').Context} Context
 * @typedef {import('../types.js').Agent} Agent
 * @typedef {{id: string, label: string, status: string}} Job
 */

/**
 * The job that a tool started, if it did. From 0.1.7, `bash` promotes a command that times out.
 * @param {import('../types.js').ToolExecutionResult} result
 * @returns {string | undefined}
 */
export function startedJobId({ value }) {
  const { kind, jobId } = Object(value);
  return (kind === 'background' || kind === 'promoted') && jobId ? String(jobId) : undefined;
}

/**
 * The job whose end a message announces, if it is the host's notice of that.
 * @param {import('../types.js').UserMessage} message
 */
export function announcedJobId({ source, content: [first] }) {
  const isNotice = Object(source).plugin === 'tool-jobs' && first?.type === 'text';
  return isNotice ? /^background job (\S+)/.exec(first.text)?.[1] : undefined;
}

/** @param {string | undefined} reason that the host gives for cancelling a job */
export function meansOwnerIsGone(reason) {
  return reason === 'owner disposed';
}

/**
 * A headless host exits with its agent's last answer, and a subagent is disposed of with its own.
 * @param {Context} ctx
 * @param {Agent | undefined} agent
 */
export function canBeWoken(ctx, agent) {
  return agent !== undefined && agent.session.header.origin !== 'subagent' && !ctx.get('headlessStartup');
}

/**
 * Starts a command with no time limit. From 0.1.5 that takes a promise, and from 0.1.7 `execute`.
 * @param {any} shell the host's shell service
 * @param {import('@deepseek-ai/dsh-shell').ShellExecRequest} request
 * @returns {Promise<import('@deepseek-ai/dsh-shell').ShellProcess>}
 */
export async function startInShell(shell, request) {
  if (shell.execute) return shell.execute(shell.resolve({ ...request, onExpiry: 'none' }));
  return shell.start(shell.resolve(request));
}

/** The host's jobs service. From 0.1.7 it has `events`, and knows a caller by its session id. */
export class Jobs {
  #ctx;
  /** @type {any} */
  #service;

  /** @param {Context} ctx one that has `jobs` */
  constructor(ctx) {
    this.#ctx = ctx;
    this.#service = ctx.get('jobs');
  }

  /** @param {Agent | undefined} agent */
  callerFor(agent) {
    return this.#service.events ? agent?.id : agent;
  }

  /**
   * Makes a job of work that is under way. Throws if the host refuses it.
   * @param {{kind: string, label: string, owner: Agent | undefined}} job
   * @param {import('@deepseek-ai/dsh-jobs').JobHooks} hooks
   * @returns {string} its id
   */
  adopt({ kind, label, owner }, hooks) {
    return this.#service.start({ kind, label, owner: this.callerFor(owner), run: () => hooks });
  }

  /** @param {(id: string) => void} listener */
  onSettled(listener) {
    if (!this.#service.events) {
      this.#service.onJobDone((/** @type {Job} */ job) => listener(job.id));
      return;
    }
    this.#service.events.subscribe({ owners: 'all' }, (/** @type {any} */ event) => {
      if (event.type === 'settled') listener(event.job.id);
    });
  }

  /** @param {string} id */
  labelOf(id) {
    return this.#find(id)?.job.label ?? id;
  }

  /** @param {string} id */
  isLive(id) {
    return isLive(this.#find(id)?.job);
  }

  /** @param {string} id */
  ownerOf(id) {
    return this.#find(id)?.agent;
  }

  /**
   * Returns once the job has ended, and rejects if it does not.
   * @param {string} id
   */
  async stop(id) {
    const found = this.#find(id);
    if (!found || !isLive(found.job)) return;
    this.#service.kill(id, found.caller, 'its lease ended');
    const job = await this.#service.wait(id, JOB_STOP_MS, found.caller);
    if (isLive(job)) throw new Error(`job ${id} did not stop`);
  }

  /**
   * Only its owner can see a job, and a lease may have changed hands.
   * @param {string} id
   */
  #find(id) {
    for (const agent of [undefined, ...this.#ctx.agents.list()]) {
      const caller = this.callerFor(agent);
      /** @type {Job[]} */
      const visible = this.#service.list(caller);
      const job = visible.find((candidate) => candidate.id === id);
      if (job) return { job, caller, agent };
    }
    return undefined;
  }
}

/**
 * Calls a tool on the plugin's own behalf, through the host's policies.
 * @param {Context} ctx
 * @param {string} name
 * @param {object} args
 */
export function callTool(ctx, name, args) {
  // A tool that belongs to a preset is visible only to that preset's agents.
  const agent = [undefined, ...ctx.agents.list()].find((scope) => ctx.tools.get(name, scope));
  return ctx.tools.execute({
    callId: /** @type {any} */ (OWN_CALL + randomUUID()),
    name,
    arguments: args,
    agent,
    // In code mode, a call with no parent is taken for the model's own, and finds no tools.
    parent: /** @type {any} */ (Symbol('ostler')),
    signal: AbortSignal.timeout(TOOL_MS),
  });
}

/** @param {import('../types.js').ToolExecution} exec */
export function isOwnCall(exec) {
  return exec.callId.startsWith(OWN_CALL);
}

/**
 * The host's verdict on a web request, in the versions that give one.
 * @param {Context} ctx
 * @param {import('node:http').IncomingMessage} request
 * @returns {boolean | undefined}
 */
export function hostTrusts(ctx, request) {
  /** @type {any} */
  const connection = ctx.get('connection');
  return connection?.requestRejection && connection.requestRejection(request) === undefined;
}

/** @param {Job | undefined} job */
function isLive(job) {
  return job?.status === 'running' || job?.status === 'stopping';
}
