// A notice is heard once, whatever becomes of the host on the way.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { bash, eventually, runCommand, startWeb, test, waitFor } from '../harness/index.mjs';
import { leaseIdIn, leaseOf, noticeOf, noticesOf, started, startWithPlugin, UNCONFINED, until, withSettings } from '../harness/plugin.mjs';

const crashing = {
  plugins: [{ url: new URL('fixtures/crash.mjs', import.meta.url), config: { words: 'built-42' } }],
  patch: withSettings({ waitMsBeforeAsync: 0 }),
};
const BUILD = runCommand(`${until('go')}; echo built-$((6 * 7))`, { description: 'Build' });

async function assertHeardOnce(world, session) {
  const host = await startWeb(world);
  for (const reply of ['resumed', 'again']) await host.prompt(session, [reply]);
  assert.equal(noticesOf(world, /Build/).length, 1);
  assert.match(noticesOf(world, /Build/)[0], /built-42/);
  await eventually(async () => assert.deepEqual((await world.ostler('notices')).notices, []));
}

test("a host that dies with a job's notice in hand leaves it to the next", async (world) => {
  const { host, session, use } = await startWithPlugin(world, crashing);
  await use(BUILD);
  world.write('go', '');
  await host.exited();
  await assertHeardOnce(world, session);
});

test("a host that dies with an earlier host's notice in hand leaves it to the next", async (world) => {
  const { host, session, use, ask } = await startWithPlugin(world, crashing);
  await ask('lease_pin', { leaseId: leaseIdIn(await use(BUILD)) });
  host.kill('SIGTERM');
  await host.exited();
  world.write('go', '');
  await leaseOf(world, 'Build', 'closed');

  const second = await startWeb(world, crashing);
  const content = [{ type: 'text', text: 'Go on.' }];
  await second.rpc('session.prompt', { sessionId: session, requestId: crypto.randomUUID(), mode: 'queue', content });
  await second.exited();
  await assertHeardOnce(world, session);
});

test('a stall is told once, and a loop that finds its own shell is pointed to `ostler wait`', async (world) => {
  fs.appendFileSync(`${world.env.OSTLER_HOME}/config.toml`, '[commands]\nstall_after = "1s"\n');
  const { host, session, use } = await startWithPlugin(world, { patch: withSettings({ waitMsBeforeAsync: 0 }) });
  await use(runCommand('mkfifo f; cat f', { description: 'Read' }));
  await waitFor('the stall', async () => (await leaseOf(world, 'Read')).stalled);
  for (const reply of ['first', 'second']) await host.prompt(session, [reply]);
  assert.equal(noticesOf(world, /no progress/).length, 1);
  assert.match(noticesOf(world, /no progress/)[0], /\(Read\) .* cat \(pid \d+\) waits to read from the FIFO/);
  assert.equal((await leaseOf(world, 'Read')).activity, 'blocked');

  await use(runCommand('while pgrep -f no-such-job >/dev/null; do sleep 1; done', { description: 'Wait' }));
  assert.equal(noticesOf(world, /also finds the shell .*`ostler wait ID`/).length, 1);
});

test('a leftover that crashes is told of at the next step', async (world) => {
  const { use } = await startWithPlugin(world, UNCONFINED);
  assert.match(await use(bash('sleep 601 >/dev/null 2>&1 &')), /still running/);
  process.kill((await started('sleep 601')).pid, 'SIGSEGV');
  await leaseOf(world, 'sleep 601 >/dev/null 2>&1 &', 'closed');
  await use(bash('true'));
  await noticeOf(world, /^What lease \w+ \(sleep 601 .*\) left running was ended by signal 11/m);
});
