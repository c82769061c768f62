// The ways in which a session ends, and what happens when ostler itself is not there.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import {
  bash,
  call,
  eventually,
  findProcess,
  LEAKY_MODES,
  runCommand,
  runHeadless,
  startWeb,
  subagent,
  test,
  testOn,
} from '../harness/index.mjs';
import {
  assertServes,
  callRoute,
  converse,
  ended,
  leaseIdIn,
  leaseOf,
  leaveServer,
  reconfigure,
  server,
  setUp,
  setUpFromCopy,
  started,
  startWithPlugin,
  survivors,
  UNCONFINED,
  warningsOf,
} from '../harness/plugin.mjs';

const background = { run_in_background: true };

const LAUNCHED = { test, options: { ...UNCONFINED, launcher: ['ostler', 'run', '--'] } };

for (const [setting, signal] of [
  ...Object.keys(LEAKY_MODES).map((name) => [name, 'SIGKILL']),
  ['full access', 'SIGTERM'],
  ['the launcher', 'SIGKILL'],
]) {
  const { test: testThere, options } = LEAKY_MODES[setting] ?? LAUNCHED;
  testThere(`after ${signal} to the host, only pins remain and serve (${setting})`, async (world) => {
    const { host, use, ask } = await startWithPlugin(world, options);
    for (const step of [bash(leaveServer(8001)), bash(`exec ${server(8002)}`, background)]) {
      await ask('lease_pin', { leaseId: leaseIdIn(await use(step)) });
    }
    await use(bash(leaveServer(8003)));
    await use(bash('setsid sleep 601 & sleep 602', background));
    await started('sleep 602');
    await eventually(() => assertServes(8002));

    host.kill(signal);
    await host.exited();
    const others = () => survivors().filter((command) => !/^\S*bwrap /.test(command));
    await eventually(() => assert.deepEqual(others(), [server(8001), server(8002)]));
    // Each request makes a server write a line, so its output must still have somewhere to go.
    for (const port of [8001, 8002, 8001, 8002]) await assertServes(port);
    assert.deepEqual(world.ports(), [8001, 8002]);
  });
}

test('archiving a conversation reclaims its leases and no others', async (world) => {
  const { host, session, use } = await startWithPlugin(world, UNCONFINED);
  const other = await converse(world, host);
  await use(bash('setsid sleep 601 &'));
  await use(bash('sleep 602', background));
  await other.use(bash('setsid sleep 603 &'));

  await host.archive(session);
  assert.equal((await leaseOf(world, 'setsid sleep 601 &', 'closed')).close_reason, 'session_end');
  // DSH kills the conversation's jobs as it announces the archiving, and either may reach the keeper first.
  assert.match((await leaseOf(world, 'sleep 602', 'closed')).close_reason, /^(session_end|cancelled)$/);
  assert.deepEqual([601, 602, 603].filter((n) => findProcess(`sleep ${n}`)), [603]);
});

test('unloading the plugin reclaims, and the host works on', async (world) => {
  const { host, use } = await startWithPlugin(world, UNCONFINED);
  await use(bash('setsid sleep 601 &'));

  reconfigure(world, { disabled: true });
  await ended('sleep 601');
  await ended(/ostler bridge/);
  assert.equal((await use(bash('echo "[$OSTLER_LEASE]"'))).trim(), '[]');

  reconfigure(world, { disabled: false });
  await started(/ostler bridge/);
  assert.match(await use(bash('setsid sleep 602 &')), /still running/);
  assert.deepEqual(warningsOf(host), []);
});

for (const build of ['unpacked', 'rc.8']) {
  testOn(build)(`an edited setting applies at once, and stops nothing (${build})`, async (world) => {
    const { host, use } = await startWithPlugin(world);
    await use(bash('sleep 601', background));
    const { pid } = await started('sleep 601');
    const stats = () => callRoute(host, '/rampart/api/stats');

    const config = { statusPillIntervalMs: 5000, waitMsBeforeAsync: 0, jobTtlMinutes: 0, keepClosedHours: 1 };
    reconfigure(world, { config });
    await eventually(async () => assert.equal((await stats()).intervalMs, 5000));
    await use(runCommand('sleep 602'));
    assert.equal((await leaseOf(world, 'sleep 602')).expires_at, null);

    reconfigure(world, { config: { enabled: false } });
    await eventually(async () => assert.equal((await stats()).intervalMs, undefined));
    assert.match(await use(call('job_list')), /running.*\n.*running/);
    assert.ok(!world.model.requests.at(-1).tools.includes('resource_guard'));
    assert.deepEqual([findProcess('sleep 601')?.pid, warningsOf(host)], [pid, []]);
  });
}

