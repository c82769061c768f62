// What the model and the panel are told of a command that waits for memory.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { artifactPath, bash, call, openConversation, runCommand, test, waitFor } from '../harness/index.mjs';
import { jobId, leaseOf, noticeOf, startInWorkspace, UNCONFINED, until, withSettings } from '../harness/plugin.mjs';

/** Each run adds a line to `runs`. The first is large on any machine, and the others last until `end`. */
const BUILD = `echo >>runs; if [ -e known ]; then ${until('end')}; else python3 -c 'b"x" * (270 << 20)'; fi`;
const QUEUED = /queued for memory and has not started, in place 1: it is expected to need/;
const runsOf = (world) => fs.readFileSync(path.join(world.work, 'runs'), 'utf8').length;

/** The build is remembered as larger than any machine, so one run of it leaves no room for another. */
async function startCrowded(world) {
  const started = await startInWorkspace(world, { ...UNCONFINED, patch: withSettings({ waitMsBeforeAsync: 1000 }) });
  await started.use(bash(BUILD));
  const file = path.join(world.env.OSTLER_HOME, 'state/peaks.json');
  await waitFor('its peak to be stored', () => fs.existsSync(file));
  world.write(file, fs.readFileSync(file, 'utf8').replace(/"bytes":\[\d+/, `"bytes":[${2 ** 50}`));
  world.write('known', '');
  await world.run(['ostler', 'daemon', 'stop']);
  await world.ostler('status');
  await started.use(bash(BUILD, { run_in_background: true }));
  await waitFor('the second run', () => runsOf(world) === 2);
  return started;
}

test("a command that outwaits the host's timeout says that it is queued", async (world) => {
  const { use } = await startCrowded(world);
  const told = await use(bash(BUILD, { timeoutMs: 2000 }));
  assert.match(told, QUEUED);
  assert.match(told, /moved to background job/);
  assert.equal(runsOf(world), 2);
});

test('run_command promotes a queued command, and the panel shows it and can start it', async (world) => {
  const { host, use } = await startCrowded(world);
  const told = await use(runCommand(BUILD, { description: 'Second build' }));
  assert.match(told, /^\[Command moved to background\] It is job command-/);
  assert.match(told, QUEUED);
  assert.match(await use(call('job_output', { job_id: jobId(world) })), QUEUED);
  assert.equal((await leaseOf(world, 'Second build')).expires_at, null);

  const page = await openConversation(world, host, { viewport: { width: 1360, height: 760 } });
  await page.getByRole('tab', { name: 'Leases' }).click();
  const row = page.getByRole('row').filter({ hasText: 'Second build' });
  assert.match(await row.innerText(), /Waiting #1.*it is expected to need/s);
  await page.screenshot({ path: artifactPath('panel-pacing.png') });
  await row.getByRole('button', { name: 'Start Second build' }).click();
  await waitFor('the third run', () => runsOf(world) === 3);
  world.write('end', '');
  assert.match(await noticeOf(world, /^background job command-/), /starting after .* in the queue for memory/);
});
