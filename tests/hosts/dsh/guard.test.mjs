// The gate, with the grade pinned by settings, and the limits on commands.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {
  bash,
  call,
  eventually,
  findProcess,
  runCommand,
  runHeadless,
  startHeadless,
  startWeb,
  subagent,
  test,
} from '../harness/index.mjs';
import {
  callRoute,
  converse,
  ended,
  GRADES,
  hog,
  isFrozen,
  jobId,
  leaseIdIn,
  leaseOf,
  noticeOf,
  noticesOf,
  reconfigure,
  setUp,
  setUpFromCopy,
  started,
  startWithPlugin,
  UNCONFINED,
  until,
  warningsOf,
  withSettings,
} from '../harness/plugin.mjs';

const DENIED = /^Error: RESOURCE_GUARD_DENIED: /;
const caller = new URL('fixtures/caller.mjs', import.meta.url);
const at = (grade, more) => ({ plugins: [caller], patch: withSettings({ ...GRADES[grade], ...more }) });
const made = (world) => fs.readdirSync(world.work).filter((name) => name.startsWith('made'));
const crunch = (rounds, atOnce) => ['crunch_often', { rounds, atOnce }];

/** Pins the grade of every host that has no thresholds of its own. */
async function pinForAll(world, ask, grade) {
  world.configure(grade === 'normal' ? {} : { [`${grade}_free`]: '1000TiB' });
  await eventually(async () => assert.equal((await ask('resource_guard')).grade, grade));
}

test('at critical a heavy call is refused before it runs, from the first call on', async (world) => {
  await setUp(world, 'headless');
  // The gate comes before the host looks a tool up or checks its arguments.
  const others = ['pwsh', 'shell', 'workflow', 'subagent_fork', 'send_message', 'web_fetch', 'web_search', 'job_start'];
  const heavy = [bash('touch made-1'), runCommand('touch made-2'), subagent('Unheard'), ...others.map((name) => call(name))];
  const refusal = ({ result }) => {
    assert.match(result, DENIED);
    assert.match(result, /was not run.* critical: [\d.]+ [GM]iB of .* is available.*try again/);
  };
  const steps = [
    ...heavy.flatMap((step) => [step, refusal]),
    call('write', { file_path: 'made-by-a-light-tool', content: '' }),
    call('resource_guard'),
    ({ result }) => assert.equal(JSON.parse(result).deniedCalls, heavy.length),
  ];
  await runHeadless(world, steps, at('critical'));
  assert.deepEqual(made(world), ['made-by-a-light-tool']);
  assert.equal(fs.readFileSync(path.join(world.work, 'error-codes'), 'utf8'), 'RESOURCE_GUARD_DENIED\n'.repeat(heavy.length));
  assert.equal(new Set(world.model.requests.map(({ session }) => session)).size, 1);
});

test('a refusal names the largest leases, and whatever relieves pressure passes', async (world) => {
  const { use, ask } = await startWithPlugin(world, {
    ...at('normal', { waitMsBeforeAsync: 0, sampleIntervalMs: 100 }),
    ...UNCONFINED,
  });
  await use(runCommand(hog(30), { description: 'Large' }));
  await use(runCommand('sleep 601', { description: 'Small' }));
  const third = leaseIdIn(await use(runCommand('sleep 602')));
  await eventually(async () => assert.ok((await leaseOf(world, 'Large')).memory_bytes > 30 << 20));
  await pinForAll(world, ask, 'critical');

  assert.match(await use(bash('touch made')), /largest leases are \w+ \(Large, [\d.]+ MiB\), /);
  assert.match(await use(bash('kill -0 $$; touch made')), DENIED);
  for (const step of [
    call('job_list'),
    call('job_output', { job_id: jobId(world, 0) }),
    call('job_kill', { job_id: jobId(world, 0) }),
    call('interrupt_agent', { agent_id: 'nobody' }),
    call('lease_release', { leaseId: third }),
    bash('ps -e'),
    bash('ostler list'),
    bash(`kill ${findProcess('sleep 601').pid}`),
  ]) {
    assert.doesNotMatch(await use(step), DENIED);
  }
  await Promise.all([/^python3/, 'sleep 601', 'sleep 602'].map(ended));
  assert.deepEqual(made(world), []);

  await pinForAll(world, ask, 'normal');
  await use(bash('touch made'));
  assert.deepEqual(made(world), ['made']);
});