test('of three subagents, the two that finish lose their sleepers', async (world) => {
  await setUp(world, 'headless');
  const gates = [601, 602, 603].map((seconds) => ({ seconds, ...Promise.withResolvers() }));
  const children = gates.map(({ seconds, promise }) =>
    subagent(world.model.script([bash(`setsid sleep ${seconds} &`), () => promise])),
  );
  await runHeadless(world, [
    ...children,
    async () => {
      for (const { seconds } of gates) await started(`sleep ${seconds}`);
      gates[0].resolve('finished');
      gates[1].resolve('finished');
      await ended('sleep 601');
      await ended('sleep 602');
    },
    bash('echo alive'),
    ({ result }) => {
      assert.equal(result.trim(), 'alive');
      assert.ok(findProcess('sleep 603'));
      gates[2].resolve('finished');
      return ended('sleep 603');
    },
  ], UNCONFINED);
});

test("a finished subagent's server passes to its parent", async (world) => {
  const finishing = Promise.withResolvers();
  await setUp(world, 'headless');
  await runHeadless(world, [
    subagent(world.model.script([bash(leaveServer(8001)), bash('setsid sleep 601 &'), finishing.resolve])),
    async ({ session }) => {
      await finishing.promise;
      await ended('sleep 601');
      await assertServes(8001);
      assert.equal((await world.ostler('list', '--port', '8001')).leases[0].session, session);
    },
  ], UNCONFINED);
  await eventually(() => assert.deepEqual(survivors(), []));
});

test('a conversation that another host holds gets a session of its own', async (world) => {
  const { host, session, use } = await startWithPlugin(world, UNCONFINED);
  const rival = world.start(['sleep', '600']);
  const owner = ['--session', session, '--holder', String(rival.pid)];
  await world.run(['ostler', 'exec', ...owner, '--', 'sh', '-c', 'sleep 601 &']);
  await use(bash('sleep 602 &'));
  assert.equal((await leaseOf(world, 'sleep 602 &')).session, `${session}@${host.pid}`);
  await host.archive(session);
  await ended('sleep 602');
  assert.ok(findProcess('sleep 601'));
});

test('without the binary DSH works on and says so once, and the plugin finds it again', async (world) => {
  const binary = await setUpFromCopy(world);
  fs.renameSync(binary, `${binary}.away`);

  const host = await startWeb(world, UNCONFINED);
  const { use } = await converse(world, host);
  for (const word of ['one', 'two']) assert.equal((await use(bash(`echo ${word}`))).trim(), word);
  assert.match(await use(call('lease_list')), /cannot run the binary/);

  fs.renameSync(`${binary}.away`, binary);
  await eventually(async () => assert.match(await use(call('lease_list')), /"count":0/));
  assert.match(await use(bash('sleep 601 &')), /still running/);
  assert.equal(warningsOf(host).length, 1, host.program.stderr);
});

test('a binary that is damaged or hangs stops no command', async (world) => {
  const binary = await setUpFromCopy(world);
  const { use } = await converse(world, await startWeb(world));
  assert.match(await use(bash('echo "$OSTLER_LEASE"')), /^\w{12}\n/);
  for (const contents of ['', '\x7fELF', '#!/bin/sh\nexec sleep 600\n']) {
    fs.rmSync(binary);
    world.write(binary, contents, 0o755);
    assert.equal(await use(bash('echo fine')), 'fine\n');
  }
});

test('the plugin replaces a killed daemon, and says so once', async (world) => {
  const { host, use, ask } = await startWithPlugin(world, UNCONFINED);
  const leaseId = leaseIdIn(await use(bash('sleep 601', background)));
  process.kill((await world.ostler('status')).daemon_pid, 'SIGKILL');

  assert.equal((await use(bash('echo fine'))).trim(), 'fine');
  await eventually(async () => assert.match(await use(call('lease_list')), new RegExp(leaseId)));
  await ask('lease_release', { leaseId });
  assert.equal(findProcess('sleep 601'), undefined);
  assert.equal(warningsOf(host).length, 1, host.program.stderr);
});

test('with a hung daemon DSH works on and says so once, and the daemon catches up', async (world) => {
  const { host, use } = await startWithPlugin(world, UNCONFINED);
  const other = await converse(world, host);
  await other.use(bash('setsid sleep 601 &'));
  const { daemon_pid: daemon } = await world.ostler('status');
  process.kill(daemon, 'SIGSTOP');

  for (const word of ['one', 'two']) assert.equal((await use(bash(`echo ${word}`))).trim(), word);
  assert.match(await use(bash('sleep 602', background)), /started background job/);
  await started('sleep 602');
  await host.archive(other.session);
  assert.match(await use(call('lease_list')), /^Error: .*daemon/);

  process.kill(daemon, 'SIGCONT');
  await ended('sleep 601');
  await eventually(async () => assert.equal((await leaseOf(world, 'sleep 602')).kind, 'job'));
  assert.equal(warningsOf(host).length, 1, host.program.stderr);
});
