// `ostler leftovers` on what each host leaves with no ostler there.

import assert from 'node:assert/strict';
import path from 'node:path';
import { tryLeftovers } from '../harness/leftovers.mjs';
import { test } from '../harness/world.mjs';
import { Agent, claude, controlOn, editJson, eventually, findProcess, HOSTS, testOn } from './harness/index.mjs';

const { EVERYDAY_PROGRAMS, OSTLER_TEST_CONTROLS } = process.env;
const MCP_SERVER = path.join(import.meta.dirname, '../harness/mcp-server.mjs');

for (const host of HOSTS) {
  const name = `${host.name}: what it leaves is listed once it has ended, and nothing of the person's`;
  const body = async (world, context) => {
    const agent = new Agent(world, host, {});
    const start = (steps) => {
      const program = agent.start(steps);
      return { kill: () => agent.kill(), exited: () => program.exited() };
    };
    // Those programs are slow to start, and treat every host's marks alike.
    const programs = host === claude || OSTLER_TEST_CONTROLS === '1' ? EVERYDAY_PROGRAMS : undefined;
    context.diagnostic(await tryLeftovers(world, { name: host.name, shell: host.shell, start }, programs));
  };
  test(name, body, host.wire);
}

/** @param {import('./harness/index.mjs').World} world */
const labels = async (world) => (await world.ostler('leftovers')).leftovers.map(({ label }) => label).sort();

/**
 * @param {Agent} agent
 * @param {import('./harness/index.mjs').World} world
 */
async function leakInATerminal(agent, world) {
  let hasLeaked = false;
  const leak = 'setsid -f sleep 301 </dev/null >/dev/null 2>&1; until pgrep -xf "sleep 301"; do sleep 0.02; done';
  world.write('leak.sh', leak);
  const terminal = agent.open([agent.shell('sh leak.sh'), () => void (hasLeaked = true)]);
  await terminal.until('the leak', () => hasLeaked);
  assert.deepEqual(await labels(world), []);
}

testOn([claude], "killed in the person's tmux, its MCP server is listed too", async (agent, world) => {
  world.write('server.mjs', `setInterval(() => {}, 1000); await import(${JSON.stringify(MCP_SERVER)});`);
  editJson(`${world.home}/.claude.json`, (settings) => {
    settings.mcpServers = { stays: { command: 'node', args: ['server.mjs'] } };
  });
  await leakInATerminal(agent, world);
  await eventually(() => assert.ok(findProcess('node server.mjs')));
  agent.kill();
  await eventually(async () => assert.deepEqual(await labels(world), ['node server.mjs', 'sleep 301']));
});

controlOn(HOSTS, 'its terminal interface gives the same marks', async (agent, world) => {
  await leakInATerminal(agent, world);
  agent.kill();
  await eventually(async () => assert.deepEqual(await labels(world), ['sleep 301']));
});
