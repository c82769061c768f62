// Written by `ostler setup opencode`. It turns the events of OpenCode 1 and 2 into calls of `ostler hook`,
// and decides nothing. If a call fails, OpenCode goes on as if there were no plugin.

import childProcess from 'node:child_process';

const BINARY = 'ostler';
const TIME_LIMIT_MS = 10_000;
/** Enough of a result's end to show why a command failed. */
const RESULT_CHARACTERS = 8000;

/**
 * @typedef {object} Answer
 * @property {string} [session]
 * @property {string} [reason]
 * @property {object[]} [launches]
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
    const child = childProcess.spawn(BINARY, ['hook', 'opencode', ...options], {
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

/** What both versions have in common. Each `id` is OpenCode's own, of a conversation or a subagent. */
class Conversations {
  /** @type {Map<string, string>} A subagent shares the session of the conversation that it works for. */
  #parents = new Map();
  /** @type {Map<string, Promise<Answer>>} */
  #starts = new Map();
  /** @type {Map<string, string | undefined>} ostler's session, for as long as ostler has answered the last call. */
  #sessions = new Map();
  /** @type {Map<string, object[] | undefined>} */
  #launches = new Map();
  #directory;

  /** @param {string} directory */
  constructor(directory) {
    this.#directory = directory;
  }

  /** @param {string} id */
  topOf(id) {
    return this.#parents.get(id) ?? id;
  }

  /** @param {string} id */
  sessionOf(id) {
    return this.#sessions.get(this.topOf(id));
  }

