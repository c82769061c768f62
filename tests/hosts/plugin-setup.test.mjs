// `ostler setup dsh`, and the plugin's settings.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { bash, runHeadless, startHeadless, test } from './harness/index.mjs';
import { setUp, withSettings } from './harness/plugin.mjs';

const profileFolder = (world, name) => path.join(world.env.DSH_HOME, 'profiles', name);
const tarballsIn = (folder) => fs.readdirSync(folder).filter((name) => name.endsWith('.tar'));
const leaseTools = ({ tools }) => tools.filter((tool) => tool.startsWith('lease_')).sort();

async function actions(world, ...args) {
  const { changes } = JSON.parse(await world.run(['ostler', 'setup', 'dsh', '--json', ...args]));
  return Object.fromEntries(changes.map(({ profile, action }) => [profile, action]));
}

test('setup installs into the stock profiles, is safe to repeat, and can be undone', async (world) => {
  const both = (action) => ({ headless: action, web: action });
  assert.deepEqual(await actions(world, '--dry-run'), both('install'));
  assert.equal(fs.existsSync(world.env.DSH_HOME), false);

  assert.deepEqual(await actions(world), both('install'));
  assert.deepEqual(await actions(world), both('none'));
  assert.deepEqual(await actions(world, '--remove', '--dry-run'), both('remove'));
  const five = ['lease_list', 'lease_pin', 'lease_register', 'lease_release', 'lease_sweep'];
  const { stderr } = await runHeadless(world, [(request) => assert.deepEqual(leaseTools(request), five)]);
  assert.equal(stderr, '');

  assert.deepEqual(await actions(world, '--remove'), both('remove'));
  assert.deepEqual(await actions(world, '--remove'), both('none'));
  assert.deepEqual(tarballsIn(profileFolder(world, 'web')), []);
  await runHeadless(world, [
    (request) => assert.deepEqual(leaseTools(request), []),
    bash('echo "[$OSTLER_LEASE]"'),
    ({ result }) => assert.equal(result.trim(), '[]'),
  ]);
});

test('the plugin uses the binary that installed it last, wherever that is', async (world) => {
  world.env.DSH_HOME = path.join(world.root, "Zoë's dsh home");
  await setUp(world, 'headless');
  const moved = world.write(path.join(world.root, 'a "new" place/ostler'), '', 0o755);
  fs.copyFileSync((await world.run(['sh', '-c', 'command -v ostler'])).trim(), moved);
  assert.match(await world.run([moved, 'setup', 'dsh', '--profile', 'headless']), /Updated/);
  assert.equal(tarballsIn(profileFolder(world, 'headless')).length, 1);
  await runHeadless(
    world,
    [bash('readlink /proc/$PPID/exe'), ({ result }) => assert.equal(result.trim(), moved)],
    { mode: 'danger-full-access' },
  );
});

test('setup says what is in its way', async (world) => {
  const failure = async (args, env) => {
    const { code, stderr } = await world.start(['ostler', 'setup', 'dsh', ...args], env).exited();
    return `${code} ${stderr}`;
  };
  assert.match(await failure(['--profile', '../web']), /^2 .*cannot be the name of a DSH profile/);
  const [ownFolder] = world.env.PATH.split(':');
  assert.match(await failure([], { PATH: ownFolder }), /^1 .*dsh, which has to be on PATH/);

  const manifest = path.join(profileFolder(world, 'web'), 'package.json');
  world.write(manifest, '{');
  assert.match(await failure([]), /^1 .*web\/package\.json.*line 1/);
  world.write(manifest, '\ufeff{"dependencies": {"@someone/dsh-resource-lease": "1"}}\r\n');
  assert.match(await failure([]), /^1 .*dsh plugin --profile web remove @someone\/dsh-resource-lease/);
  assert.equal(fs.existsSync(path.join(profileFolder(world, 'headless'), 'package.json')), false);
});

test('old settings are accepted, and a wrong one is named', async (world) => {
  await setUp(world, 'headless');
  const patch = withSettings({
    sweepIntervalMs: 30000,
    tabTtlMinutes: 10,
    jobTtlMinutes: 20,
    autoCloseBrowser: false,
    browserIdleCloseMs: 60000,
    keepClosedHours: 1,
    registryFile: 'leases.json',
    logFile: 'lease.log',
    jobTTLMinutes: 5,
  });
  const { stderr } = await runHeadless(world, ['fine'], { patch });
  assert.deepEqual(stderr.trim().split('\n').sort(), [
    'ostler: the setting logFile no longer applies: ostler keeps its own ledger',
    'ostler: the setting registryFile no longer applies: ostler keeps its own ledger',
    'ostler: there is no setting "jobTTLMinutes"',
  ]);

  const exit = await startHeadless(world, [], { patch: withSettings({ jobTtlMinutes: 'long' }) }).exited();
  assert.notEqual(exit.code, 0);
  assert.match(exit.stderr, /jobTtlMinutes.*expected number/);
});
