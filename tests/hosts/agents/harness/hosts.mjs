// How each host is made to run offline against the scripted model.

import fs from 'node:fs';
import path from 'node:path';
import { call } from '../../harness/model.mjs';
import { chatCompletions } from '../../harness/wires.mjs';
import { generateContent, messages, responses } from './wires.mjs';

/**
 * @typedef {import('../../harness/world.mjs').World} World
 *
 * @typedef {object} Options
 * @property {boolean} [hasRules] the user's own rules allow `touch`, and forbid `mkdir`
 * @property {boolean} [hasGuard] a hook of the user's own forbids commands with the word `guarded`
 * @property {boolean} [isSandboxed]
 *
 * @typedef {object} Host
 * @property {string} name of its program
 * @property {string} [title] where two have one name
 * @property {string} [executable] within the installed packages, where another has taken its name
 * @property {import('../../harness/model.mjs').Wire} wire
 * @property {(world: World, url: string, options: Options) => NodeJS.ProcessEnv} configure
 * @property {(prompt: string, options: Options) => string[]} headless its arguments
 * @property {(prompt: string) => string[]} interactive
 * @property {(command: string, args?: object) => import('../../harness/model.mjs').Call} shell
 * @property {(agent: import('./index.mjs').Agent, world: World, argv: string[]) => unknown} addServer of MCP
 * @property {RegExp} ownProcesses their command lines
 * @property {string} clear what a user types to start a new conversation
 * @property {string} quit
 * @property {[RegExp, string][]} dialogs what it may ask a user, and the key that answers; the first match counts
 */

/**
 * @param {World} world
 * @param {string} file in the home folder
 * @param {string | object} contents
 */
function put(world, file, contents) {
  world.write(path.join(world.home, file), typeof contents === 'string' ? contents : JSON.stringify(contents, null, 2));
}

/**
 * @param {World} world
 * @param {string} file in the home folder
 * @param {object} settings
 */
function add(world, file, settings) {
  put(world, file, { ...JSON.parse(fs.readFileSync(path.join(world.home, file), 'utf8')), ...settings });
}

const REFUSAL = "The user's guard says no";
const GUARD = [{ hooks: [{ type: 'command', command: `grep -q guarded || exit 0; echo "${REFUSAL}" >&2; exit 2` }] }];
const GUARD_PLUGIN = `function guard({ command }) {
  if (command.includes('guarded')) throw new Error("${REFUSAL}");
}
export default {
  id: 'guard',
  server: async () => ({ 'tool.execute.before': async (_, { args }) => guard(args) }),
  setup: async ({ tool }) => void (await tool.hook('execute.before', ({ input }) => guard(input))),
};`;

/** @type {Host} */
export const claude = {
  name: 'claude',
  wire: messages,
  configure(world, url, { hasRules, hasGuard, isSandboxed = false }) {
    const rules = hasRules ? { allow: ['Bash(touch *)'], deny: ['Bash(mkdir *)'] } : { allow: ['Bash'] };
    put(world, '.claude/settings.json', {
      permissions: { defaultMode: 'default', disableAutoMode: 'disable', ...rules },
      sandbox: { enabled: isSandboxed },
      ...(hasGuard && { hooks: { PreToolUse: GUARD } }),
    });
    put(world, '.claude.json', {
      hasCompletedOnboarding: true,
      theme: 'dark',
      customApiKeyResponses: { approved: ['dummy'] },
      projects: { [world.work]: { hasTrustDialogAccepted: true } },
    });
    return {
      ANTHROPIC_API_KEY: 'dummy',
      ANTHROPIC_BASE_URL: url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      ENABLE_TOOL_SEARCH: 'false',
    };
  },
  headless: (prompt) => ['-p', prompt],
  interactive: (prompt) => [prompt],
  shell: (command, args) => call('Bash', { command, ...args }),
  addServer: (_, world, [command, ...args]) => add(world, '.claude.json', { mcpServers: { own: { command, args } } }),
  ownProcesses: /^\S*\/claude\.exe /,
  clear: '/clear',
  quit: '/exit',
  dialogs: [],
};