test('at warn a heavy call waits and then runs, and resource_guard has every field', async (world) => {
  const { use, ask } = await startWithPlugin(world, at('warn', { heavyPatterns: ['cru*h'] }));
  await use(bash('touch made'));
  assert.deepEqual(made(world), ['made']);
  const { ran, ms } = await ask(...crunch(1, 1));
  assert.ok(ran === 1 && ms >= 399, `${ran} in ${ms} ms`);

  const { summary, totalMb, availPhysMb, availCommitMb, loadPercent, samples, ...rest } = await ask('resource_guard');
  const counts = { deniedCalls: 0, delayedCalls: 2 };
  assert.deepEqual(rest, { grade: 'warn', rawGrade: 'warn', ...counts, frozenPids: [], win32: false });
  assert.match(summary, /^Memory pressure is at warn/);
  assert.ok(Math.abs(totalMb - (await world.ostler('status')).total_bytes / 2 ** 20) < 0.1);
  assert.ok(availPhysMb > 0 && availPhysMb < totalMb && samples > 0);
  assert.ok(Math.abs(loadPercent - 100 * (1 - availPhysMb / totalMb)) <= 1);
  assert.ok(availCommitMb === null || availCommitMb > 0);
});

test("a host's thresholds apply to that host alone, and again after the daemon is replaced", async (world) => {
  const strict = await startWithPlugin(world, at('critical'));
  const other = await converse(world, await startWeb(world));
  assert.match(await strict.use(bash('touch made-by-strict')), DENIED);
  await other.use(bash('touch made-by-other'));
  const { grade, daemon_pid: daemon } = await world.ostler('status');
  assert.equal(grade, 'normal');

  process.kill(daemon, 'SIGKILL');
  await eventually(async () => assert.match(await strict.use(call('resource_guard')), /"grade":"critical"/));
  assert.match(await strict.use(bash('touch made-by-strict')), DENIED);
  assert.deepEqual(made(world), ['made-by-other']);
});

test('the settings choose what is heavy, and what each grade does to it', async (world) => {
  await setUp(world, 'headless');
  const isRefused = (expected) => ({ result }) => assert.equal(DENIED.test(result), expected, result);
  const rest = { warnCommitMb: 0, criticalCommitMb: 0, escalateSamples: 1, recoverSamples: 5, sampleIntervalMs: 200 };
  const denying = at('warn', { denyHeavyOnWarn: true, heavyTools: ['crunch'], heavyPatterns: [], ...rest });
  const steps = [call('crunch'), isRefused(true), bash('touch made-1'), isRefused(false)];
  assert.equal((await runHeadless(world, steps, denying)).stderr, '');

  for (const options of [
    at('warn', { warnDelayMs: 900, heavyTools: ['crunch'] }),
    at('critical', { denyHeavyOnCritical: false, criticalDelayMs: 900, heavyTools: ['crunch'] }),
  ]) {
    const waited = ({ result }) => assert.ok(JSON.parse(result).ran === 1 && JSON.parse(result).ms >= 899, result);
    await runHeadless(world, [call(...crunch(1, 1)), waited], options);
  }

  const off = [bash('touch made-2'), ({ tools }) => assert.ok(!tools.includes('resource_guard'))];
  await runHeadless(world, off, at('critical', { enabled: false }));
  assert.deepEqual(made(world), ['made-1', 'made-2']);
});

test('at normal no call asks the daemon, until it pushes another grade', async (world) => {
  const binary = await setUpFromCopy(world);
  const requests = path.join(world.root, 'requests');
  world.write(binary, `#!/bin/bash\n[[ $1 != bridge ]] || exec < <(tee ${requests})\nexec ostler "$@"\n`);
  const { use, ask } = await converse(world, await startWeb(world, at('normal', { heavyTools: ['crunch'] })));
  const asked = () => fs.readFileSync(requests, 'utf8').split('"method":"gate"').length - 1;
  await ask('resource_guard');
  const before = asked();
  assert.equal((await ask(...crunch(100, 1))).ran, 100);
  assert.equal(asked(), before);

  world.configure({ critical_free: '1000TiB' });
  await eventually(async () => assert.match(await use(call('crunch')), DENIED));
  assert.ok(asked() > before);
});

