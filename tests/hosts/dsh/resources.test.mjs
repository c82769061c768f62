// Leases on the host's jobs, and on the tabs of a real Chromium.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { bash, call, eventually, findProcess, runCommand, startWeb, test, testOn, waitFor } from '../harness/index.mjs';
import {
  askChromium,
  browserPlugin,
  converse,
  ended,
  isBrowserOpen,
  jobId,
  leaseIdIn,
  leaseOf,
  openTabs,
  started,
  startWithPlugin,
  withSettings,
} from '../harness/plugin.mjs';

const background = { run_in_background: true };
const page = (name) => `data:text/plain,${name}`;
const newTab = (name) => call('browser_tab_new', { url: page(name) });
const tabNames = async () => (await openTabs()).map(({ url }) => url.split(',')[1]).sort();
const minutesOf = (lease) => Math.round((Date.parse(lease.expires_at) - Date.parse(lease.created_at)) / 60_000);

async function startWithBrowser(world, settings = {}, options = {}) {
  const plugins = [await browserPlugin(world)];
  return startWithPlugin(world, { plugins, patch: withSettings(settings), ...options });
}

function callsOf(world, tool) {
  const calls = fs.readFileSync(path.join(world.work, 'browser-calls'), 'utf8').split('\n');
  return calls.filter((name) => name === tool).length;
}

/** Closes a tab behind the host's back, as a user or the page itself would. */
async function closeInChromium(name) {
  await askChromium(`close/${(await openTabs()).find(({ url }) => url === page(name)).id}`);
  await eventually(async () => assert.ok(!(await tabNames()).includes(name)));
}

test('a job and its command are one lease, which closes with the job', async (world) => {
  const { session, use } = await startWithPlugin(world);
  const command = 'setsid sleep 601 & sleep 602';
  const leaseId = leaseIdIn(await use(bash(command, background)));
  const { pid } = await started('sleep 602');
  const { leases } = await world.ostler('list');
  assert.deepEqual(
    leases.map((lease) => [lease.id, lease.kind, lease.session, lease.label, minutesOf(lease)]),
    [[leaseId, 'job', session, command, 360]],
  );
  assert.ok(leases[0].pids.includes(pid));

  await use(call('job_kill', { job_id: jobId(world) }));
  await leaseOf(world, command, 'closed');
  assert.deepEqual([findProcess('sleep 601'), findProcess('sleep 602')], [undefined, undefined]);

  await use(bash('echo brief', background));
  assert.equal((await leaseOf(world, 'echo brief', 'closed')).close_reason, 'exited');
  assert.match(await use(call('job_output', { job_id: jobId(world), wait: true })), /brief\n.*completed/s);
});

test('a workflow is leased, and stopped through the host', async (world) => {
  const { use, ask } = await startWithPlugin(world);
  const script = `await agent('${world.model.script([bash('sleep 601')])}')`;
  const meta = { name: 'lingers', description: 'Lingers' };
  const leaseId = leaseIdIn(await use(call('workflow', { script, meta, ...background })));
  await started('sleep 601');
  const { kind, state } = await ask('lease_release', { leaseId });
  assert.deepEqual([kind, state], ['job', 'closed']);
  assert.match(await use(call('job_list')), /killed.*lingers/);
  await ended('sleep 601');
});

test('a bash call that DSH itself moves to the background is leased as that job', async (world) => {
  const { use } = await startWithPlugin(world);
  const leaseId = leaseIdIn(await use(bash('sleep 601', { timeoutMs: 500 })));
  const { id, kind } = await leaseOf(world, 'sleep 601');
  assert.deepEqual([id, kind], [leaseId, 'job']);
  await world.ostler('release', id);
  assert.equal(findProcess('sleep 601'), undefined);
});

test('a job in bubblewrap gets its time to save, however it is stopped', async (world) => {
  const { host, session, use, ask } = await startWithPlugin(world, { patch: withSettings({ waitMsBeforeAsync: 0 }) });
  const saving = (n) => `trap 'sleep 0.5; touch saved-${n}; exit' TERM; sleep 60${n} & wait`;
  const stops = [
    (leaseId) => ask('lease_release', { leaseId }),
    (leaseId) => world.ostler('release', leaseId),
    () => use(call('job_kill', { job_id: jobId(world) })),
    () => host.archive(session),
  ];
  for (const [n, stop] of stops.entries()) {
    const leaseId = leaseIdIn(await use(n % 2 ? runCommand(saving(n)) : bash(saving(n), background)));
    await started(`sleep 60${n}`);
    await stop(leaseId);
    await leaseOf(world, saving(n), 'closed');
    assert.ok(fs.existsSync(path.join(world.work, `saved-${n}`)), `stop ${n}`);
  }
});

