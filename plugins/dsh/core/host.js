// All that differs between versions of DSH. Only 0.1.0-rc.8 publishes its types, so the shapes of
// 0.2.1 are written out here. A host that has neither shape makes these functions throw.

import { randomUUID } from 'node:crypto';

const TOOL_MS = 20_000;
const JOB_STOP_MS = 5000;
const OWN_CALL = 'ostler-';
const NEWEST_LOG_FORMAT = 4;

/**
 * @typedef {import('../types.js').Context} Context
 * @typedef {import('../types.js').Agent} Agent
 * @typedef {import('../types.js').ToolExecution} ToolExecution
 * @typedef {import('../types.js').UserMessage} UserMessage
 * @typedef {import('@deepseek-ai/dsh-jobs').JobHooks} JobHooks
 * @typedef {import('@deepseek-ai/dsh-shell').ShellExecRequest} ShellRequest
 * @typedef {import('@deepseek-ai/dsh-shell').ShellProcess} ShellProcess
 */

export const VERSION = await readVersion();
export const IS_TESTED = /^(0\.1\.0-rc\.8|0\.2\.1(-rc\.\d+)?)$/.test(VERSION ?? '');

/** All of DSH's packages have its version. */
async function readVersion() {
  try {
    const manifest = await import('@deepseek-ai/dsh-tools/package.json', { with: { type: 'json' } });
    return manifest.default.version;
  } catch {
    return null;
  }
}

// Messages

/**
 * The source of a message of ours. A log refuses the form of another format, and the conversation breaks.
 * @param {Agent} agent
 * @param {string} summary
 */
export function noticeSource(agent, summary) {
  const format = agent.session.header.version;
  if (!(format <= NEWEST_LOG_FORMAT)) throw new Error(`its conversations have the unknown format ${format}`);
  const producer = format === NEWEST_LOG_FORMAT ? { kind: 'plugin:ostler' } : { kind: 'plugin', plugin: 'ostler' };
  return /** @type {UserMessage['source']} */ ({ ...producer, form: 'notice', summary });
}

/**
 * The job whose end a message announces, if it is the host's notice of that.
 * @param {UserMessage} message
 */
export function announcedJobId({ source, content: [first] }) {
  /** @type {{kind: string, plugin?: string}} */
  const { kind, plugin = kind } = source;
  const isNotice = plugin === 'tool-jobs' && first?.type === 'text';
  return isNotice ? /^background job (\S+)/.exec(first.text)?.[1] : undefined;
}

/**
 * The id of the message, or of the call whose result, an event adds to a conversation.
 * @param {import('@deepseek-ai/dsh-session').SessionEvent} event
 * @returns {string | undefined}
 */
export function storedId(event) {
  if (event.type === 'user/message') return event.data.id;
  return event.type === 'tool/result' ? event.data.message.source.callId : undefined;
}

/**
 * A headless host exits with its agent's last answer, and a subagent is disposed of with its own.
 * @param {Context} ctx
 * @param {Agent | undefined} agent
 */
export function canBeWoken(ctx, agent) {
  return agent !== undefined && agent.session.header.origin !== 'subagent' && !ctx.get('headlessStartup');
}

// Processes

/**
 * Whether it is a terminal that the person opened in the page's sidebar.
 * @param {{argv: readonly string[], shellActivity?: boolean}} spec
 */
export function isPersonsTerminal(spec) {
  return spec.shellActivity === true;
}

/**
 * Keeps what `spawn` starts out of the systemd scope or Job Object that 0.2.1 would give it. The host
 * kills all that is in one when it stops a command or exits, the keeper and its pins included.
 * @template T
 * @param {object} provider the host's local subprocess provider
 * @param {() => T} spawn
 */
export function withoutHostContainment(provider, spawn) {
  const method = 'selectContainmentMode';
  Object.defineProperty(provider, method, { value: () => 'fallback', configurable: true });
  try {
    return spawn();
  } finally {
    Reflect.deleteProperty(provider, method);
  }
}

/**
 * Whether the pids that the agent's commands see are not the machine's. After 0.1.0, the sandbox on
 * Linux has a pid namespace.
 * @param {Context} ctx
 * @param {Agent | undefined} agent
 */
