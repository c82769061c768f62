// What Claude Code alone has: a lease for each command, and sessions in the background.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {
  claude,
  editJson,
  eventually,
  exists,
  findProcess,
  LAUNCHER,
  processes,
  sleepers,
  testOn,
  waitFor,
} from './harness/index.mjs';

const MCP_SERVER = path.join(import.meta.dirname, '../harness/mcp-server.mjs');

const SURROUNDINGS = `env | grep -Ev '^(OSTLER_(SESSION|LEASE)|CLAUDE_PID|CLAUDE_CODE_(SESSION_ID|MESSAGING_.*|CHILD_NOTES_DIR))=' | sort
echo "$0 $- $# $(umask)"; shopt -p; alias; declare -F; grep SigIgn /proc/self/status; ls /proc/self/fd
from_profile; from_hook; bash -c exported; no-such-program`;

/**
 * @param {import('./harness/index.mjs').World} world
 * @param {string} command
 */
const startHook = (world, command) =>
  editJson(`${world.home}/.claude/settings.json`, (settings) => {
    settings.hooks = { SessionStart: [{ hooks: [{ type: 'command', command }] }] };
  });

/** @param {import('./harness/index.mjs').World} world */
const labels = async (world) => (await world.ostler('list', '--all')).leases.map(({ label }) => label);

testOn([claude], 'a command with a lease finds the same shell as one without ostler', async (agent, world) => {
  Object.assign(world.env, {
    'spring.profiles.active': 'dev',
    'API-URL': 'http://localhost',
    'BASH_FUNC_exported%%': '() { echo an exported function; }',
  });
  // Under pnpm the program is a script for sh, which would drop those variables itself.
  agent.program = fs.realpathSync(path.join(agent.program, '../../@anthropic-ai/claude-code/bin/claude.exe'));
  world.write(`${world.home}/.bashrc`, 'from_profile() { echo from the profile; }; alias ll="ls -l"');
  world.write('env.sh', 'echo sourced; export LIST=x:$LIST; from_hook() { echo from a hook; }\n');
  startHook(world, 'cat env.sh >>"$CLAUDE_ENV_FILE"');
  const quotes = "it's 'a' 'b'\n".repeat(2500) + 'and plain words\n'.repeat(1600);
  const observe = async () => {
    const seen = [];
    await agent.run([
      agent.shell(SURROUNDINGS),
      ({ result }) => void seen.push(result),
      agent.shell(`cat >quotes <<'END'\n${quotes}END`),
      () => assert.equal(fs.readFileSync(`${world.work}/quotes`, 'utf8'), quotes),
    ]);
    fs.rmSync(`${world.work}/quotes`);
    return seen[0];
  };
  const bare = await observe();
  assert.match(bare, /API-URL=[^]*spring\.profiles[^]*from the profile\nfrom a hook\nan exported function/);
  await agent.setUp();
  assert.equal(await observe(), bare);
  assert.equal((await labels(world)).length, 2);
});

testOn([claude], 'a script of the user that comes before ours still runs once', async (agent, world) => {
  world.env.CLAUDE_ENV_FILE = world.write('env.sh', 'echo sourced\n');
  await agent.setUp();
  await agent.run([
    agent.shell('ostler start --wait 0s -- sleep 301 >/dev/null 2>&1; true'),
    ({ result }) => assert.deepEqual([result, sleepers()], ['sourced', [301]]),
  ]);
  await eventually(() => assert.deepEqual(sleepers(), []));
});

testOn([claude], "commands get a lease under zsh, and behind a shell prefix of the user's", async (agent, world) => {
  await agent.setUp();
  world.env.SHELL = '/bin/zsh';
  await agent.run([agent.shell('echo "in ${ZSH_NAME}"'), ({ result }) => assert.equal(result, 'in zsh')]);
  world.env.SHELL = '/bin/bash';
  world.env.CLAUDE_CODE_SHELL_PREFIX = world.write('audit', '#!/bin/bash\nbash -c "$1"\nexit\n', 0o755);
  await agent.run([agent.shell('echo audited'), ({ result }) => assert.equal(result, 'audited')]);
  assert.deepEqual((await labels(world)).sort(), ['echo "in ${ZSH_NAME}"', 'echo audited']);
});

