// How a host's grade follows memory. The daemon is shown a made-up machine, so none is used up.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { bash, eventually, startWeb, test, waitFor } from '../harness/index.mjs';
import { callRoute, converse, setUp, withSettings } from '../harness/plugin.mjs';

const ROOMY = { total: 16384, available: 8192, commit: 8192 };
const guardOf = async (host) => (await callRoute(host, '/rampart/api/stats')).guard;

/** Starts a daemon with the default thresholds, and gives a function that sets its readings, in MiB. */
async function startOnMadeUpMachine(world) {
  const meminfo = world.write(path.join(world.root, 'meminfo'), '');
  function setMemory(changes) {
    const { total, available, commit } = { ...ROOMY, ...changes };
    const fields = { MemTotal: total, MemAvailable: available, CommitLimit: total, Committed_AS: total - commit };
    const lines = Object.entries(fields).map(([name, mib]) => `${name}: ${String(mib * 1024).padStart(12)} kB\n`);
    // In place and at one length, so that the daemon never finds it empty.
    fs.writeFileSync(meminfo, lines.join(''), { flag: 'r+' });
  }
  setMemory();
  world.write(path.join(world.env.OSTLER_HOME, 'config.toml'), '[guard]\nkernel_cap = false\nrescue_free = "0"\n');
  const strictOvercommit = world.write(path.join(world.root, 'overcommit'), '2\n');
  world.start([
    ...['bwrap', '--dev-bind', '/', '/', '--ro-bind', meminfo, '/proc/meminfo'],
    ...['--ro-bind', strictOvercommit, '/proc/sys/vm/overcommit_memory'],
    ...['/sys/fs/cgroup', '/proc/spl'].filter(fs.existsSync).flatMap((folder) => ['--tmpfs', folder]),
    ...['ostler', 'daemon', 'run'],
  ]);
  const isSocket = (entry) => entry.isSocket();
  await waitFor('the daemon to listen', () =>
    fs.readdirSync(world.env.OSTLER_HOME, { recursive: true, withFileTypes: true }).some(isSocket),
  );
  await setUp(world, 'web');
  return setMemory;
}

async function startHost(world, settings) {
  const host = await startWeb(world, { patch: withSettings({ sampleIntervalMs: 200, ...settings }) });
  await waitFor('a first sample', async () => (await guardOf(host))?.samples > 0);
  return host;
}

test('the grade comes from free and commit memory, by defaults that scale down', async (world) => {
  const setMemory = await startOnMadeUpMachine(world);
  const host = await startHost(world);
  const withoutCommit = await startHost(world, { warnCommitMb: 0, criticalCommitMb: 0 });
  const withOwnCommit = await startHost(world, { warnCommitMb: 6000, criticalCommitMb: 2000 });
  for (const [memory, ...grades] of [
    [{ available: 2048, commit: 3072 }, 'normal', 'normal', 'warn'],
    [{ available: 2047 }, 'warn', 'warn', 'warn'],
    [{ available: 1024 }, 'warn', 'warn', 'warn'],
    [{ available: 1023 }, 'critical', 'critical', 'critical'],
    [{ commit: 3071 }, 'warn', 'normal', 'warn'],
    [{ commit: 1536 }, 'warn', 'normal', 'critical'],
    [{ commit: 1535 }, 'critical', 'normal', 'critical'],
    [{ total: 2048, available: 900, commit: 900 }, 'normal', 'normal', 'critical'],
    [{ total: 2048, available: 150, commit: 900 }, 'critical', 'critical', 'critical'],
  ]) {
    setMemory(memory);
    const readings = await Promise.all([host, withoutCommit, withOwnCommit].map(guardOf));
    assert.deepEqual(readings.map(({ rawGrade }) => rawGrade), grades, JSON.stringify(memory));
  }

  const { use, ask } = await converse(world, host);
  setMemory({ commit: 1000 });
  await eventually(async () => assert.equal((await ask('resource_guard')).grade, 'critical'));
  const { totalMb, availPhysMb, availCommitMb, loadPercent } = await ask('resource_guard');
  assert.deepEqual([totalMb, availPhysMb, availCommitMb, loadPercent], [16384, 8192, 1000, 50]);
  assert.match(await use(bash('touch made')), /RESOURCE_GUARD_DENIED.* can be committed/);
  assert.deepEqual(fs.readdirSync(world.work), []);
});

test('rising takes two samples and falling three, or as many as the host asks for', async (world) => {
  const setMemory = await startOnMadeUpMachine(world);
  /** A sample may fall between a look and the change, so each bound is counted from its safe side. */
  async function assertTakes(host, samples, grade, memory) {
    const before = await guardOf(host);
    setMemory(memory);
    const after = await guardOf(host);
    assert.equal(after.rawGrade, grade);
    await waitFor(`the grade ${grade}`, async () => {
      const now = await guardOf(host);
      if (now.grade === grade) assert.ok(now.samples - before.samples >= samples, `${grade} came early`);
      else assert.ok(now.samples - after.samples < samples, `${grade} is late`);
      return now.grade === grade;
    });
  }
  for (const [settings, rising, falling] of [
    [{}, 2, 3],
    [{ escalateSamples: 6, recoverSamples: 1 }, 6, 1],
  ]) {
    const host = await startHost(world, settings);
    await assertTakes(host, rising, 'critical', { available: 500 });
    await assertTakes(host, falling, 'normal');
  }
});