export function hasOwnPids(ctx, agent) {
  if (process.platform !== 'linux' || VERSION?.startsWith('0.1.0') || !ctx.get('shell')?.sandboxMode) return false;
  return ctx.get('sandboxPolicy')?.resolve({ session: agent?.session }).mode !== 'danger-full-access';
}

/** @typedef {(spec: object) => ShellProcess | Promise<ShellProcess>} Starter */

/**
 * @typedef {object} Shell
 * @property {(request: ShellRequest & {onExpiry?: 'none'}) => object} resolve
 * @property {Starter} [execute] in 0.2.1
 * @property {Starter} [start] in 0.1.0
 */

/**
 * Gives a function that starts a command with no time limit.
 * @param {Context} ctx one that injects `shell`
 * @returns {(request: ShellRequest) => Promise<ShellProcess>}
 */
export function shellStarter(ctx) {
  const shell = /** @type {Shell} */ (ctx.shell);
  const start = shell.execute ?? shell.start;
  if (!start || !shell.resolve) throw new Error('its shell service has no known way to start a command');
  return async (request) => start.call(shell, shell.resolve({ ...request, onExpiry: 'none' }));
}

/**
 * Where the host's own shell tool would run a command. From 0.2.1 the model can change that.
 * @param {Context} ctx
 * @param {ToolExecution} exec
 * @param {string | undefined} workspace the sandbox's
 */
export async function workingDirectory(ctx, { agent, signal }, workspace) {
  /** @type {{ensure(agent: Agent, signal: AbortSignal): Promise<string>} | undefined} */
  const service = ctx.get('workingDirectory');
  return (agent && (await service?.ensure(agent, signal))) ?? workspace ?? agent?.session.header.cwd ?? '';
}

// Jobs

/**
 * @typedef {{id: string, label: string, status: string}} Job
 * @typedef {Agent | string | undefined} Caller an agent in 0.1.0, and its id in 0.2.1
 * @typedef {{append(text: string): void}} LiveOutput what the page shows of a job, in 0.2.1
 */

/**
 * @typedef {object} JobSpec
 * @property {string} kind
 * @property {string} label
 * @property {Caller} owner
 * @property {{callId: string, rootCallId: string}} toolCall
 * @property {(output?: LiveOutput) => JobHooks} run
 */

/**
 * @typedef {object} JobService
 * @property {(spec: JobSpec) => string} start
 * @property {(caller: Caller) => Job[]} list
 * @property {(id: string, caller: Caller, reason: string) => unknown} kill
 * @property {(id: string, timeoutMs: number, caller: Caller) => Promise<Job>} wait
 * @property {{subscribe(filter: {owners: 'all'}, listener: (event: {type: string, job: Job}) => void): unknown}} [events] in 0.2.1
 * @property {(listener: (job: Job) => void) => unknown} [onJobDone] in 0.1.0
 */

/**
 * The job that a tool started, if it did. In 0.2.1, `bash` promotes a command that times out.
 * @param {import('../types.js').ToolExecutionResult} result
 */
export function startedJobId({ value }) {
  const { kind, jobId } = /** @type {{kind?: unknown, jobId?: unknown}} */ (value ?? {});
  return (kind === 'background' || kind === 'promoted') && jobId ? String(jobId) : undefined;
}

/** @param {string | undefined} reason that the host gives for cancelling a job */
export function meansOwnerIsGone(reason) {
  return reason === 'owner disposed';
}

export class Jobs {
  #ctx;
  #service;

  /** @param {Context} ctx one that has `jobs` */
  constructor(ctx) {
    this.#ctx = ctx;
    this.#service = /** @type {JobService} */ (/** @type {unknown} */ (ctx.get('jobs')));
  }

  /**
   * Makes a job of work that is under way. Throws if the host refuses it.
   * @param {{kind: string, label: string, exec: ToolExecution}} job
   * @param {JobSpec['run']} run
   * @returns {string} its id
   */
  adopt({ kind, label, exec: { agent, callId, rootCallId } }, run) {
    return this.#service.start({ kind, label, owner: this.#callerFor(agent), toolCall: { callId, rootCallId }, run });
  }