test('200 calls at once are all counted, and 7,000 leak nothing', async (world) => {
  const { host, ask } = await startWithPlugin(world, at('warn', { heavyTools: ['crunch'], warnDelayMs: 1 }));
  async function holdings() {
    await callRoute(host, '/rampart/api/gc', { body: {} });
    const { heap } = await callRoute(host, '/rampart/api/stats');
    return { heapMb: heap.usedMb, descriptors: fs.readdirSync(`/proc/${host.pid}/fd`).length };
  }
  assert.equal((await ask(...crunch(1, 200))).ran, 200);
  assert.equal((await ask('resource_guard')).delayedCalls, 200);

  // At first the heap grows by the code that the host compiles. A leak would grow it every time.
  const growthsMb = [];
  while (growthsMb.every((growth) => growth >= 1)) {
    assert.ok(growthsMb.length < 4, `the heap grew by ${growthsMb.join(', ')} MB`);
    const before = await holdings();
    assert.equal((await ask(...crunch(70, 100))).ran, 7000);
    const after = await holdings();
    growthsMb.push(after.heapMb - before.heapMb);
    assert.ok(after.descriptors <= before.descriptors + 5);
  }
  assert.equal((await ask('resource_guard')).delayedCalls, 200 + 7000 * growthsMb.length);
});

test('with a hung daemon or no binary, a call passes even at critical', async (world) => {
  const binary = await setUpFromCopy(world);
  const host = await startWeb(world, at('critical'));
  const { session, use } = await converse(world, host);
  assert.match(await use(bash('touch made-0')), DENIED);
  const { daemon_pid: daemon } = await world.ostler('status');
  await host.prompt(session, [() => void process.kill(daemon, 'SIGSTOP'), bash('touch made-1')]);

  fs.rmSync(binary);
  const bare = await startWeb(world, at('critical'));
  const told = await (await converse(world, bare)).use(bash('touch made-2; echo "[$OSTLER_LEASE]"'));
  assert.equal(told.trim(), '[]');
  assert.deepEqual(made(world), ['made-1', 'made-2']);
  assert.deepEqual([warningsOf(host).length, warningsOf(bare).length], [1, 1]);
});

test('priority and cores apply to each command and its children, and never to the host', async (world) => {
  const { host, use } = await startWithPlugin(world);
  const share = 'sh -c \'echo "nice $(nice), cores $(nproc)"\'';
  const [nice, cores] = [os.getPriority(), (await world.run(['nproc'])).trim()];
  const shareOf = async (tool) => /nice -?\d+, cores \d+/.exec(await use(tool(share)))?.[0];
  const affinity = (pid) => /^Cpus_allowed_list:.*/m.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[0];
  const lowered = Math.max(nice, 10);
  assert.equal(await shareOf(bash), `nice ${lowered}, cores ${cores}`);

  for (const [row, expected] of [
    [{ config: { limitCores: 1 } }, `nice ${lowered}, cores 1`],
    [{ disabled: true }, `nice ${nice}, cores ${cores}`],
    [{ config: { priority: 'unchanged', limitCores: 1 } }, `nice ${nice}, cores 1`],
    [{ disabled: true }, `nice ${nice}, cores ${cores}`],
  ]) {
    reconfigure(world, row);
    await eventually(async () => assert.equal(await shareOf(bash), expected));
    if (row.config) assert.equal(await shareOf(runCommand), expected);
    assert.deepEqual([os.getPriority(host.pid), affinity(host.pid)], [nice, affinity(process.pid)]);
  }
  assert.deepEqual(warningsOf(host), []);
});

test('unloading twice is harmless, and takes the gate and the tools away', async (world) => {
  const { host, use } = await startWithPlugin(world, at('critical'));
  assert.match(await use(bash('touch made-1')), DENIED);
  assert.equal(await use(call('unload_twice')), 'unloaded');
  await use(bash('touch made-2'));
  assert.deepEqual(made(world), ['made-2']);
  assert.ok(!world.model.requests.at(-1).tools.includes('resource_guard'));
  await ended(/ostler bridge/);
  assert.equal(host.program.stderr, '');
});

