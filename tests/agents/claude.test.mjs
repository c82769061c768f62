// What Claude Code alone has: a shell prefix around all that it runs, and sessions in the background.

import assert from 'node:assert/strict';
import path from 'node:path';
import { claude, eventually, findProcess, LAUNCHER, processes, sleepers, testOn, waitFor } from './harness/index.mjs';

const MCP_SERVER = path.join(import.meta.dirname, '../hosts/fixtures/mcp-server.mjs');

testOn([claude], 'through the prefix, commands and MCP servers work as before', async (agent, world) => {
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
    () => eventually(async () => assert.deepEqual([sleepers(), (await world.ostler('list')).leases], [[], []])),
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