  /** @param {string | undefined} session ostler's */
  withSession(session) {
    return session && [...this.#sessions].find(([, own]) => own === session)?.[0];
  }

  /**
   * @param {string} id
   * @param {string} [parentId]
   */
  noteParent(id, parentId) {
    if (parentId) this.#parents.set(id, this.topOf(parentId));
  }

  /**
   * It is asked for once, so that it stays the same throughout a conversation.
   * @param {string} id
   */
  async briefing(id) {
    const start = this.#starts.get(this.topOf(id)) ?? this.#call('SessionStart', id);
    this.#starts.set(this.topOf(id), start);
    return (await start).hookSpecificOutput?.additionalContext;
  }

  /** @param {string} id */
  async beginTurn(id) {
    await this.briefing(id);
    const { session, launches } = await this.#call('UserPromptSubmit', id);
    this.#sessions.set(this.topOf(id), session);
    this.#launches.set(this.topOf(id), launches);
  }

  /**
   * @param {string} id
   * @returns {Promise<string | undefined>} a notice to wake the model with, whenever one comes
   */
  async endTurn(id) {
    return (await this.#call('Stop', id, { launches: this.#launches.get(id), cwd: this.#directory }, '--wake')).reason;
  }

  /** @param {string} id */
  async delete(id) {
    if (this.#starts.delete(id)) await this.#call('SessionEnd', id, { reason: 'deleted' });
    for (const kept of [this.#parents, this.#sessions, this.#launches]) kept.delete(id);
  }

  /**
   * Throws the reason if the call is refused.
   * @param {string} id
   * @param {string} tool
   * @param {unknown} input
   */
  async beforeTool(id, tool, input) {
    const { session, hookSpecificOutput } = await this.#call('PreToolUse', id, toolFields(tool, input));
    this.#sessions.set(this.topOf(id), session);
    if (hookSpecificOutput?.permissionDecisionReason) throw new Error(hookSpecificOutput.permissionDecisionReason);
  }

  /**
   * @param {string} id
   * @param {string} tool
   * @param {unknown} input
   * @param {string} output
   * @returns {Promise<string | undefined>} what to add to the result
   */
  async afterTool(id, tool, input, output) {
    const fields = { ...toolFields(tool, input), tool_response: output.slice(-RESULT_CHARACTERS) };
    return (await this.#call('PostToolUse', id, fields)).hookSpecificOutput?.additionalContext;
  }

  /**
   * @param {string} name
   * @param {string} id
   * @param {object} [fields]
   * @param {string[]} options
   */
  #call(name, id, fields, ...options) {
    const agent_id = this.#parents.has(id) ? id : undefined;
    return hook({ hook_event_name: name, session_id: this.topOf(id), agent_id, ...fields }, ...options);
  }
}

/**
 * @param {string} tool
 * @param {unknown} input
 */
function toolFields(tool, input) {
  const { command, background } = Object(input);
  return { tool_name: tool, tool_input: { command, background } };
}

/**
 * Puts ostler in front of the shell tool's process, which starts after the permission check. OpenCode's own
 * `shell` setting would also replace the shell of the person's terminals.
 * @param {(file: string, args: string[], options: childProcess.SpawnOptions) => [string, string[]] | undefined} recognise
 *   gives the conversation and the words of a command
 * @returns {() => void} what undoes it
 */
function leaseCommands(recognise) {
  const { spawn } = childProcess;
  let isOn = process.platform !== 'win32';
  /** @param {any[]} given */
  function leasing(...given) {
    const [file, args, options] = given;
    const command = isOn && Array.isArray(args) && options?.detached && recognise(file, args, options);
    if (!command) return Reflect.apply(spawn, childProcess, given);
    const [conversation, words] = command;
    return spawn(BINARY, ['hook', 'opencode', `--conversation=${conversation}`, '--', ...words], { ...options, shell: false });
  }
  Object.assign(childProcess, { spawn: leasing });
  return () => {
    isOn = false;
    // Another plugin may have wrapped it since.
    if (childProcess.spawn === leasing) Object.assign(childProcess, { spawn });
  };
}

/** @type {import('./types.js').Version1} */
async function server({ client, directory }) {
  const conversations = new Conversations(directory);
  /** @type {Map<string, import('./types.js').Choice>} */
  const lastPrompts = new Map();
  const stopLeasing = leaseCommands((script, _, { shell, env }) => {
    const conversation = conversations.withSession(env?.OSTLER_SESSION);
    return conversation && typeof shell === 'string' ? [conversation, [shell, '-c', script]] : undefined;
  });

  /** @param {string} id */
  async function wakeOnNotice(id) {
    const text = await conversations.endTurn(id);
    // Without these, the new turn would fall to the default agent, which may be allowed more.
    const { agent, model } = lastPrompts.get(id) ?? {};
    if (text) await client.session.promptAsync({ path: { id }, body: { agent, model, parts: [{ type: 'text', text }] } });
  }

  return {
    dispose: async () => stopLeasing(),

    async event({ event: { type, properties } }) {
      const id = properties.sessionID ?? properties.info?.id ?? '';
      if (type === 'session.created') conversations.noteParent(id, properties.info?.parentID);
      else if (type === 'session.deleted') await conversations.delete(id);
      else if (type === 'session.idle' && lastPrompts.has(id)) wakeOnNotice(id).catch(() => {});
    },

    async 'chat.message'({ sessionID }, { message: { agent, model } }) {
      if (conversations.topOf(sessionID) !== sessionID) return;
      lastPrompts.set(sessionID, { agent, model });
      await conversations.beginTurn(sessionID);
    },

    async 'experimental.chat.system.transform'({ sessionID }, { system }) {
      const briefing = sessionID && (await conversations.briefing(sessionID));
      // Some providers take only one system message.
      if (briefing) system.push([...system.splice(-1), briefing].join('\n\n'));
    },

    async 'shell.env'({ sessionID }, { env }) {
      const session = sessionID && conversations.sessionOf(sessionID);
      if (session) env.OSTLER_SESSION = session;
    },

    'tool.execute.before': ({ tool, sessionID }, { args }) => conversations.beforeTool(sessionID, tool, args),

    async 'tool.execute.after'({ tool, sessionID, args }, result) {
      // The result of an MCP tool has another shape. A notice then waits for the next chance.
      if (typeof result?.output !== 'string') return;
      const notice = await conversations.afterTool(sessionID, tool, args, result.output);
      if (notice) result.output += `\n\n${notice}`;
    },
  };
}

/** @type {import('./types.js').Version2} */
async function setup({ location, session, tool, event }) {
  const conversations = new Conversations(location.directory);
  /** @type {Set<string>} A subagent may work on after its conversation's turn. */
  const working = new Set();
  const stopLeasing = leaseCommands((shell, args, { env }) => {
    const id = env?.OPENCODE_SESSION_ID ?? '';
    const isCommand = conversations.sessionOf(id) && args.length === 2 && args[0] === '-c';
    return isCommand ? [conversations.topOf(id), [shell, ...args]] : undefined;
  });

  await session.hook('context', async ({ sessionID, system }) => {
    if (!working.has(sessionID)) {
      working.add(sessionID);
      conversations.noteParent(sessionID, (await session.get({ sessionID }).catch(() => undefined))?.parentID);
      await conversations.beginTurn(sessionID);
    }
    const text = await conversations.briefing(sessionID);
    if (text) system.push({ type: 'text', text });
  });
  await tool.hook('execute.before', (call) => conversations.beforeTool(call.sessionID, call.tool, call.input));
  await tool.hook('execute.after', async (call) => {
    const { result } = call;
    if (!Array.isArray(result?.content)) return;
    const output = result.content.map((part) => part.text ?? '').join('\n');
    const text = await conversations.afterTool(call.sessionID, call.tool, call.input, output);
    if (text) call.result = { ...result, content: [...result.content, { type: 'text', text }] };
  });

  /** @param {string} sessionID */
  async function wakeOnNotice(sessionID) {
    if ([...working].some((id) => conversations.topOf(id) === sessionID)) return;
    const text = await conversations.endTurn(sessionID);
    if (text) await session.synthetic({ sessionID, text });
  }

  const stopping = new AbortController();
  async function follow() {
    for await (const { type, data } of event.subscribe({ signal: stopping.signal })) {
      const id = data?.sessionID ?? '';
      if (type === 'session.deleted') void conversations.delete(id);
      else if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type) && working.delete(id)) {
        wakeOnNotice(conversations.topOf(id)).catch(() => {});
      }
    }
  }
  follow().catch(() => {});
  return () => {
    stopping.abort();
    stopLeasing();
  };
}

export default { id: 'ostler', server, setup };
