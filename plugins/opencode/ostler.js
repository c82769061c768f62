// Written by `ostler setup opencode`. It turns OpenCode's events into calls of `ostler hook`, and
// decides nothing. If a call fails, OpenCode goes on as if there were no plugin.

import { spawn } from 'node:child_process';

const BINARY = 'ostler';
const TIME_LIMIT_MS = 10_000;

/**
 * @typedef {object} Answer
 * @property {string} [session]
 * @property {string} [reason]
 * @property {{permissionDecisionReason?: string, additionalContext?: string}} [hookSpecificOutput]
 */

/**
 * @param {object} input
 * @param {string[]} options
 * @returns {Promise<Answer>}
 */
function hook(input, ...options) {
  /** @type {Promise<string>} */
  const printed = new Promise((resolve, reject) => {
    const child = spawn(BINARY, ['hook', 'opencode', ...options], {
      stdio: ['pipe', 'pipe', 'ignore'],
      windowsHide: true,
    });
    // Nothing waits for a watcher, so only that may take its time.
    if (!options.includes('--wake')) {
      const giveUp = () => {
        child.kill('SIGKILL');
        reject(new Error('ostler does not answer'));
      };
      const timer = setTimeout(giveUp, TIME_LIMIT_MS).unref();
      child.on('close', () => clearTimeout(timer));
    }
    let text = '';
    child.stdout.setEncoding('utf8').on('data', (chunk) => (text += chunk));
    child.on('error', reject).on('close', () => resolve(text));
    child.stdin.on('error', reject).end(JSON.stringify(input));
  });
  return printed.then((text) => JSON.parse(text) ?? {}).catch(() => ({}));
}

/** @type {import('./types.js').Plugin} */
export const Ostler = async ({ client }) => {
  /** @type {Map<string, string>} A subagent shares the session of the conversation that it works for. */
  const conversations = new Map();
  /** @type {Map<string, string>} ostler's session, by conversation */
  const sessions = new Map();
  /** @type {Map<string, import('./types.js').Choice>} */
  const lastPrompts = new Map();

  /** @param {string} id */
  const conversationOf = (id) => conversations.get(id) ?? id;

  /**
   * @param {string} name
   * @param {string} id
   * @param {object} [fields]
   */
  const inputOf = (name, id, fields) => ({
    hook_event_name: name,
    session_id: conversationOf(id),
    agent_id: conversations.has(id) ? id : undefined,
    ...fields,
  });

  /** @param {string} id */
  async function open(id) {
    const session = sessions.get(conversationOf(id)) ?? (await hook(inputOf('SessionStart', id))).session;
    if (session) sessions.set(conversationOf(id), session);
    return session;
  }

  /** @param {string} id */
  async function wakeOnNotice(id) {
    const { reason } = await hook(inputOf('Stop', id), '--wake');
    if (!reason) return;
    // Without these, the new turn would fall to the default agent, which may be allowed more.
    const { agent, model } = lastPrompts.get(id) ?? {};
    await client.session.promptAsync({ path: { id }, body: { agent, model, parts: [{ type: 'text', text: reason }] } });
  }

  return {
    async event({ event: { type, properties } }) {
      const id = properties.sessionID ?? properties.info?.id ?? '';
      if (type === 'session.created' && properties.info?.parentID) {
        conversations.set(id, conversationOf(properties.info.parentID));
      } else if (type === 'session.idle' && sessions.has(id)) {
        wakeOnNotice(id).catch(() => {});
      } else if (type === 'session.deleted' && sessions.delete(id)) {
        await hook(inputOf('SessionEnd', id, { reason: 'deleted' }));
      }
    },

    async 'chat.message'({ sessionID }, { message: { agent, model } }) {
      lastPrompts.set(sessionID, { agent, model });
      await open(sessionID);
      if (!conversations.has(sessionID)) await hook(inputOf('UserPromptSubmit', sessionID));
    },

    async 'shell.env'({ sessionID }, { env }) {
      const session = sessionID && (await open(sessionID));
      if (session) env.OSTLER_SESSION = session;
    },

    async 'tool.execute.before'({ tool, sessionID }, { args }) {
      const fields = { tool_name: tool, tool_input: { command: args?.command } };
      const { hookSpecificOutput } = await hook(inputOf('PreToolUse', sessionID, fields));
      const refusal = hookSpecificOutput?.permissionDecisionReason;
      if (refusal) throw new Error(refusal);
    },

    async 'tool.execute.after'({ tool, sessionID, args }, result) {
      // The result of an MCP tool has another shape. A notice then waits for the next chance.
      if (typeof result?.output !== 'string') return;
      const fields = { tool_name: tool, tool_input: { command: args?.command } };
      const notice = (await hook(inputOf('PostToolUse', sessionID, fields))).hookSpecificOutput?.additionalContext;
      if (notice) result.output += `\n\n${notice}`;
    },
  };
};