test('a running command can be frozen and resumed', async (world) => {
  const { host, use, ask } = await startWithPlugin(world, { ...at('normal', { waitMsBeforeAsync: 0 }), ...UNCONFINED });
  const id = leaseIdIn(await use(runCommand(`setsid sleep 601 & ${until('go')}; touch made`)));
  const { pid } = await started('sleep 601');
  const setFrozen = (frozen) => callRoute(host, '/resource-lease/api/freeze', { body: { id, frozen } });
  assert.equal((await setFrozen('yes')).status, 400);

  assert.equal((await setFrozen(true)).lease.frozen, true);
  const { frozenPids } = await ask('resource_guard');
  assert.ok(frozenPids.includes(pid) && isFrozen(pid));
  world.write('go', '');
  assert.match(await use(call('job_output', { job_id: jobId(world), wait: true, timeout_ms: 500 })), /status: running/);
  assert.deepEqual(made(world), []);

  await setFrozen(false);
  assert.match(await noticeOf(world, /^background job command-/), /exit code: 0/);
  assert.deepEqual([made(world), isFrozen(pid), (await ask('resource_guard')).frozenPids], [['made'], false, []]);
});

test('the model is told of a memory cap, however the command was started', async (world) => {
  const { use } = await startWithPlugin(world, {
    ...at('normal', { commandMemoryMb: 64, waitMsBeforeAsync: 5000 }),
    ...UNCONFINED,
  });
  const why = /went over the memory cap of 64\.0 MiB\. Its peak was [\d.]+ MiB\. Try /;
  const toldOnce = (text) => assert.equal(text.split(why).length, 2, text);
  toldOnce(await use(bash(hog(128))));
  toldOnce(await use(runCommand(hog(128))));
  assert.deepEqual(noticesOf(world, why), []);

  await use(runCommand(`${until('1')}; ${hog(128)}`));
  world.write('1', '');
  toldOnce(await noticeOf(world, /^background job command-/));
  await use(bash(`${until('2')}; ${hog(128)}`, { run_in_background: true }));
  world.write('2', '');
  toldOnce(await noticeOf(world, /^background job bash-/));

  const leftover = `(${until('3')}; ${hog(128)}) &`;
  await use(bash(leftover));
  world.write('3', '');
  assert.equal((await leaseOf(world, leftover, 'closed')).close_reason, 'memory_cap');
  assert.equal((await use(bash('echo alive'))).trim(), 'alive');
  toldOnce(await noticeOf(world, /^Lease /));
  assert.equal(noticesOf(world, why).length, 3);
  assert.equal(findProcess(/^python3/), undefined);
});

test("the launcher's cap stops the offending command, and the agent works on", async (world) => {
  await setUp(world, 'headless');
  const launcher = ['ostler', 'run', '--cap', '600', '--low-priority'];
  assert.match(await world.run([...launcher, '--dry-run', '--', 'dsh', 'web']), /Memory cap: +600\.0 MiB/);
  assert.equal(findProcess(/dsh/), undefined);
  const nice = os.getPriority();
  const host = startHeadless(
    world,
    [
      bash('sleep 601', { run_in_background: true }),
      runCommand(hog(640)),
      ({ result }) => {
        assert.match(result, /its session, at .* went over the memory cap of 600\.0 MiB\. Its peak was/);
        assert.ok(findProcess('sleep 601'));
        assert.deepEqual([os.getPriority(host.pid), os.getPriority()], [Math.max(nice, 10), nice]);
      },
      bash('touch made'),
    ],
    { launcher: [...launcher, '--'] },
  );
  assert.equal((await host.exited()).code, 0);
  assert.deepEqual(made(world), ['made']);
});

test('a runaway that is stopped to rescue the machine wakes the agent with the reason', async (world) => {
  world.configure({ rescue_free: '100%' });
  const { use } = await startWithPlugin(world, at('normal', { waitMsBeforeAsync: 0 }));
  await use(runCommand('sleep 601'));
  await use(runCommand(`${until('go')}; ${hog(200)}`, { description: 'Runaway' }));
  world.write('go', '');
  assert.match(await noticeOf(world, /^background job command-/), /status: killed.*\[ostler: Stopped `Runaway`.*peak/s);
  assert.equal((await leaseOf(world, 'Runaway', 'closed')).close_reason, 'memory_pressure');
  await ended(/^python3/);
  assert.ok(findProcess('sleep 601'));
});
