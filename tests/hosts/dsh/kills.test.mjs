// The guard against broad kills, in DSH.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { bash, findProcess, runCommand, runHeadless, test } from '../harness/index.mjs';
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
