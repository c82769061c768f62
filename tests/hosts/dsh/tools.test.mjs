// The five `lease_*` tools, as a model calls them.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { bash, call, eventually, findProcess, runCommand, subagent, test } from '../harness/index.mjs';
import {
  assertServes,
  callRoute,
  converse,
  ended,
  leaseIdIn,
  leaseOf,
  noticeOf,
  server,
  started,
  startWithPlugin,
  UNCONFINED,
  until,
  withSettings,
} from '../harness/plugin.mjs';

const labelsOf = ({ leases }) => leases.map(({ label }) => label).sort();

test("lease_list shows this session's active leases, or all", async (world) => {
  const { host, use, ask } = await startWithPlugin(world, UNCONFINED);
  await use(bash('sleep 601 &'));
  await ask('lease_release', { leaseId: leaseIdIn(await use(bash('sleep 602 &'))) });
  await (await converse(world, host)).use(bash('sleep 603 &'));

  assert.deepEqual(labelsOf(await ask('lease_list')), ['sleep 601 &']);
  const all = await ask('lease_list', { all: true });
  assert.deepEqual(all.leases.map(({ label, state }) => [label, state]), [
    ['sleep', 'active'],
    ['sleep 601 &', 'active'],
    ['sleep 602 &', 'closed'],
  ]);
});

test('a credential reaches no label, notice or panel, and no other conversation', async (world) => {
  const { host, use } = await startWithPlugin(world, { patch: withSettings({ waitMsBeforeAsync: 0 }) });
  await use(runCommand(`export PGPASSWORD=hunter2; ${until('go')}; echo private`));
  await use(bash('sleep 601; curl --token hunter2', { run_in_background: true }));
  const theirs = await (await converse(world, host)).use(call('lease_list', { all: true }));
  assert.match(theirs, /"count":2/);
  assert.doesNotMatch(theirs, /hunter2|private|curl/);

  world.write('go', '');
  const panel = JSON.stringify(await callRoute(host, '/resource-lease/api/leases'));
  for (const shown of [await noticeOf(world, /^background job command/), await use(call('lease_list', { all: true })), panel]) {
    assert.match(shown, /PGPASSWORD=\*\*\*/);
    assert.doesNotMatch(shown, /hunter2/);
  }
});

test('a closed lease is forgotten after keepClosedHours', async (world) => {
  // This also starts the daemon, which plans its pruning before it hears of the host.
  await world.run(['ostler', 'exec', '--label', 'Not of this host', '--', 'true']);
  const { use, ask } = await startWithPlugin(world, { ...UNCONFINED, patch: withSettings({ keepClosedHours: 1 / 3600 }) });
  await use(bash('sleep 601 &'));
  await ask('lease_release', { leaseId: leaseIdIn(await use(bash('sleep 602 &'))) });
  const kept = ['Not of this host', 'sleep 601 &'];
  await eventually(async () => assert.deepEqual(labelsOf(await world.ostler('list', '--all')), kept));
});

test('lease_register takes a process, a port or a reminder, once', async (world) => {
  const { host, session, use, ask } = await startWithPlugin(world, UNCONFINED);
  await use(bash(`sleep 601 & ${server(8001)} &`));
  const [{ pid }, persons] = [await started('sleep 601'), world.start(['sleep', '602'])];
  await eventually(() => assertServes(8001));

  const requests = [
    { kind: 'process', pid, label: '--a sleeper' },
    { port: 8001, ttlMinutes: 0 },
    { kind: 'custom', label: 'a bucket', ttlMinutes: 90 },
  ];
  const made = [];
  for (const request of requests) {
    const { kind, expires_at, created_at } = await ask('lease_register', request);
    made.push([kind, expires_at && Math.round((Date.parse(expires_at) - Date.parse(created_at)) / 60_000)]);
    assert.match(await use(call('lease_register', request)), /^Error: .*already/);
  }
  assert.deepEqual(made, [['process', 240], ['port', undefined], ['custom', 90]]);

  for (const [request, why] of [
    [{ kind: 'process' }, /needs a pid or a port/],
    [{ kind: 'tab' }, /kind/],
    [{ port: 8002 }, /8002/],
    [{ pid: host.pid }, /holder|holds|ancestor/],
    [{ pid: persons.pid }, /not started by this session/],
    [{ pid: -1 }, /-1/],
    [{ label: 'late', ttlMinutes: -5 }, /ttlMinutes/],
  ]) {
    const told = await use(call('lease_register', request));
    assert.match(told, /^Error: /);
    assert.match(told, why);
  }

  await host.archive(session);
  await ended('sleep 601');
  await ended(server(8001));
});