testOn('rc.8')('a subagent that is a job is leased, and stopped through the host', async (world) => {
  const config = { provider: 'spawn', toolName: 'subagent_job', backgroundMode: 'one-shot' };
  const patch = [{ insert: [{ id: 'subagent-job', name: '@deepseek-ai/dsh-tool-subagent', config }] }];
  const { use, ask } = await startWithPlugin(world, { patch });
  const fork = (description, step) =>
    call('subagent_job', { description, prompt: world.model.script([step]), ...background });
  const gate = Promise.withResolvers();
  await use(fork('Finishes', () => gate.promise));
  assert.equal((await leaseOf(world, 'Finishes')).kind, 'job');
  gate.resolve('finished');
  assert.equal((await leaseOf(world, 'Finishes', 'closed')).close_reason, 'exited');

  const leaseId = leaseIdIn(await use(fork('Lingers', bash('sleep 601'))));
  await started('sleep 601');
  assert.equal((await ask('lease_release', { leaseId })).state, 'closed');
  assert.match(await use(call('job_list')), /killed.*Lingers/);
  await ended('sleep 601');
});

test('each tab has a lease, which closes however the tab does', async (world) => {
  const { session, use } = await startWithBrowser(world, { sweepIntervalMs: 200 });
  for (const name of ['a', 'b', 'c', 'd']) await use(newTab(name));
  const { leases } = await world.ostler('list');
  assert.deepEqual(
    leases.map((lease) => [lease.label, lease.kind, lease.session, minutesOf(lease)]),
    ['a', 'b', 'c', 'd'].map((name) => [page(name), 'browser-tab', session, 240]),
  );
  const closerOf = async (name) => (await leaseOf(world, page(name), 'closed')).closed_by;

  await use(call('browser_tab_close', { id: 1 }));
  assert.equal(await closerOf('a'), 'browser_tab_close');
  await use(call('browser_tab_close'));
  assert.equal(await closerOf('d'), 'browser_tab_close');
  await closeInChromium('b');
  assert.equal(await closerOf('b'), 'itself');
  await leaseOf(world, page('c'));
  await use(call('browser_close'));
  assert.equal(await closerOf('c'), 'browser_close');
});

test('tabs and jobs end at their deadline, unless pinned', async (world) => {
  const { host, use, ask } = await startWithBrowser(world, { tabTtlMinutes: 0.1, jobTtlMinutes: 0.1 });
  await use(newTab('kept'));
  await ask('lease_pin', { leaseId: (await leaseOf(world, page('kept'))).id });
  await use(newTab('brief'));
  await use(bash('sleep 601', background));
  // The deadlines are in the ledger, and not only in the daemon that set them.
  await world.run(['ostler', 'daemon', 'stop']);

  for (const label of [page('brief'), 'sleep 601']) {
    assert.equal((await leaseOf(world, label, 'closed')).close_reason, 'ttl');
  }
  assert.deepEqual(await tabNames(), ['kept']);
  assert.equal(findProcess('sleep 601'), undefined);
  assert.ok(host.program.running);
});

// Only rc.8 numbers its jobs, so that a new host has the old ids.
testOn('rc.8')("an earlier host's tab and job ids are never applied to a new host", async (world) => {
  const first = await startWithBrowser(world);
  await first.use(newTab('old'));
  await first.use(bash('sleep 601', background));
  const old = (await world.ostler('list')).leases;
  // With the daemon gone as well, the ledger still has them as active.
  process.kill((await world.ostler('status')).daemon_pid, 'SIGSTOP');
  first.host.kill('SIGKILL');
  process.kill(findProcess(/ostler daemon/).pid, 'SIGKILL');
  await waitFor('the old browser to end', () => !isBrowserOpen(world));

  const host = await startWeb(world, { plugins: [await browserPlugin(world)] });
  const { use } = await converse(world, host);
  assert.match(await use(newTab('new')), /"tabId":1/);
  assert.match(await use(bash('sleep 602', background)), /bash-1/);
  for (const { id, label } of old) {
    await leaseOf(world, label, 'closed');
    await world.start(['ostler', 'release', id, '--force']).exited();
  }
  assert.deepEqual(await tabNames(), ['new']);
  assert.match(await use(call('job_list')), /running/);
});

