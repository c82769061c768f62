// `run_command` past its window: jobs, notices, and what outlives what.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {
  bash,
  call,
  eventually,
  findProcess,
  LEAKY_MODES,
  runCommand,
  runHeadless,
  SANDBOXES,
  startWeb,
  subagent,
  test,
} from '../harness/index.mjs';
import {
  assertServes,
  converse,
  ended,
  jobId,
  leaseIdIn,
  leaseOf,
  noticeOf,
  noticesOf,
  server,
  setUp,
  setUpFromCopy,
  started,
  startWithPlugin,
  survivors,
  UNCONFINED,
  until,
  warningsOf,
  withSettings,
} from '../harness/plugin.mjs';

const MOVED = /^\[Command moved to background\] /;
const windowOf = (waitMsBeforeAsync, more) => ({ patch: withSettings({ waitMsBeforeAsync, ...more }) });
const read = (world, args) => call('job_output', { job_id: jobId(world), ...args });

test('a long command becomes a job, whose end wakes an idle agent once', async (world) => {
  const { host, use } = await startWithPlugin(world, windowOf(1000));
  const command = `echo first; ${until('more')}; echo second; ${until('go')}; seq 100; exit 3`;
  const told = await use(runCommand(`echo $$ >>pids; ${command}`, { description: 'Build' }));
  assert.match(told, MOVED);
  assert.match(told, /job command-\w+\. Do not poll: you are woken.*\n```\nfirst\n```\n/);
  const lease = await leaseOf(world, 'Build');
  assert.deepEqual([lease.id, lease.kind], [leaseIdIn(told), 'job']);
  assert.equal(await use(call('job_list')), `${jobId(world)} [command] running — Build`);

  const other = await converse(world, host);
  assert.equal(await other.use(call('job_list')), '(no background jobs)');
  assert.match(await other.use(read(world)), /^Error: .*another session/);

  world.write('more', '');
  await eventually(async () => assert.match(await world.run(['ostler', 'logs', lease.id]), /second/));
  assert.match(await use(read(world)), /^```\nsecond\n```\n\[Command moved to background\] Do not poll.*\n\[status: running\]$/);

  world.write('go', '');
  const notice = await noticeOf(world, /^background job command-/);
  assert.match(notice, /^background job command-\w+ \(command: Build\) finished \[status: completed, exit code: 3\]/);
  assert.match(notice, /It ran for [\d.]+ s, and its memory peaked at \d+ MiB.*\n```\n81\n.*\n100\n```$/s);
  assert.match(await use(read(world)), /^```\n1\n2\n.*\n100\n```\n\[status: completed, exit code: 3\]$/s);
  assert.equal(noticesOf(world, /Build/).length, 1);
  assert.match(fs.readFileSync(path.join(world.work, 'pids'), 'utf8'), /^\d+\n$/);
  assert.deepEqual((await world.ostler('notices')).notices, []);
});

test('a killed job ends with all that it started, and sends nothing', async (world) => {
  const { use, ask } = await startWithPlugin(world, windowOf(0));
  assert.match(await use(runCommand('setsid sleep 601 & sleep 602')), MOVED);
  await started('sleep 602');
  await use(call('job_kill', { job_id: jobId(world) }));
  await Promise.all([ended('sleep 601'), ended('sleep 602')]);
  assert.match(await use(read(world, { wait: true })), /\[status: killed, .*\]$/);

  await ask('lease_release', { leaseId: leaseIdIn(await use(runCommand('sleep 603'))) });
  assert.match(await use(read(world, { wait: true })), /\[status: killed, .*\]$/);
  assert.deepEqual(noticesOf(world, /^background job/i), []);
});

