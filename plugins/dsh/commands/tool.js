// The tool `run_command`, and its section of the prompt.

import { defineTool } from '@deepseek-ai/dsh-tools';
import { shellStarter } from '../core/host.js';
import { milliseconds } from '../core/settings.js';
import { warn } from '../core/text.js';
import { parametersOf, refuseUnknown, say } from '../core/words.js';
import { DEFAULTS, RUN_COMMAND } from '../definitions.js';
import { Background } from './background.js';
import { startCommand } from './command.js';
import { ESCALATION_PARAMETERS, requestFor, sandboxLines } from './sandbox.js';

const NAME = RUN_COMMAND.name;
const MAX_LABEL_CHARACTERS = 500;
const BASH = { shell: 'bash', compare: 'cmp or sha256sum' };
const POWERSHELL = { shell: 'PowerShell', compare: 'Get-FileHash' };

/**
 * Neither text may depend on the turn or on a setting, or the model's cache would be lost.
 * @param {object} service the host's shell service
 */
function textsFor(service) {
  const dialect = 'pwshPath' in service ? POWERSHELL : BASH;
  return { description: RUN_COMMAND.description.replace('{shell}', dialect.shell), section: say('SHELL_ADVICE', dialect) };
}

const PARAMETERS = parametersOf(RUN_COMMAND);
const WITH_ESCALATION = { ...PARAMETERS, ...ESCALATION_PARAMETERS };
const REPLY = /** @type {const} */ ({
  type: 'object',
  additionalProperties: false,
  properties: {
    kind: { type: 'string', enum: ['foreground', 'background'], required: true },
    text: { type: 'string', required: true, description: 'The whole reply.' },
    output: { type: 'string', required: true },
    exitCode: { type: 'integer' },
    jobId: { type: 'string' },
  },
});

/**
 * @typedef {import('@deepseek-ai/dsh-tools').InferValue<typeof REPLY>} Reply
 * @typedef {import('./command.js').Command} Command
 * @typedef {Parameters<typeof requestFor>[1] & {description?: string}} Arguments
 */

const SETTINGS = { waitMsBeforeAsync: milliseconds(DEFAULTS.waitMsBeforeAsync) };

/** @param {import('../plugin.js').Plugin} plugin */
export function apply(plugin) {
  const { ctx, part, settings, calls, notices } = plugin;
  let waitMs = 0;
  settings.follow(part, SETTINGS, (config) => (waitMs = config.waitMsBeforeAsync));
  const background = new Background(plugin);
  /** @type {WeakMap<object, string>} by call. The host replaces the result of one that is aborted. */
  const replies = new WeakMap();

  /**
   * @param {import('../types.js').Context} scope one that injects `shell`
   * @param {ReturnType<typeof shellStarter>} start
   * @param {Arguments} args
   * @param {import('../types.js').ToolExecution} exec
   * @returns {Promise<Reply>}
   */
  async function run(scope, start, args, exec) {
    refuseUnknown(NAME, args, WITH_ESCALATION);
    if (!ctx.get('jobs')) throw new Error(`${NAME} needs DSH's jobs service, which is not loaded`);
    const request = await requestFor(scope, args, exec);
    exec.signal.throwIfAborted();
    const label = args.description?.trim().slice(0, MAX_LABEL_CHARACTERS);
    const command = await startCommand(plugin, () => start(request), { waitMs, label });
    const { child, leaseId = '' } = command;
    notices.followed.add(leaseId);
    let jobId;
    try {
      await windowOf(command, exec.signal);
      // This one look decides, so a command that ends with its window is reported once.
      if (child.status !== 'running' && waitMs > 0) {
        if (leaseId) notices.toldByResult(exec, leaseId);
        return await finished(command);
      }
      // The lease's label has its credentials masked.
      const { output, lines, listening, label: masked, command: line } = await command.read();
      const job = background.adopt(command, { label: masked || label || args.command, line: label && line }, exec);
      jobId = job.jobId;
      if (calls.current) calls.current.jobId = jobId;
      const text = [job.heading, ...(listening ? [listening] : []), ...lines].join('\n');
      replies.set(exec, text);
      return { kind: 'background', text, output, ...(jobId && { jobId }) };
    } finally {
      if (!jobId) notices.followed.delete(leaseId);
    }
  }

  /** @param {import('../types.js').Context} scope */
  function offer(scope) {
    const start = shellStarter(scope);
    const confines = scope.shell.sandboxMode !== undefined;
    const texts = textsFor(scope.shell);
    const tool = defineTool({
      name: NAME,
      description: texts.description,
      parameters: confines ? WITH_ESCALATION : PARAMETERS,
      output: { schema: REPLY, render: (_args, { text }) => [{ type: 'text', text }] },
      execute: (args, exec) => run(scope, start, /** @type {Arguments} */ (args), exec),
      presentCall(args) {
        const { command, cwd, description } = /** @type {Arguments} */ (args);
        return { card: 'terminal', title: command, cwd, description };
      },
      finalizeContent(exec, { isError, content }) {
        const text = replies.get(exec);
        return isError && text && exec.signal.aborted ? [{ type: 'text', text: `${text}\n` }, ...content] : undefined;
      },
    });
    scope.tools.register(tool);
    scope.systemPrompt.section({ name: `tool:${NAME}`, order: 105, text: texts.section });
  }

  ctx.inject(['shell', 'systemPrompt'], (scope) => void part.attempt(() => offer(scope)));
  const reportMissingShell = () => ctx.get('shell') || warn(`there is no ${NAME}, since DSH has no shell service`);
  ctx.get('loader')?.await().then(reportMissingShell).catch(() => {});
}

/**
 * Returns when the command ends, is promoted, or its call is aborted.
 * @param {Command} command
 * @param {AbortSignal} signal
 */
async function windowOf(command, signal) {
  const over = new AbortController();
  await Promise.race([command.child.done, command.promotion(AbortSignal.any([signal, over.signal]))]);
  over.abort();
}

/**
 * @param {Command} command
 * @returns {Promise<Reply>}
 */
async function finished(command) {
  const { output, lines } = await command.read();
  const { exitCode, signal } = command.child;
  if (exitCode === null && signal === null) throw new Error(say('DID_NOT_START', { why: output }));
  const status = signal ? say('KILLED', { signal }) : say('EXIT_CODE', { code: exitCode });
  const text = [...(lines.length > 0 ? lines : [say('NO_OUTPUT')]), ...sandboxLines(command.child), status].join('\n');
  return { kind: 'foreground', text, output, ...(exitCode !== null && { exitCode }) };
}