/** @type {Host} */
export const codex = {
  name: 'codex',
  wire: responses,
  configure(world, url, { hasRules, hasGuard, isSandboxed }) {
    const config = `model = "fake"
model_provider = "fake"
approval_policy = "never"
sandbox_mode = "${isSandboxed ? 'workspace-write' : 'danger-full-access'}"
check_for_update_on_startup = false
features.plugins = false
analytics.enabled = false
thread_unload_delay_secs = 1
projects."${world.work}".trust_level = "trusted"
model_providers.fake = { name = "fake", base_url = "${url}/v1", wire_api = "responses", env_key = "FAKE_KEY" }
`;
    put(world, '.codex/config.toml', config);
    if (hasRules) put(world, '.codex/rules/default.rules', 'prefix_rule(pattern=["mkdir"], decision="forbidden")\n');
    if (hasGuard) put(world, '.codex/hooks.json', { hooks: { PreToolUse: GUARD } });
    return { FAKE_KEY: 'dummy' };
  },
  // Only the terminal interface can be told to trust a hook.
  headless: (prompt) => ['exec', '--skip-git-repo-check', '--dangerously-bypass-hook-trust', prompt],
  interactive: (prompt) => [prompt],
  shell: (cmd, args) => call('exec_command', { cmd, yield_time_ms: 30_000, login: false, ...args }),
  addServer: (agent, world, argv) => world.run([agent.program, 'mcp', 'add', 'own', '--', ...argv]),
  ownProcesses: /^(node )?\S*\/codex(\.js)? /,
  clear: '/new',
  quit: '/exit',
  // An early key can be lost, so Enter waits until the choice shows.
  dialogs: [
    [/› 2\. Trust all and continue/, 'Enter'],
    [/Trust all and continue/, '2'],
  ],
};

/** @type {Host} */
export const gemini = {
  name: 'gemini',
  wire: generateContent,
  configure(world, url, { hasRules, hasGuard }) {
    put(world, '.gemini/settings.json', {
      security: { auth: { selectedType: 'gemini-api-key' }, folderTrust: { enabled: false } },
      general: { enableAutoUpdate: false },
      privacy: { usageStatisticsEnabled: false },
      model: { name: 'gemini-2.5-flash', disableLoopDetection: true },
      ...(hasGuard && { hooks: { BeforeTool: GUARD } }),
    });
    const rule = (prefix, decision) =>
      `[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "${prefix}"\ndecision = "${decision}"\npriority = 100\n`;
    if (hasRules) put(world, '.gemini/policies/own.toml', rule('touch', 'allow') + rule('mkdir', 'deny'));
    return { GEMINI_API_KEY: 'dummy', GOOGLE_GEMINI_BASE_URL: url };
  },
  headless: (prompt, { hasRules }) => [...(hasRules ? [] : ['--yolo']), '-p', prompt],
  interactive: (prompt) => ['--yolo', '-i', prompt],
  shell: (command, args) => call('run_shell_command', { command, ...args }),
  addServer: (_, world, [command, ...args]) => add(world, '.gemini/settings.json', { mcpServers: { own: { command, args } } }),
  ownProcesses: /^\S*node .*\/gemini\.js /,
  clear: '/clear',
  quit: '/quit',
  dialogs: [],
};

/** @type {Host} */
export const opencode = {
  name: 'opencode',
  wire: chatCompletions,
  configure(world, url, { hasRules, hasGuard }) {
    const options = { baseURL: `${url}/v1`, apiKey: 'dummy' };
    put(world, '.config/opencode/opencode.json', {
      model: 'fake/fake',
      // Version 2's terminal may send the first prompt before it has read `model`, to the first model that it knows.
      enabled_providers: ['fake'],
      autoupdate: false,
      provider: { fake: { npm: '@ai-sdk/openai-compatible', options, models: { fake: {} } } },
      permission: hasRules ? { bash: { '*': 'ask', 'touch *': 'allow', 'mkdir *': 'deny' } } : 'allow',
    });
    if (hasGuard) put(world, '.config/opencode/plugins/guard.js', GUARD_PLUGIN);
    return { OPENCODE_DISABLE_MODELS_FETCH: '1', OPENCODE_DISABLE_DEFAULT_PLUGINS: '1', npm_config_offline: 'true' };
  },
  headless: (prompt) => ['run', prompt],
  interactive: (prompt) => ['--prompt', prompt],
  shell: (command) => call('bash', { command, description: 'Scripted command' }),
  addServer: (_, world, command) => add(world, '.config/opencode/opencode.json', { mcp: { own: { type: 'local', command } } }),
  ownProcesses: /^\S*\/opencode\.exe /,
  clear: '/new',
  quit: '/exit',
  dialogs: [],
};

/** @type {Host} */
export const opencode2 = {
  ...opencode,
  title: 'opencode 2',
  executable: '@opencode/cli/bin/opencode.exe',
  shell: (command, args) => call('shell', { command, ...args }),
  ownProcesses: /^\S*\/opencode(\.exe)? /,
};

export const HOSTS = [claude, codex, gemini, opencode];