test('a server moves to the background long before the window ends, and its twin names it', async (world) => {
  const { use } = await startWithPlugin(world, windowOf(600_000));
  const told = await use(runCommand(server(8001)));
  assert.match(told, MOVED);
  assert.match(told, /\nIt is listening on port 8001\.\n```\nServing HTTP/);
  await assertServes(8001);
  const again = await use(runCommand(server(8001)));
  assert.match(again, new RegExp(`Address already in use.*\\[ostler: Lease ${leaseIdIn(told)} .*\\[exit code: 1\\]$`, 's'));
});

test('a busy command that listens stays inline', async (world) => {
  const { use } = await startWithPlugin(world, windowOf(600_000));
  const suite = `import socket, time
listener = socket.create_server(("127.0.0.1", 8001))
while time.process_time() < 2.5: pass
print("passed")`;
  assert.equal(await use(runCommand(`python3 -c '${suite}'`)), '```\npassed\n```\n[exit code: 0]');
});

test('by default the window is ten seconds', async (world) => {
  const { use } = await startWithPlugin(world);
  const began = performance.now();
  assert.match(await use(runCommand('sleep 601')), MOVED);
  assert.ok(performance.now() - began >= 10_000);
});

test('when its call is aborted, the same process becomes a job', async (world) => {
  const { host, session, use } = await startWithPlugin(world, windowOf(600_000));
  const turn = host.prompt(session, [runCommand(`sleep 601 & ${until('go')}; echo finished`)]);
  const { pid } = await started('sleep 601');
  await host.rpc('session.cancel', { sessionId: session });
  await turn;

  assert.match(await use(call('job_list')), /^command-\w+ \[command\] running/);
  assert.match(world.model.requests.find(({ result }) => result).result, MOVED);
  const [lease] = (await world.ostler('list')).leases;
  assert.deepEqual([lease.kind, lease.pids.includes(pid)], ['job', true]);
  world.write('go', '');
  assert.match(await noticeOf(world, /^background job command-/), /```\nfinished\n```$/);
});

test('a command that ends as its window does is reported once, with nothing lost', async (world, context) => {
  const rounds = 60;
  const { host, session } = await startWithPlugin(world, { ...windowOf(150), ...UNCONFINED });
  const replies = [];
  // Each command is made longer if the last answered inline, and shorter if not.
  let ms = 140;
  const round = (_, n) => [
    () => runCommand(`echo begin; sleep ${ms / 1000}; echo "end ${n}."; exit 5`, { description: 'Race' }),
    ({ result }) => {
      replies.push(result);
      ms = Math.max(0, ms + (MOVED.test(result) ? -4 : 4));
    },
  ];
  await host.prompt(session, Array.from({ length: rounds }, round).flat());

  const jobIds = replies.map((reply) => /It is job (\S+)\./.exec(reply)?.[1]);
  const moved = jobIds.filter(Boolean).length;
  context.diagnostic(`${moved} of ${rounds} moved to the background`);
  assert.ok(moved > 0 && moved < rounds);
  await eventually(() => assert.ok(noticesOf(world, /Race/).length >= moved));
  for (const [n, reply] of replies.entries()) {
    const output = `\`\`\`\nbegin\nend ${n}.\n\`\`\``;
    const notices = noticesOf(world, new RegExp(`end ${n}\\.`));
    if (jobIds[n]) {
      assert.equal(notices.length, 1, reply);
      assert.ok(notices[0].startsWith(`background job ${jobIds[n]} `) && notices[0].endsWith(output), notices[0]);
      assert.match(notices[0], /exit code: 5/);
    } else {
      assert.deepEqual([reply, notices], [`${output}\n[exit code: 5]`, []]);
    }
  }
  await eventually(async () => assert.deepEqual((await world.ostler('notices')).notices, []));
});

test('a denial in the background is named in the notice and in the last read', async (world) => {
  const { use } = await startWithPlugin(world, windowOf(0));
  await use(runCommand(`${until('go')}; touch ~/denied`));
  world.write('go', '');
  const denial = /\[sandbox: file access denied under workspace-write mode\]/;
  assert.match(await noticeOf(world, /^background job command-/), denial);
  assert.match(await use(read(world)), denial);
});

test('a command that the host refuses as a job stays leased, and its end is told', async (world) => {
  const { host, session, use } = await startWithPlugin(world, windowOf(0));
  await host.prompt(session, Array.from({ length: 10 }, (_, n) => runCommand(`sleep ${601 + n}`)));
  const told = await use(runCommand(`echo early; ${until('go')}; echo late`, { description: 'Eleventh' }));
  const { id, kind } = await leaseOf(world, 'Eleventh');
  assert.equal(kind, 'command');
  assert.match(told, MOVED);
  assert.match(told, new RegExp(`It runs as lease ${id}\\. .*limit: 10.*Nothing will wake you`));

  world.write('go', '');
  await leaseOf(world, 'Eleventh', 'closed');
  assert.equal(await use(bash(/`(\S+ logs \w+)`/.exec(told)[1])), 'early\nlate\n');
  const notices = noticesOf(world, /Eleventh/);
  assert.equal(notices.length, 1);
  assert.match(notices[0], new RegExp(`^Lease ${id} \\(Eleventh\\) exited with 0 after .*late\n\`\`\`$`, 's'));
});

test('a headless agent is told that nothing will wake it, and how to wait', async (world) => {
  await setUp(world, 'headless');
  const steps = [
    runCommand(`${until('go')}; echo built`),
    ({ result }) => {
      assert.match(result, /Nothing will wake you/);
      world.write('go', '');
      return call('job_output', JSON.parse(/call job_output (\{.*?\})/.exec(result)[1]));
    },
    ({ result }) => assert.equal(result, '```\nbuilt\n```\n[status: completed, exit code: 0]'),
    runCommand('sleep 601'),
    async () => void (await started('sleep 601')),
  ];
  await runHeadless(world, steps, windowOf(0));
  await eventually(() => assert.deepEqual(survivors(), []));
});

test("a finished subagent's job ends, unless it is a server, which passes to the parent", async (world) => {
  await setUp(world, 'headless');
  const finishing = Promise.withResolvers();
  const child = [
    runCommand('sleep 601'),
    ({ result }) => assert.match(result, /Nothing will wake you/),
    runCommand(server(8001)),
    () => eventually(() => assertServes(8001)),
    finishing.resolve,
  ];
  const steps = [
    subagent(world.model.script(child)),
    async ({ session }) => {
      await finishing.promise;
      await ended('sleep 601');
      await assertServes(8001);
      assert.equal((await world.ostler('list', '--port', '8001')).leases[0].session, session);
    },
  ];
  await runHeadless(world, steps, windowOf(500));
  await eventually(() => assert.deepEqual(survivors(), []));
});

for (const [setting, signal] of [
  ['bubblewrap', 'SIGTERM'],
  ['bubblewrap', 'SIGKILL'],
  ['Landlock on rc.8', 'SIGKILL'],
  ['full access', 'SIGKILL'],
]) {
  const { test: testThere, options } = SANDBOXES[setting] ?? LEAKY_MODES[setting];
  testThere(`a pinned job outlives its session and its host, and a later host tells of its end (${signal}, ${setting})`, async (world) => {
    const { host, session, use, ask } = await startWithPlugin(world, { ...windowOf(0), ...options });
    const archived = await converse(world, host);
    await archived.ask('lease_pin', { leaseId: leaseIdIn(await archived.use(runCommand(server(8001)))) });
    await eventually(() => assertServes(8001));
    await archived.use(runCommand('sleep 601'));
    const leaseId = leaseIdIn(await use(runCommand(`${until('go')}; echo survived`, { description: 'Long' })));
    await ask('lease_pin', { leaseId });

    await host.archive(archived.session);
    await ended('sleep 601');
    host.kill(signal);
    await host.exited();
    for (let n = 0; n < 3; n += 1) await assertServes(8001);
    assert.deepEqual(noticesOf(world, /^background job|^Lease/i), []);

    world.write('go', '');
    await leaseOf(world, 'Long', 'closed');
    await (await startWeb(world)).prompt(session, ['resumed']);
    assert.match(noticesOf(world, /\(Long\)/)[0], /exited with 0 after .*survived/s);
  });
}

test('job_kill of a pinned job says that its command runs on', async (world) => {
  const { use, ask } = await startWithPlugin(world, windowOf(0));
  await ask('lease_pin', { leaseId: leaseIdIn(await use(runCommand('sleep 601'))) });
  assert.match(await use(call('job_kill', { job_id: jobId(world) })), /is pinned, so its command runs on/);
  assert.match(await use(read(world, { wait: true })), /\[status: killed/);
  assert.ok(findProcess('sleep 601'));
});

test('a job that expires wakes the agent with the reason, and one that a person ends does not', async (world) => {
  const { use } = await startWithPlugin(world, windowOf(0, { jobTtlMinutes: 0.05 }));
  await use(runCommand('echo working; sleep 601'));
  assert.match(await noticeOf(world, /^background job command-/), /status: killed.*\[ostler: Stopped by its deadline.*working/s);
  assert.match(await use(read(world)), /\[ostler: Stopped by its deadline.*\n\[status: killed/);
  await use(bash('sleep 602', { run_in_background: true }));
  assert.match(await noticeOf(world, /^background job bash-/), /\[ostler: Stopped by its deadline/);

  const leaseId = leaseIdIn(await use(runCommand('sleep 603')));
  const requests = world.model.requests.length;
  await world.ostler('release', leaseId);
  await ended(/sleep 603/);
  assert.equal(world.model.requests.length, requests);
  await use(read(world, { wait: true }));
  assert.deepEqual(noticesOf(world, new RegExp(jobId(world))).map((text) => /has ended\. Stopped by /.test(text)), [true]);
});

test("a person's Stop in the page wakes the agent, which is told if a pin keeps the command", async (world) => {
  const { host, session, use, ask } = await startWithPlugin(world, windowOf(0));
  for (const [n, tool] of [(command) => bash(command, { run_in_background: true }), runCommand].entries()) {
    for (const isPinned of [false, true]) {
      const command = `sleep 6${n}${Number(isPinned)}`;
      const leaseId = leaseIdIn(await use(tool(command)));
      await started(command);
      if (isPinned) await ask('lease_pin', { leaseId });
      await host.rpc('job.kill', { sessionId: session, jobId: jobId(world) });
      const notice = await noticeOf(world, new RegExp(jobId(world)));
      assert.match(notice, /cancelled by the user/);
      assert.deepEqual([notice.includes(`runs on as lease ${leaseId}`), Boolean(findProcess(command))], [isPinned, isPinned]);
    }
  }
});

test('a model that waits for a bash job is told why it was stopped', async (world) => {
  const { use } = await startWithPlugin(world, windowOf(0, { jobTtlMinutes: 0.05 }));
  await use(bash('sleep 601', { run_in_background: true }));
  await use(read(world, { wait: true }));
  assert.equal(JSON.stringify(world.model.requests.at(-1).body.messages).split('Stopped by its deadline').length, 2);
});

test('a job and its output survive the daemon', async (world) => {
  const { use } = await startWithPlugin(world, windowOf(0));
  await use(runCommand(`${until('go')}; echo whole`));
  process.kill((await world.ostler('status')).daemon_pid, 'SIGKILL');
  world.write('go', '');
  assert.match(await noticeOf(world, /^background job command-/), /exit code: 0.*```\nwhole\n```$/s);
});

for (const fault of ['a missing binary', 'a hung daemon']) {
  test(`run_command still answers and promotes, with ${fault}`, async (world) => {
    const binary = await setUpFromCopy(world);
    if (fault === 'a missing binary') fs.rmSync(binary);
    const host = await startWeb(world, windowOf(3000));
    const { use } = await converse(world, host);
    if (fault === 'a hung daemon') {
      await use(call('lease_list'));
      process.kill((await world.ostler('status')).daemon_pid, 'SIGSTOP');
    }
    assert.equal(await use(runCommand('echo short; exit 2')), '```\nshort\n```\n[exit code: 2]');
    assert.match(await use(runCommand(`${until('go')}; echo long`)), MOVED);
    world.write('go', '');
    assert.match(await noticeOf(world, /^background job command-/), /```\nlong\n```$/);
    assert.equal(await use(read(world)), '```\nlong\n```\n[status: completed, exit code: 0]');
    assert.equal(warningsOf(host).length, 1, host.program.stderr);
  });
}
