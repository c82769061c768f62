// What each host leaves running by itself, and that nothing is left with ostler.

import assert from 'node:assert/strict';
import {
  claude,
  controlOn,
  eventually,
  findProcess,
  HOSTS,
  LAUNCHER,
  processes,
  sleepers,
  testOn,
  waitFor,
} from './harness/index.mjs';

const LEAKS = `exec >/dev/null 2>&1
sleep 301 &
nohup sleep 302 &
setsid sleep 303 &
( (sleep 304 &) & ) &
bash -c 'trap "" TERM; exec sleep 305' &
for duration in 301 302 303 304 305; do
  until pgrep -xf "sleep $duration"; do sleep 0.02; done
done`;
/** Codex ends a command's process group with the command. */
const leaksOf = ({ host }) => (host.name === 'codex' ? [303] : [301, 302, 303, 304, 305]);
const others = () => processes().filter(({ name }) => name !== 'ostler-daemon');

/**
 * @param {import('./harness/index.mjs').Agent} agent
 * @param {import('./harness/index.mjs').World} world
 */
function leak(agent, world) {
  world.write('leak.sh', LEAKS);
  return [agent.shell('bash leak.sh'), () => eventually(() => assert.deepEqual(sleepers(), leaksOf(agent)))];
}

/**
 * @param {import('./harness/index.mjs').Agent} agent
 * @param {import('./harness/index.mjs').World} world
 * @param {string[]} [launcher]
 */
async function leakAndDie(agent, world, launcher) {
  const program = agent.start([...leak(agent, world), agent.shell('sleep 306; true')], launcher);
  await waitFor('the last command', () => findProcess('sleep 306'), { timeoutMs: 90_000 });
  agent.kill();
  return program.exited();
}

controlOn(HOSTS, 'by itself it leaves processes behind when it exits', async (agent, world) => {
  await agent.run(leak(agent, world));
  assert.deepEqual(sleepers(), leaksOf(agent));
});

controlOn(HOSTS, 'by itself it leaves processes behind when it is killed', async (agent, world) => {
  await leakAndDie(agent, world);
  assert.deepEqual(
    sleepers().filter((duration) => duration !== 306),
    leaksOf(agent),
  );
});

testOn(HOSTS, 'under the launcher nothing outlives its exit', async (agent, world) => {
  const { stderr } = await agent.run(leak(agent, world), LAUNCHER);
  assert.deepEqual(sleepers(), []);
  assert.match(stderr, /^ostler: reclaimed .*sleep/m);
  await eventually(() => assert.deepEqual(others(), []));
});

testOn(HOSTS, 'under the launcher, with hooks, nothing outlives its death', async (agent, world) => {
  await agent.setUp();
  await leakAndDie(agent, world, LAUNCHER);
  assert.deepEqual(sleepers(), []);
  await eventually(() => assert.deepEqual(others(), []));
});

testOn([claude], 'with no launcher each command has a lease, which ends with the host', async (agent, world) => {
  await agent.setUp();
  await agent.run([
    ...leak(agent, world),
    async () => {
      const [lease, ...more] = (await world.ostler('list')).leases;
      assert.deepEqual([lease.label, lease.pids.length, more], ['bash leak.sh', 5, []]);
    },
  ]);
  await eventually(() => assert.deepEqual(others(), []));

  await leakAndDie(agent, world);
  await eventually(() => assert.deepEqual(others(), []));
});
