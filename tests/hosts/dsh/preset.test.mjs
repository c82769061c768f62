// The preset `background-shell`, with the plugin and after it.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { bash, runCommand, startWeb, test, testOn } from '../harness/index.mjs';
import { converse, setUp, startWithPlugin } from '../harness/plugin.mjs';

const OURS = { agentPreset: 'background-shell' };
const lastTools = (world) => world.model.requests.at(-1).tools;
const profileFile = (world, name) => path.join(world.env.DSH_HOME, 'profiles/web', name);
const packagesOf = (world) => Object.keys(JSON.parse(fs.readFileSync(profileFile(world, 'package.json'))).dependencies ?? {});

async function stop(host) {
  host.kill('SIGTERM');
  await host.exited();
}

for (const build of ['unpacked', 'rc.8']) {
  testOn(build)(`it is the standard preset with one shell, and has DSH's own once ostler is removed (${build})`, async (world) => {
    await world.run(['ostler', 'setup', 'dsh', '--profile', 'web']);
    const host = await startWeb(world);
    await (await converse(world, host)).use(runCommand('true'));
    const standard = lastTools(world);
    assert.ok(standard.includes('bash'));
    const { session, use } = await converse(world, host, OURS);
    assert.match(await use(runCommand('echo hi')), /^```\nhi\n/);
    assert.deepEqual(lastTools(world), standard.filter((tool) => tool !== 'bash'));
    await stop(host);

    await world.run(['ostler', 'setup', 'dsh', '--remove']);
    await (await startWeb(world)).prompt(session, [bash('touch made')]);
    assert.deepEqual(fs.readdirSync(world.work), ['made']);
    assert.ok(!lastTools(world).includes('run_command'));
    // On rc.8 it is for when DSH is upgraded.
    assert.deepEqual(packagesOf(world), ['dsh-ostler-preset']);

    await world.run(['ostler', 'setup', 'dsh', '--profile', 'web']);
    assert.deepEqual(packagesOf(world), ['dsh-ostler']);
  });
}

test('as the default it still begins conversations once ostler is removed', async (world) => {
  await world.run(['ostler', 'setup', 'dsh', '--profile', 'web']);
  const row = { id: 'agent-preset-registry', config: { default: 'standard', selectedDefault: 'background-shell' } };
  world.write(profileFile(world, 'cordis.patch.yml'), JSON.stringify([row]));
  assert.match(await world.run(['ostler', 'setup', 'dsh', '--remove']), /remove dsh-ostler-preset/);
  const host = await startWeb(world);
  const { sessionId, agentPreset } = await host.rpc('session.create', { cwd: world.work });
  assert.equal(agentPreset, 'background-shell');
  await host.prompt(sessionId, [bash('touch made')]);
  assert.deepEqual(fs.readdirSync(world.work), ['made']);
});

test("it follows the user's standard preset, and gives way to one that the user declares", async (world) => {
  const rows = (...names) => names.map((name) => ({ id: name, name: `@deepseek-ai/dsh-${name}` }));
  const edited = { id: 'preset-standard', config: { id: 'standard', plugins: rows('tool-bash', 'tool-ask-user') } };
  const { host } = await startWithPlugin(world, { patch: [edited] });
  await (await converse(world, host, OURS)).use(runCommand('true'));
  const has = () => ['bash', 'ask_user_question', 'read'].filter((tool) => lastTools(world).includes(tool));
  assert.deepEqual(has(), ['ask_user_question']);

  const config = { id: 'background-shell', plugins: rows('tool-fs') };
  const own = await startWeb(world, { patch: [{ insert: [{ id: 'own', name: '@deepseek-ai/dsh-agent-preset', config }] }] });
  await (await converse(world, own, OURS)).use(runCommand('true'));
  assert.deepEqual([has(), own.program.stderr], [['read'], '']);
});

testOn('rc.8')('as a folder it is derived again at each start, unless edited', async (world) => {
  await setUp(world, 'web');
  const file = path.join(world.env.DSH_HOME, '.agent-presets/background-shell/agent.cordis.yml');
  const row = (name) => `- id: ${name}\n  name: '@deepseek-ai/dsh-${name}'\n`;
  async function bootWith(rows) {
    const NODE_OPTIONS = `--import ${new URL('fixtures/newer-preset.mjs', import.meta.url)}`;
    await stop(await startWeb(world, { env: { NODE_OPTIONS, STANDARD_PRESET: rows } }));
    return fs.readFileSync(file, 'utf8');
  }
  await bootWith(row('tool-bash') + row('tool-web'));
  const updated = await bootWith(row('tool-bash') + row('tool-todo'));
  assert.deepEqual(updated.match(/(?<=^- id: ).*/gm), ['tool-bash', 'tool-todo']);
  fs.appendFileSync(file, row('tool-fs'));
  assert.equal(await bootWith(row('tool-bash') + row('tool-web')), updated + row('tool-fs'));
});
