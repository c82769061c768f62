// What a host's exit, its own stops and its own hooks mean for leases.

import assert from 'node:assert/strict';
import { call } from '../harness/model.mjs';
import { claude, codex, editJson, eventually, exists, findProcess, gemini, LAUNCHER, sleepers, testOn, told, waitFor } from './harness/index.mjs';

const SERVER = 'python3 -m http.server --bind 127.0.0.1 8123';
const inBackground = (command) => claude.shell(command, { run_in_background: true });

for (const [how, launcher] of [
  ['alone', []],
  ['under the launcher', LAUNCHER],
]) {
  testOn([claude], `${how}, leases follow a conversation that moves to the background`, async (agent, world) => {
    await agent.setUp();
    const steps = [inBackground('sleep 301'), agent.shell('setsid --wait sh -c "sleep 302 >/dev/null 2>&1 &"'), 'Now idle.'];
    const terminal = agent.open(steps, launcher);
    await terminal.shows('Now idle.');
    const [{ session }] = (await world.ostler('list')).leases.filter(({ label }) => label === 'sleep 301');
    await terminal.enter(claude.quit);
    await terminal.choose('Move to background and exit');
    await terminal.shows('exited with 0');

    await eventually(async () => assert.ok((await world.ostler('sessions')).sessions.every(({ id }) => id !== session)));
    const leases = (await world.ostler('list')).leases.filter(({ label }) => label.includes('sleep 30'));
    assert.deepEqual([sleepers(), leases.map(({ delay }) => delay)], [[301, 302], [null, null]]);
    await world.run([agent.program, 'stop', /backgrounded · (\w+)/.exec(terminal.screen)[1]]);
    await eventually(() => assert.deepEqual(sleepers(), []));
  });
}

testOn([claude], 'a pinned background task outlives its stop and the exit, and any other does not', async (agent, world) => {
  await agent.setUp();
  const tasks = [];
  const note = ({ result }) => void tasks.push(/ID: (\w+)/.exec(result)[1]);
  const pin = async (label) => {
    const lease = await waitFor(label, async () => (await world.ostler('list')).leases.find((it) => it.label === label));
    await world.ostler('pin', lease.id);
  };
  const terminal = agent.open([
    ...[301, 302, 303].flatMap((seconds) => [inBackground(`sleep ${seconds}`), note]),
    () => pin('sleep 301'),
    () => pin('sleep 303'),
    () => tasks.slice(0, 2).map((task_id) => call('TaskStop', { task_id })),
    () => eventually(() => assert.deepEqual(sleepers(), [301, 303])),
    'Now idle.',
  ]);
  await terminal.shows('Now idle.');
  await terminal.enter(claude.quit);
  await terminal.choose('Exit and stop tasks');
  await terminal.shows('kept pinned');
  assert.deepEqual(sleepers(), [301, 303]);
});

testOn([codex], "a pin on a server in one of Codex's terminals fails, since it could not hold", async (agent, world) => {
  await agent.run(
    [
      call('exec_command', { cmd: SERVER, tty: true, yield_time_ms: 250 }),
      async () => {
        await waitFor('the server', () => world.ports().includes(8123));
        const { code, stderr } = await world.start(['ostler', 'register', '--port', '8123', '--pin']).exited();
        assert.equal(code, 1);
        assert.match(stderr, /cannot be pinned: codex .*ostler start --pin/);
      },
    ],
    LAUNCHER,
  );
});

testOn([claude], 'with hooks alone, the person and then the resumed model hear what was stopped', async (agent, world) => {
  await agent.setUp();
  const terminal = agent.open([agent.shell(`setsid -f ${SERVER} >/dev/null 2>&1`), 'Now idle.']);
  await terminal.shows('Now idle.');
  await terminal.quit();
  await terminal.shows('ostler: reclaimed 1 process (python3)');

  const notices = () => JSON.stringify(world.model.requests.at(-1).body).split('ostler stopped 1 process (python3)').length - 1;
  const prompt = world.model.script([agent.shell('true'), (request) => assert.doesNotMatch(told(request), /stopped/)]);
  await world.run([agent.program, '--continue', '-p', prompt]);
  assert.equal(notices(), 1);
});

function addHooks(world, host, commands) {
  const hooks = Object.fromEntries(
    Object.entries(commands).map(([event, command]) => [event, [{ hooks: [{ type: 'command', command }] }]]),
  );
  if (host === codex) world.write(`${world.home}/.codex/hooks.json`, JSON.stringify({ hooks }));
  else editJson(`${world.home}/.${host.name}/settings.json`, (settings) => Object.assign(settings, { hooks }));
}

const detached = (script) => `setsid -f sh -c '${script}' </dev/null >/dev/null 2>&1`;

testOn([claude, codex, gemini], 'what an end hook detaches gets to finish, and the launcher does not wait', async (agent, world) => {
  addHooks(world, agent.host, { SessionEnd: detached('until [ -e go ]; do sleep 0.05; done; touch saved') });
  const { stderr } = await agent.run([agent.shell(detached('exec sleep 301'))], LAUNCHER);
  assert.match(stderr, /left for now .* was started by a hook of /);
  assert.deepEqual(sleepers(), []);
  world.write('go', '');
  await waitFor('the save', () => exists(world, 'saved'));
  await eventually(async () => assert.deepEqual((await world.ostler('list')).leases, []));
});

testOn([claude], "a start hook's worker stays while the host is open, and an endless hook is cut off", async (agent, world) => {
  world.write('again', `#!/bin/sh\nsleep 1\nsetsid -f ./again\n`, 0o755);
  addHooks(world, claude, {
    SessionStart: `[ -e once ] || ${detached('exec sleep 301')}; touch once`,
    SessionEnd: `[ -e twice ] || ${detached('exec ./again')}; touch twice`,
  });
  const first = agent.open(['First is up.'], LAUNCHER);
  await first.shows('First is up.');
  const second = agent.open(['Second is up.']);
  await second.shows('Second is up.');
  await first.quit();
  // Only the passing of a hook's own 30 s can show that the worker has more.
  const ended = Date.now();
  await waitFor('that time', () => Date.now() > ended + 36_000, { timeoutMs: 60_000 });
  await waitFor('the endless hook to be cut off', () => !findProcess(/\.\/again/));
  assert.deepEqual(sleepers(), [301]);
  await second.quit();
  await eventually(() => assert.deepEqual(sleepers(), []));
});
