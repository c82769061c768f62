// A DSH that ostler has never seen: 0.2.1, with its version and some of its names changed.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { bash, call, runCommand, runHeadless, startWeb, test } from '../harness/index.mjs';
import { converse, leaseIdIn, setUp, UNCONFINED, warningsOf, withSettings } from '../harness/plugin.mjs';

/** Makes `dsh` see copies of its files in which these names are others. */
async function renameInHost(world, ...names) {
  const renames = [['0.2.1-rc.2', '9.0.0'], ...names.map((name) => [name, `${name}2`])];
  const folder = `${process.env.DSH_HOSTS}/files/node/node_modules/@deepseek-ai`;
  const filesWith = async (glob, word) => (await world.run(['grep', '-rlwF', `--include=${glob}`, word, folder])).trim().split('\n');
  const files = [filesWith('package.json', '0.2.1-rc.2'), ...names.map((name) => filesWith('*.js', name))];
  const binds = (await Promise.all(files)).flat().map((file) => {
    const text = renames.reduce((source, [from, to]) => source.replaceAll(from, to), fs.readFileSync(file, 'utf8'));
    return `--ro-bind ${world.write(world.uniquePath('changed'), text)} ${file}`;
  });
  const script = `#!/bin/sh\nexec bwrap --dev-bind / / ${binds.join(' ')} ${process.env.DSH_HOSTS}/unpacked/dsh "$@"\n`;
  world.env.PATH = `${path.dirname(world.write(path.join(world.root, 'newer/dsh'), script, 0o755))}:${world.env.PATH}`;
}

async function diagnosis(world) {
  const { checks } = await world.ostler('doctor');
  return checks.find(({ name }) => name === 'dsh');
}

test('doctor names the version, and whether the plugin has run on it', async (world) => {
  await setUp(world, 'headless');
  const said = async () => Object.values(await diagnosis(world)).join(' ');
  assert.match(await said(), /\bok\b.*\nDSH 0\.2\.1-rc\.2, on which the plugin has not started yet/);
  await runHeadless(world, ['fine']);
  assert.match(await said(), /\bok\b.*\nDSH 0\.2\.1-rc\.2( |$)/);

  await renameInHost(world);
  const { stderr } = await runHeadless(world, [runCommand('touch made')], UNCONFINED);
  assert.deepEqual([stderr, fs.readdirSync(world.work)], ['', ['made']]);
  assert.match(await said(), /\bok\b.*\nDSH 9\.0\.0, which this ostler was not tested with/);
});

for (const [name, part] of [
  ['LocalSubprocessRuntime', 'leasing commands'],
  ['escalationHintMarker', 'run_command'],
  ['HarnessError', 'the guard'],
]) {
  test(`without ${name}, ${part} is off with one warning, and the rest works`, async (world) => {
    await setUp(world, 'web');
    await renameInHost(world, name);
    const host = await startWeb(world, UNCONFINED);
    const { use, ask } = await converse(world, host, { agentPreset: 'background-shell' });
    const shell = part === 'run_command' ? bash : runCommand;
    for (const file of ['one', 'two']) await use(shell(`touch ${file}`));
    assert.deepEqual(fs.readdirSync(world.work), ['one', 'two']);
    assert.equal((await ask('lease_list')).count, 0);

    const warning = new RegExp(`switched off ${part} on DSH 9\\.0\\.0: .*${name}`);
    assert.deepEqual(warningsOf(host).map((line) => warning.test(line)), [true], host.program.stderr);
    const { level, message } = await diagnosis(world);
    assert.equal(level, 'warning');
    assert.match(message, warning);
  });
}

/** Changes the installed plugin, so that it is the one that is out of date. */
function editPlugin(world, file, from, to) {
  const target = path.join(world.env.DSH_HOME, 'profiles/headless/node_modules/dsh-ostler', file);
  const source = fs.readFileSync(target, 'utf8');
  assert.ok(source.includes(from));
  fs.rmSync(target);
  world.write(target, source.replace(from, to));
}

test('no message of ours goes into a conversation whose format is unknown', async (world) => {
  await setUp(world, 'headless');
  editPlugin(world, 'core/host.js', 'NEWEST_LOG_FORMAT = 4', 'NEWEST_LOG_FORMAT = 3');
  const round = [runCommand('sleep 601'), ({ result }) => world.ostler('release', leaseIdIn(result)), call('job_list')];
  const patch = withSettings({ waitMsBeforeAsync: 0 });
  const { stdout, stderr } = await runHeadless(world, [...round, ...round, 'All finished'], { patch });
  assert.match(stdout, /All finished/);
  assert.match(stderr, /^ostler: switched off notices on DSH .*unknown format 4\n$/);
  assert.doesNotMatch(world.model.requests.at(-1).prompts.join('\n'), /has ended/);
});

test('a plugin that cannot load at all leaves DSH as it was', async (world) => {
  await setUp(world, 'headless');
  editPlugin(world, 'core/settings.js', '@deepseek-ai/schemastery', '@deepseek-ai/renamed');
  const { stderr } = await runHeadless(world, [bash('touch made')]);
  assert.deepEqual(fs.readdirSync(world.work), ['made']);
  assert.match(stderr, /^ostler: switched off the whole plugin on DSH 0\.2\.1-rc\.2: .*\n$/);
  assert.match((await diagnosis(world)).message, /switched off the whole plugin/);
});
