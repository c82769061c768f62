// The guard against broad kills, in DSH.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { bash, call, findProcess, runCommand, runHeadless, test } from '../harness/index.mjs';
import { ended, leaseIdIn, setUp, started, UNCONFINED } from '../harness/plugin.mjs';

test("a kill by name is refused unless it hits only what is the conversation's own", async (world) => {
  await setUp(world, 'headless');
  fs.copyFileSync('/bin/sleep', path.join(world.work, 'worker'));
  const stranger = world.start(['./worker', '300']);
  let lease;
  await runHeadless(world, [
    bash('./worker 301 >/dev/null 2>&1 &'),
    async ({ result }) => {
      lease = leaseIdIn(result).slice(0, 6);
      await started('./worker 301');
    },
    bash('killall worker'),
    ({ result }) => assert.match(result, new RegExp(`BROAD_KILL_REFUSED.*pid ${stranger.pid}\\b.*leases are ${lease}`)),
    runCommand('pkill -f "bin[.]js|/dsh"'),
    ({ result }) => assert.match(result, /BROAD_KILL_REFUSED.* this agent/),
    () => assert.ok(findProcess('./worker 301')),
    bash('pkill -xf "./worker 301"'),
    () => ended('./worker 301'),
  ], UNCONFINED);
  assert.ok(stranger.running);
});

test('the command of a tool that is no shell is not taken for a kill on this machine', async (world) => {
  await setUp(world, 'headless');
  fs.copyFileSync('/bin/sleep', path.join(world.work, 'worker'));
  world.start(['./worker', '300']);
  await runHeadless(world, [
    call('ssh_run', { command: 'pkill worker' }),
    ({ result }) => assert.equal(result, 'sent pkill worker'),
    bash('pkill worker'),
    ({ result }) => assert.match(result, /BROAD_KILL_REFUSED/),
  ], { ...UNCONFINED, plugins: [new URL('fixtures/probe.mjs', import.meta.url)] });
});
