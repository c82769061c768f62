// The session's sandbox, and the retry in a wider one, by the host's own rules and in its words.

import fs from 'node:fs';
import path from 'node:path';
import {
  approveEscalation,
  ESCALATION_TARGETS,
  escalationHintMarker,
  sandboxDenialMarker,
  validateEscalationArgs,
} from '@deepseek-ai/dsh-sandbox';
import { workingDirectory } from '../core/host.js';
import { say } from '../core/words.js';

export const ESCALATION_PARAMETERS = /** @type {const} */ ({
  sandbox_permissions: {
    type: 'string',
    enum: ESCALATION_TARGETS,
    description: say('WIDER_SANDBOX'),
  },
  justification: {
    type: 'string',
    description: say('JUSTIFICATION'),
  },
});

/**
 * Turns a call into a request to the host's shell service. Rejects unless it may run.
 * @param {import('../types.js').Context} ctx one that injects `shell`
 * @param {{command: string, cwd?: string, sandbox_permissions?: string, justification?: string}} args
 * @param {import('../types.js').ToolExecution} exec
 * @returns {Promise<import('@deepseek-ai/dsh-shell').ShellExecRequest>}
 */
export async function requestFor(ctx, args, exec) {
  const { command, cwd, justification = '' } = args;
  if (command.trim() === '') throw new Error(say('EMPTY_COMMAND'));
  let sandboxPolicy = policyOf(ctx, exec);
  // Some models fill in every parameter, with the present mode and an empty reason.
  const isPresentMode = sandboxPolicy !== undefined && args.sandbox_permissions === sandboxPolicy.mode;
  const requestedMode = isPresentMode ? undefined : args.sandbox_permissions;
  if (!isPresentMode && (requestedMode !== undefined || justification.trim() !== '')) {
    validateEscalationArgs(requestedMode, args.justification);
  }

  const workdir = path.resolve(await workingDirectory(ctx, exec, sandboxPolicy?.workspaceRoot), cwd ?? '');
  if (!fs.statSync(workdir, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(say('NO_FOLDER', { folder: workdir }));
  }

  if (requestedMode !== undefined) {
    if (!sandboxPolicy) throw new Error(say('NO_SANDBOX'));
    const { agent, callId, name: toolName, signal } = exec;
    const mode = await approveEscalation(
      { requestedMode, justification, effectiveMode: sandboxPolicy.mode, subject: 'command' },
      { approver: ctx.get('approval'), agent, callId, toolName, signal },
    );
    sandboxPolicy = { ...sandboxPolicy, mode };
  }
  return { command, workdir, sandboxPolicy, dshEnv: ctx.get('shellEnv')?.collect(exec) };
}

/** @param {import('@deepseek-ai/dsh-shell').ShellProcess} child one that has ended */
export function sandboxLines({ sandbox }) {
  if (sandbox?.runnerFailed) return [say('SANDBOX_FAILED', { mode: sandbox.mode })];
  return sandbox?.denied ? [sandboxDenialMarker(sandbox.mode), escalationHintMarker('command')] : [];
}

/**
 * @param {import('../types.js').Context} ctx
 * @param {import('../types.js').ToolExecution} exec
 */
function policyOf(ctx, { agent }) {
  if (ctx.shell.sandboxMode === undefined) return undefined;
  const policies = ctx.get('sandboxPolicy');
  if (!policies) throw new Error("DSH's shell confines commands, but there is no sandboxPolicy service");
  return policies.resolve({ session: agent?.session });
}
