// The harness itself, on stock DSH. A fault here could let other tests pass for the wrong reason.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {
  artifactPath,
  bash,
  call,
  controls,
  findProcess,
  installBundle,
  openPage,
  processes,
  runHeadless,
  startWeb,
  subagent,
  test,
  testOn,
  waitFor,
} from '../harness/index.mjs';

const control = controls(test);
const greeter = path.join(import.meta.dirname, 'fixtures/greeter');

test('tests run unprivileged and alone, with only loopback', async (world) => {
  assert.notEqual(process.getuid(), 0);
  assert.match(fs.readFileSync('/proc/self/status', 'utf8'), /^CapPrm:\s+0+$/m);
  assert.deepEqual(Object.keys(os.networkInterfaces()), ['lo']);
  assert.deepEqual(processes(), []);
  assert.deepEqual(world.ports(), []);
});

control('steps can use earlier results, wait on the world and start subagents', async (world) => {
  let jobId;
  const seen = Promise.withResolvers();
  const helper = world.model.script([bash('echo 42'), ({ result }) => seen.resolve(result)]);
  const { stdout } = await runHeadless(world, [
    bash('sleep 600', { run_in_background: true }),
    ({ result }) => void ([jobId] = /bash-\w+/.exec(result)),
    () => waitFor('the job to start', () => findProcess('sleep 600')),
    () => call('job_kill', { job_id: jobId }),
    () => waitFor('the job to end', () => !findProcess('sleep 600')),
    [bash('echo one'), bash('echo two')],
    ({ results }) => assert.deepEqual(results.map((text) => text.trim()), ['one', 'two']),
    subagent(helper),
    async () => assert.equal(await seen.promise, '42\n'),
    'All finished',
  ]);
  assert.match(stdout, /All finished/);
});

test('an assertion that fails in a step fails the test', async (world) => {
  await assert.rejects(runHeadless(world, [() => assert.fail('seen')]), /seen/);
});

for (const { options, canWrite, ownMounts, build = 'unpacked' } of [
  { options: { sandbox: 'bubblewrap' }, canWrite: ['work'], ownMounts: true },
  { options: { sandbox: 'landlock' }, canWrite: ['work'], ownMounts: false, build: 'rc.8' },
  { options: { mode: 'read-only' }, canWrite: [], ownMounts: true },
  { options: { mode: 'danger-full-access' }, canWrite: ['work', 'home'], ownMounts: false },
]) {
  controls(testOn(build))(`commands are confined as ${Object.values(options)} implies`, async (world) => {
    const ourMounts = fs.readlinkSync('/proc/self/ns/mnt');
    const steps = [
      bash('touch probe ~/probe; readlink /proc/self/ns/mnt'),
      ({ result }) => assert.equal(/mnt:\[\d+\]/.exec(result)[0] !== ourMounts, ownMounts),
    ];
    await runHeadless(world, steps, options);
    const written = ['work', 'home'].filter((folder) => fs.existsSync(`${world[folder]}/probe`));
    assert.deepEqual(written, canWrite);
  });
}

control('a bundle can be installed, and patched', async (world) => {
  await installBundle(world, 'headless', greeter);
  await runHeadless(
    world,
    [call('greet', { name: 'Ada' }), ({ result }) => assert.equal(result, 'Howdy, Ada')],
    { patch: [{ id: 'greeter', config: { greeting: 'Howdy' } }] },
  );
});

control('the web host loads a plugin, takes prompts and serves its page', async (world) => {
  const url = new URL('fixtures/greeter/index.mjs', import.meta.url);
  const host = await startWeb(world, { plugins: [{ url, config: { greeting: 'Hi' } }] });
  const session = await host.openSession();
  for (const name of ['Ada', 'Grace']) {
    await host.prompt(session, [call('greet', { name })]);
    assert.equal(world.model.requests.at(-1).result, `Hi, ${name}`);
  }
  assert.deepEqual(world.ports(), [host.port]);

  const page = await openPage(world, host);
  await page.getByText('Settings').click();
  await page.screenshot({ path: artifactPath('web-host.png') });

  host.kill('SIGTERM');
  await host.exited();
  assert.equal(world.ports().includes(host.port), false);
});
