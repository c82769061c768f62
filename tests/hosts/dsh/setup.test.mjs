// `ostler setup dsh`, and the plugin's settings.

import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { bash, runCommand, runHeadless, test } from '../harness/index.mjs';
import { leaseOf, setUp, withSettings } from '../harness/plugin.mjs';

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

test("setup and --remove give back the profile's files, with what the user changed in between", async (world) => {
  await world.run(['dsh', '--profile', 'headless', '--dump-config']);
  const profile = profileFolder(world, 'headless');
  const manifest = path.join(profile, 'package.json');
  const files = () => {
    const entries = fs.readdirSync(profile, { withFileTypes: true }).filter((entry) => entry.isFile());
    return Object.fromEntries(entries.map(({ name }) => [name, fs.readFileSync(path.join(profile, name), 'utf8')]));
  };
  const atOnce = (...args) => Promise.all([1, 2].map(() => actions(world, '--profile', 'headless', ...args)));
  const stock = files();
  await atOnce();
  await atOnce('--remove');
  assert.deepEqual(files(), stock);

  const { dependencies, ...rest } = JSON.parse(stock['package.json']);
  assert.deepEqual(dependencies, {});
  const own = JSON.stringify(rest, null, '\t').replaceAll('\n', '\r\n');
  const renamed = (text) => text.replace('dsh-profile-headless', 'mine');
  world.write(manifest, own);
  await setUp(world, 'headless');
  await runHeadless(world, [(request) => assert.equal(leaseTools(request).length, 5)]);
  world.write(manifest, renamed(fs.readFileSync(manifest, 'utf8')));
  await actions(world, '--remove');
  assert.deepEqual(files(), { ...stock, 'package.json': renamed(own) });
});

test('a profile that was cloned gets its other packages too, and a failure leaves no tarball', async (world) => {
  const tarball = world.uniquePath('greeter.tgz');
  await world.run(['pnpm', '--dir', path.join(import.meta.dirname, 'fixtures/greeter'), 'pack', '--out', tarball]);
  let isUp = true;
  const registry = http.createServer((request, response) => {
    const dist = { tarball: `http://${request.headers.host}/greeter.tgz`, integrity: `sha512-${hash('sha512', fs.readFileSync(tarball), 'base64')}` };
    const versions = { '0.0.0': { name: 'dsh-greeter', version: '0.0.0', dist } };
    if (!isUp) response.writeHead(404).end();
    else if (request.url === '/greeter.tgz') response.end(fs.readFileSync(tarball));
    else response.end(JSON.stringify({ name: 'dsh-greeter', 'dist-tags': { latest: '0.0.0' }, versions }));
  });
  await once(registry.listen(8000, '127.0.0.1').unref(), 'listening');
  const npmrc = () => world.write(path.join(world.home, '.npmrc'), 'registry=http://127.0.0.1:8000/\n');
  npmrc();
  await world.run(['dsh', 'plugin', '--profile', 'headless', 'add', 'dsh-greeter']);
  const profile = profileFolder(world, 'headless');
  for (const folder of [path.join(profile, 'node_modules'), world.home]) fs.rmSync(folder, { recursive: true });
  npmrc();

  isUp = false;
  const manifest = fs.readFileSync(path.join(profile, 'package.json'), 'utf8');
  assert.equal((await world.start(['ostler', 'setup', 'dsh', '--profile', 'headless']).exited()).code, 1);
  assert.deepEqual([tarballsIn(profile), fs.readFileSync(path.join(profile, 'package.json'), 'utf8')], [[], manifest]);

  isUp = true;
  await setUp(world, 'headless');
  await runHeadless(world, [({ tools }) => assert.ok(tools.includes('greet') && tools.includes('lease_list'))]);
  registry.close();
});

test("the desktop app's profile is set up through the app's own dsh, and no other", async (world) => {
  await world.run(['dsh', '--profile', 'web', '--dump-config']);
  const profile = profileFolder(world, 'desktop');
  fs.cpSync(profileFolder(world, 'web'), profile, { recursive: true });
  const isInstalled = () => fs.existsSync(path.join(profile, 'node_modules/dsh-ostler'));

  assert.match(await world.run(['ostler', 'setup', 'dsh']), /desktop app is unchanged: only the `dsh` command that/);
  assert.equal((await world.start(['ostler', 'setup', 'dsh', '--profile', 'desktop']).exited()).code, 1);
  assert.match(await world.run(['ostler', 'doctor']), /profile desktop: not set up/);
  assert.equal(isInstalled(), false);

  // The app's command is the same program with one option more.
  const cli = `${process.env.DSH_HOSTS}/files/node/node_modules/@deepseek-ai/dsh/lib/bin.js`;
  const source = `#!/usr/bin/env node\nimport('${cli}').then(({ runCli }) => runCli({ manageDesktopProfile: true }));\n`;
  world.env.PATH += `:${path.dirname(world.write(path.join(world.root, 'app/dsh'), source, 0o755))}`;
  assert.deepEqual(await actions(world), { headless: 'none', web: 'none', desktop: 'install' });
  assert.ok(isInstalled());
  await actions(world, '--remove', '--profile', 'desktop');
  assert.equal(isInstalled(), false);
});

test('the settings of the replaced plugins are accepted, and an unknown one is named', async (world) => {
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
    browserTools: { newtab: 'open' },
  });
  const { stderr } = await runHeadless(world, ['fine'], { patch });
  const unknown = ['browserTools.newtab', 'jobTTLMinutes', 'logFile', 'registryFile'];
  assert.deepEqual(stderr.trim().split('\n').sort(), unknown.map((name) => `ostler: there is no setting "${name}"`));
});

test('a wrong setting is named, shortens no lease, and leaves the others in force', async (world) => {
  await setUp(world, 'headless');
  const patch = withSettings({ jobTtlMinutes: 'never', priority: 'lowest', waitMsBeforeAsync: 0 });
  const steps = [runCommand('sleep 601'), async () => assert.equal((await leaseOf(world, 'sleep 601')).expires_at, null)];
  const { stderr } = await runHeadless(world, steps, { patch });
  for (const said of [stderr, await world.run(['ostler', 'doctor'])]) {
    assert.match(said, /the setting jobTtlMinutes is wrong \(expected number.*\), so it counts as 0/);
    assert.match(said, /the setting priority is wrong .*, so it counts as "below-normal"/);
  }
});
