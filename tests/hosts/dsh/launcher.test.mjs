// What the real DSH leaves running, on its own and under `ostler run`.

import assert from 'node:assert/strict';
import {
  bash,
  controls,
  eventually,
  findProcess,
  LEAKY_MODES,
  processes,
  startHeadless,
  waitFor,
} from '../harness/index.mjs';

const LAUNCHER = ['ostler', 'run', '--'];
const PORTS = { plain: 8001, detached: 8002 };

const server = (port) => `python3 -m http.server --bind 127.0.0.1 ${port}`;
// A leak that holds the tool's output would delay each result by 3 s.
const quietly = (command) => bash(`exec >/dev/null 2>&1; ${command}`);

// `leaves` is the command line that stays behind. DSH stops process groups when it exits, so
// only the detached leaks outlive a normal exit.
const LEAKS = [
  { leaves: 'sleep 901', step: bash('sleep 901 &') },
  { leaves: 'sleep 902', step: quietly('nohup sleep 902 &') },
  { leaves: 'sleep 903', step: quietly('( (sleep 903 &) & )') },
  { leaves: 'sleep 904', step: quietly('(trap "" TERM; exec sleep 904) &') },
  { leaves: 'sleep 905', step: bash('sleep 905; true', { run_in_background: true }) },
  { leaves: server(PORTS.plain), step: quietly(`${server(PORTS.plain)} &`) },
  { leaves: 'sleep 906', step: quietly('setsid sleep 906 &'), detached: true },
  { leaves: 'sleep 907', step: quietly('env -i setsid sleep 907 &'), detached: true },
  { leaves: 'sleep 908', step: quietly('(setsid sh -c "sleep 908 &" &)'), detached: true },
  {
    leaves: server(PORTS.detached),
    step: quietly(`setsid ${server(PORTS.detached)} &`),
    detached: true,
  },
];

const liveLeaks = () => LEAKS.filter(({ leaves }) => findProcess(leaves));
const isOstler = ({ name }) => ['ostler', 'ostler-keeper', 'ostler-daemon'].includes(name);

/** Starts a host and returns once every leak is alive. The host then waits for `finish()`. */
async function startLeakyHost(world, options) {
  const finished = Promise.withResolvers();
  let hasLeaked = false;
  const steps = [
    ...LEAKS.map(({ step }) => step),
    () => {
      hasLeaked = true;
      return finished.promise;
    },
  ];
  const host = startHeadless(world, steps, options);
  await waitFor('the last step', () => hasLeaked || !host.program.running, { timeoutMs: 120_000 });
  assert.ok(hasLeaked, 'the host exited early');
  await eventually(() => {
    assert.deepEqual(liveLeaks(), LEAKS);
    assert.deepEqual(world.ports(), Object.values(PORTS));
  });
  return { host, finish: finished.resolve };
}

function reportSurvivors(world, context) {
  const count = processes().filter((survivor) => !isOstler(survivor)).length;
  context.diagnostic(`left behind: ${count} processes, ${world.ports().length} ports`);
}

function assertReclaimed(world) {
  assert.deepEqual(processes().filter((survivor) => !isOstler(survivor)), []);
  assert.deepEqual(world.ports(), []);
}

async function assertOnlyDaemonRemains(world) {
  await eventually(() => {
    assert.deepEqual(processes().filter(({ name }) => name !== 'ostler-daemon'), []);
  });
  await world.run(['ostler', 'daemon', 'stop']);
  await eventually(() => assert.deepEqual(processes(), []));
}

for (const [setting, { test, options }] of Object.entries(LEAKY_MODES)) {
  const launched = { ...options, launcher: LAUNCHER };

  controls(test)(`stock DSH leaks what detached when it exits (${setting})`, async (world, context) => {
    const { host, finish } = await startLeakyHost(world, options);
    finish();
    assert.equal((await host.exited()).code, 0);
    await eventually(() => {
      assert.deepEqual(liveLeaks(), LEAKS.filter(({ detached }) => detached));
      assert.deepEqual(world.ports(), [PORTS.detached]);
    });
    reportSurvivors(world, context);
  });

  controls(test)(`stock DSH leaks everything when it is killed (${setting})`, async (world, context) => {
    const { host } = await startLeakyHost(world, options);
    host.kill('SIGKILL');
    assert.equal((await host.exited()).signal, 'SIGKILL');
    assert.deepEqual(liveLeaks(), LEAKS);
    assert.deepEqual(world.ports(), Object.values(PORTS));
    reportSurvivors(world, context);
  });

  test(`ostler run leaves nothing when DSH exits (${setting})`, async (world, context) => {
    const { host, finish } = await startLeakyHost(world, launched);
    finish('All finished');
    const { code, stdout } = await host.exited();
    assertReclaimed(world);
    assert.equal(code, 0);
    assert.match(stdout, /All finished/);
    reportSurvivors(world, context);
    await assertOnlyDaemonRemains(world);
  });

  test(`ostler run leaves nothing when DSH is killed (${setting})`, async (world, context) => {
    const { host } = await startLeakyHost(world, launched);
    host.kill('SIGKILL');
    const { signal } = await host.exited();
    assertReclaimed(world);
    assert.equal(signal, 'SIGKILL');
    reportSurvivors(world, context);
    await assertOnlyDaemonRemains(world);
  });

  test(`ostler run leaves nothing when it is killed itself (${setting})`, async (world, context) => {
    const { host } = await startLeakyHost(world, launched);
    host.program.kill('SIGKILL');
    await eventually(() => assertReclaimed(world));
    reportSurvivors(world, context);
    await assertOnlyDaemonRemains(world);
  });
}