  /** @param {(id: string) => void} listener */
  onSettled(listener) {
    const service = this.#service;
    if (service.events) {
      service.events.subscribe({ owners: 'all' }, (event) => event.type === 'settled' && listener(event.job.id));
    } else if (service.onJobDone) {
      service.onJobDone((job) => listener(job.id));
    } else {
      throw new Error('its jobs service has no known way to say that a job has ended');
    }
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
   * Returns once the job has ended, and rejects if it does not. The host sends no notice of a job
   * that somebody waits for.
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
   * @param {Agent | undefined} agent
   * @returns {Caller}
   */
  #callerFor(agent) {
    return this.#service.onJobDone ? agent : agent?.id;
  }

  /**
   * Only its owner can see a job, and a lease may have changed hands.
   * @param {string} id
   */
  #find(id) {
    for (const agent of [undefined, ...this.#ctx.agents.list()]) {
      const caller = this.#callerFor(agent);
      const job = this.#service.list(caller).find((candidate) => candidate.id === id);
      if (job) return { job, caller, agent };
    }
    return undefined;
  }
}

/** @param {Job | undefined} job */
function isLive(job) {
  return job?.status === 'running' || job?.status === 'stopping';
}

// Tools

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
    callId: /** @type {ToolExecution['callId']} */ (OWN_CALL + randomUUID()),
    name,
    arguments: args,
    agent,
    // In code mode, a call with no parent is taken for the model's own, and finds no tools.
    parent: /** @type {ToolExecution['token']} */ (Symbol('ostler')),
    signal: AbortSignal.timeout(TOOL_MS),
  });
}

/** @param {ToolExecution} exec */
export function isOwnCall(exec) {
  return exec.callId.startsWith(OWN_CALL);
}

// Presets

/**
 * @typedef {{name?: string}} PresetRow
 * @typedef {{id: string, name?: string, description?: string, plugins: PresetRow[]}} Preset
 * @typedef {{options: {name: string, config?: Partial<Preset>}, disabled: boolean}} LoaderEntry
 */

/**
 * In 0.1.0 a preset is a folder. In 0.2.1 it is declared by a row of the profile, or by a plugin.
 * @param {Context} ctx one that injects `agentPresets`
 */
export function hasPresetFolders(ctx) {
  return 'roots' in ctx.agentPresets;
}

/**
 * Declares a preset for as long as `ctx` lasts, unless the user has declared one with its id.
 * @param {Context} ctx one that injects `agentPresets`
 * @param {Omit<Preset, 'plugins'>} preset
 * @param {(row: PresetRow) => boolean} keeps picks among the rows of the standard preset
 */
export async function declarePreset(ctx, preset, keeps) {
  const loader = /** @type {{entries(): Iterable<LoaderEntry>}} */ (/** @type {unknown} */ (ctx.get('loader')));
  const declared = [...loader.entries()]
    .filter(({ options, disabled }) => options.name === '@deepseek-ai/dsh-agent-preset' && !disabled)
    .map(({ options }) => options.config);
  if (declared.some((other) => other?.id === preset.id)) return;
  const rows = declared.find((other) => other?.id === 'standard')?.plugins;
  if (!rows) throw new Error('it has no standard preset to derive one from');
  const registry = /** @type {{register(preset: Preset): Promise<() => Promise<void>>}} */ (
    /** @type {unknown} */ (ctx.agentPresets)
  );
  const registering = registry.register({ ...preset, plugins: structuredClone(rows.filter(keeps)) });
  ctx.effect(() => () => registering.then((unregister) => unregister(), () => {}));
  await registering;
}

// The web server

/**
 * The host's verdict on a web request. 0.1.0 gives none.
 * @param {Context} ctx
 * @param {import('node:http').IncomingMessage} request
 */
export function hostTrusts(ctx, request) {
  /** @type {{requestRejection?: (request: import('node:http').IncomingMessage) => number | undefined} | undefined} */
  const connection = ctx.get('connection');
  return connection?.requestRejection && connection.requestRejection(request) === undefined;
}