test('a conversation takes only its own tabs with it, in code mode too', async (world) => {
  const { host, session, use } = await startWithBrowser(world, {}, { env: { DSH_TOOLS_MODE: 'ptc' } });
  const inCode = (name) =>
    call('run_code', { code: `await tools.browser_tab_new({ url: '${page(name)}' })`, description: 'Open' });
  await use(inCode('mine'));
  await (await converse(world, host)).use(inCode('theirs'));
  await host.archive(session);
  await leaseOf(world, page('mine'), 'closed');
  assert.deepEqual(await tabNames(), ['theirs']);
});

test('an idle browser is closed only once it is seen to have no tab', async (world) => {
  const { use } = await startWithBrowser(world, { browserIdleCloseMs: 300, sweepIntervalMs: 100 });
  async function assertStaysOpen() {
    const looks = callsOf(world, 'tab_list');
    await waitFor('more looks', () => callsOf(world, 'tab_list') >= looks + 3);
    assert.ok(isBrowserOpen(world));
  }
  await use(call('browser_navigate', { url: page('unleased') }));
  assert.deepEqual((await world.ostler('list')).leases, []);
  await assertStaysOpen();

  const fault = world.write('break-tab_list', 'the browser is busy');
  await closeInChromium('unleased');
  await assertStaysOpen();

  fs.rmSync(fault);
  await waitFor('the browser to close', () => !isBrowserOpen(world));
});

test('with autoCloseBrowser off it stays open, and tools can have other names', async (world) => {
  const browserTools = {
    prefix: 'pw_',
    newTab: 'pw_tab_new',
    closeTab: 'pw_tab_close',
    listTabs: 'pw_tab_list',
    close: 'pw_close',
  };
  const settings = { browserTools, autoCloseBrowser: false, browserIdleCloseMs: 0, sweepIntervalMs: 100 };
  const plugins = [await browserPlugin(world, { prefix: 'pw_' })];
  const { use, ask } = await startWithBrowser(world, settings, { plugins });
  for (const name of ['a', 'b']) await use(call('pw_tab_new', { url: page(name) }));
  await ask('lease_release', { leaseId: (await leaseOf(world, page('a'))).id });
  assert.deepEqual(await tabNames(), ['b']);
  // The sweep that notices this finds the browser idle and empty.
  await closeInChromium('b');
  await leaseOf(world, page('b'), 'closed');
  await use(call('pw_tab_list'));
  assert.equal(callsOf(world, 'close'), 0);
  assert.ok(isBrowserOpen(world));
});

test('a tab that is gone counts as closed, and three failures mark a lease failed', async (world) => {
  const { use, ask } = await startWithBrowser(world);
  for (const name of ['gone', 'stuck']) await use(newTab(name));
  await closeInChromium('gone');
  const gone = await ask('lease_release', { leaseId: (await leaseOf(world, page('gone'))).id });
  assert.equal(gone.state, 'closed');

  const fault = world.write('break-tab_close', 'the page is busy');
  const { id: leaseId } = await leaseOf(world, page('stuck'));
  assert.match(await use(call('lease_release', { leaseId })), /the page is busy/);
  assert.match((await leaseOf(world, page('stuck'), 'failed')).failure, /the page is busy/);
  assert.equal(callsOf(world, 'tab_close'), 1 + 3);
  assert.deepEqual(await tabNames(), ['stuck']);

  fs.rmSync(fault);
  await ask('lease_release', { leaseId });
  assert.deepEqual(await tabNames(), []);
});

test('an unknown tool is a failure, and a custom lease is left for a person', async (world) => {
  const { host, session, use, ask } = await startWithBrowser(world, { browserTools: { closeTab: 'not found' } });
  await use(newTab('a'));
  await ask('lease_register', { kind: 'custom', label: 'a staging database' });
  await host.archive(session);
  assert.match((await leaseOf(world, page('a'), 'failed')).failure, /unknown tool/);
  await leaseOf(world, 'a staging database', 'failed');
  assert.deepEqual(await tabNames(), ['a']);
});
