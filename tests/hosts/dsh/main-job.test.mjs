// All three promises in one conversation, after a plain `ostler setup dsh`, on each DSH as it is published.

import assert from 'node:assert/strict';
import { bash, call, findProcess, runCommand, runHeadless, startWeb, testOn } from '../harness/index.mjs';
import {
  assertServes,
  converse,
  hog,
  jobId,
  leaseIdIn,
  leaveServer,
  noticeOf,
  noticesOf,
  server,
  UNCONFINED,
  until,
  warningsOf,
  withSettings,
} from '../harness/plugin.mjs';

const options = { ...UNCONFINED, patch: withSettings({ waitMsBeforeAsync: 500, commandMemoryMb: 64 }) };
/** `ostler release` returns once the processes are gone, which may be before the host has heard of it. */
const awaitJob = (world) => call('job_output', { job_id: jobId(world), wait: true });

for (const build of ['executable', 'rc.8']) {
  testOn(build)(`a leak, a long command and a runaway, and the conversation goes on (${build})`, async (world) => {
    await world.run(['ostler', 'setup', 'dsh']);
    const host = await startWeb(world, options);
    const { session, use } = await converse(world, host);
    const assertGoesOn = async () => assert.equal(await use(bash('echo alive')), 'alive\n');

    const leak = leaseIdIn(await use(bash(leaveServer(8001))));
    await assertServes(8001);
    await world.ostler('release', leak);
    assert.equal(findProcess(server(8001)), undefined);
    await assertGoesOn();

    assert.match(await use(runCommand(`${until('go')}; echo built`)), /^\[Command moved to background\]/);
    world.write('go', '');
    assert.match(await noticeOf(world, new RegExp(jobId(world))), /exit code: 0.*memory peaked.*\nbuilt\n/s);
    await assertGoesOn();

    await use(runCommand(`${until('grow')}; ${hog(128)}`));
    world.write('grow', '');
    assert.match(await noticeOf(world, new RegExp(jobId(world))), /went over the memory cap of 64\.0 MiB/);
    await assertGoesOn();

    // This notice is ostler's own message, which the host has to store and read again.
    await world.ostler('release', leaseIdIn(await use(runCommand('sleep 601'))));
    await use(awaitJob(world));
    await assertGoesOn();
    await noticeOf(world, /has ended\. Stopped by /);
    await use(bash(leaveServer(8002)));
    host.kill('SIGTERM');
    await host.exited();
    assert.deepEqual([world.ports(), warningsOf(host)], [[], []]);

    await (await startWeb(world, options)).prompt(session, [bash('echo resumed')]);
    const { result, prompts } = world.model.requests.at(-1);
    assert.equal(result, 'resumed\n');
    assert.match(prompts.join('\n'), /has ended\. Stopped by /);
  });

  testOn(build)(`a headless agent takes a notice of ostler's own (${build})`, async (world) => {
    await world.run(['ostler', 'setup', 'dsh', '--profile', 'headless']);
    const steps = [
      runCommand('sleep 601'),
      ({ result }) => world.ostler('release', leaseIdIn(result)),
      () => awaitJob(world),
      call('job_list'),
      () => assert.equal(noticesOf(world, /has ended\. Stopped by /).length, 1),
      'All finished',
    ];
    assert.match((await runHeadless(world, steps, { patch: options.patch })).stdout, /All finished/);
  });
}