testOn([claude], 'what a shell runs as it starts runs once', async (agent, world) => {
  const gives = (command, expected) =>
    agent.run([agent.shell(command), ({ result }) => assert.equal(result, expected)]);
  await agent.setUp();
  world.env.SHELL = '/bin/zsh';
  world.write(`${world.home}/.zshenv`, 'echo hello; export LIST=p:$LIST; own=kept\n');
  await gives('echo $LIST $own', 'hello\np: kept');
  world.write(`${world.home}/.zshenv`, '# Only exports.\nexport LIST=p:$LIST\n');
  await gives('echo $LIST $options[rcs]', 'p: on');
  world.env.SHELL = '/bin/bash';
  world.write(`${world.home}/.bashrc`, 'export LIST=rc:$LIST\n');
  await gives('echo "$LIST"', 'rc:');
  world.env.SHLVL = '1';
  world.env.BASH_ENV = world.write('early.sh', 'export LIST=p:$LIST\n');
  await gives('echo $LIST', 'p:');
  assert.deepEqual((await labels(world)).sort(), ['echo "$LIST"', 'echo $LIST $options[rcs]']);
});

for (const shell of ['bash', 'zsh']) {
  testOn([claude], `in ${shell}, a command with pgrep or pkill has a lease, and finds no process of ostler`, async (agent, world) => {
    const asks = 'pgrep -f my-dev-server && echo running || echo stopped';
    const kills = 'sleep 311 & until pgrep -x sleep >/dev/null; do :; done; pkill -f "sleep 31[1]"; echo rc $?';
    const prints = 'env | grep -c COMMAND_TEXT; : pgrep';
    world.env.SHELL = `/bin/${shell}`;
    await agent.setUp();
    await agent.run([
      agent.shell(asks),
      ({ result }) => assert.equal(result, 'stopped'),
      agent.shell(kills),
      ({ result }) => assert.match(result, /^rc 0$/m),
      agent.shell(prints),
      ({ result }) => assert.equal(result, '0'),
    ]);
    assert.deepEqual((await labels(world)).sort(), [prints, asks, kills]);
  });
}

testOn(
  [claude],
  'what needed no approval still needs none, and subagents and tasks get leases too',
  async (agent, world) => {
    await agent.setUp();
    const prompt = world.model.script([agent.shell('touch by-subagent')]);
    await agent.run([
      agent.shell('ls'),
      { tool: 'Agent', args: { description: 'Scripted subagent', prompt, run_in_background: false } },
      claude.shell('touch by-task', { run_in_background: true }),
      () => waitFor('both', () => exists(world, 'by-subagent') && exists(world, 'by-task')),
    ]);
    assert.deepEqual((await labels(world)).sort(), ['ls', 'touch by-subagent', 'touch by-task']);
  },
  { hasRules: true },
);

testOn([claude], 'a resumed conversation has leases for as long as ostler is set up', async (agent, world) => {
  const resume = (command) =>
    world.run([agent.program, '--continue', '-p', world.model.script([agent.shell(command)])]);
  await agent.setUp();
  await agent.run([agent.shell('touch first')]);
  await resume('touch second');
  await agent.setUp('--remove');
  await resume('touch third');
  assert.ok(exists(world, 'third'));
  assert.deepEqual((await labels(world)).sort(), ['touch first', 'touch second']);
});

testOn([claude], 'commands and MCP servers work as before', async (agent, world) => {
  await agent.setUp();
  await world.run([agent.program, 'mcp', 'add', '--scope', 'user', 'idle', '--', 'node', MCP_SERVER, '60']);
  await agent.run([
    agent.shell('mkdir inner; cd inner'),
    agent.shell('echo "in $PWD"; echo warned >&2; exit 7'),
    ({ result }) => assert.match(result, /^Exit code 7\nin .*\/inner\nwarned$/),
    () => {
      const server = findProcess(`node ${MCP_SERVER} 60`);
      assert.match(processes().find(({ pid }) => pid === server.parent).command, claude.ownProcesses);
    },
    claude.shell('sleep 301', { run_in_background: true }),
    async ({ result }) => {
      await waitFor('the task', () => findProcess('sleep 301'));
      return { tool: 'TaskStop', args: { task_id: /ID: (\w+)/.exec(result)[1] } };
    },
    () =>
      eventually(async () => {
        const { leases } = await world.ostler('list');
        assert.deepEqual([sleepers(), leases.map(({ label }) => label)], [[], ['sleep 60']]);
      }),
  ]);
});

testOn([claude], 'a session in the background outlives the launch that started it', async (agent, world) => {
  await agent.setUp();
  const { promise: launchHasEnded, resolve } = Promise.withResolvers();
  const prompt = world.model.script([() => launchHasEnded, agent.shell('setsid -f sleep 301 >/dev/null 2>&1')]);
  const { stdout, stderr } = await world.start([...LAUNCHER, agent.program, '--bg', prompt]).exited();
  assert.match(stderr, /^ostler: spared .*claude/m);
  resolve();
  await waitFor('its command', () => findProcess('sleep 301'));

  await world.run([agent.program, 'stop', /claude stop (\w+)/.exec(stdout)[1]]);
  await eventually(() => assert.deepEqual(sleepers(), []));
});