test('an unknown argument is refused, and a registered lease lasts for default_ttl', async (world) => {
  const { use, ask } = await startWithPlugin(world, UNCONFINED);
  const leaseId = leaseIdIn(await use(bash('sleep 601 &')));
  assert.match(await use(call('lease_pin', { leaseId, pin: false })), /^Error: .*no argument "pin".*pinned/);
  assert.equal((await leaseOf(world, 'sleep 601 &')).policy, 'session');
  assert.match(await use(runCommand('touch made', { workdir: '/' })), /^Error: .*no argument "workdir".*cwd/);
  assert.deepEqual(fs.readdirSync(world.work), []);

  fs.appendFileSync(path.join(world.env.OSTLER_HOME, 'config.toml'), '[leases]\ndefault_ttl = "7m"\n');
  assert.equal((await ask('lease_register', { label: 'a bucket' })).expires_at, undefined);
  const { expires_at, created_at } = await ask('lease_register', { pid: (await started('sleep 601')).pid });
  assert.equal(Math.round((Date.parse(expires_at) - Date.parse(created_at)) / 60_000), 7);
});

test('in the sandbox nothing is left over, and a pid is never taken for one outside', async (world) => {
  const { host, session, use, ask } = await startWithPlugin(world);
  const round = [bash('echo brief'), ({ result }) => assert.equal(result, 'brief\n')];
  await host.prompt(session, Array.from({ length: 15 }, () => round).flat());

  const stranger = world.start(['sleep', '601']);
  assert.match(await use(call('lease_register', { pid: stranger.pid })), /^Error: the sandbox numbers/);
  await use(bash('sleep 602', { run_in_background: true }));
  assert.equal((await ask('lease_register', { pid: (await started('sleep 602')).pid })).kind, 'process');
  await host.archive(session);
  await ended('sleep 602');
  assert.ok(stranger.running);
});

test('a pin holds against release and sweep, until force or unpinning', async (world) => {
  const { session, use, ask } = await startWithPlugin(world, UNCONFINED);
  const ids = [];
  for (const seconds of [601, 602, 603]) ids.push(leaseIdIn(await use(bash(`sleep ${seconds} &`))));
  const alive = () => [601, 602, 603].filter((seconds) => findProcess(`sleep ${seconds}`));
  for (const leaseId of ids.slice(0, 2)) assert.equal((await ask('lease_pin', { leaseId })).policy, 'pinned');

  assert.match(await use(call('lease_release', { leaseId: ids[0] })), /^Error: .*pinned/);
  assert.equal((await ask('lease_sweep')).count, 0);
  assert.deepEqual(alive(), [601, 602, 603]);
  assert.deepEqual(labelsOf(await ask('lease_sweep', { sessionId: session })), ['sleep 603 &']);
  assert.deepEqual(alive(), [601, 602]);

  await ask('lease_release', { leaseId: ids[0], force: true });
  await ask('lease_pin', { leaseId: ids[1], pinned: false });
  await ask('lease_release', { leaseId: ids[1] });
  assert.deepEqual(alive(), []);
  assert.match(await use(call('lease_release', { leaseId: 'zzzzzzzzzzzz' })), /^Error: .*zzzz/);
});

test('a shared program becomes a system lease, and outlives its session', async (world) => {
  const { host, session, use } = await startWithPlugin(world, UNCONFINED);
  await use(bash('ssh-agent -a agent.sock; sleep 601 &'));
  await host.archive(session);
  await ended('sleep 601');
  await eventually(async () => {
    const { leases } = await world.ostler('list');
    assert.deepEqual(leases.map(({ policy, pids }) => [policy, pids]), [['system', [findProcess(/^ssh-agent/).pid]]]);
  });
});

test("a model can end its subagent's leases, but not another live session's", async (world) => {
  const { host, session, use, ask } = await startWithPlugin(world, UNCONFINED);
  const leaseId = leaseIdIn(await use(bash('sleep 601 &')));
  const other = await converse(world, host);
  for (const step of [
    call('lease_release', { leaseId, force: true }),
    call('lease_pin', { leaseId, pinned: false }),
    call('lease_sweep', { sessionId: session }),
  ]) {
    assert.match(await other.use(step), /^Error: .*session/);
  }
  assert.ok(findProcess('sleep 601'));

  const gate = Promise.withResolvers();
  const child = world.model.script([bash('sleep 602 &'), () => gate.promise]);
  await use(subagent(child));
  await started('sleep 602');
  const { id } = await leaseOf(world, 'sleep 602 &');
  assert.deepEqual(labelsOf(await ask('lease_list')), ['sleep 601 &', 'sleep 602 &']);
  await ask('lease_release', { leaseId: id });
  assert.equal(findProcess('sleep 602'), undefined);
  gate.resolve('finished');
  await eventually(() => world.model.throwIfUnfinished());
});
