// The gate, notices and the guard against broad kills, as a headless host's model meets them.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {
  claude,
  codex,
  eventually,
  exists,
  findProcess,
  HOSTS,
  job,
  LAUNCHER,
  opencode,
  opencode2,
  processes,
  testOn,
  told,
  waitFor,
} from './harness/index.mjs';

testOn([...HOSTS, opencode2], 'at critical a command is refused and does not run, but one that relieves does', async (agent, world) => {
  await agent.setUp();
  world.configure({ critical_free: '1000TiB' });
  await agent.run([
    agent.shell('touch refused'),
    (request) => assert.match(told(request), /RESOURCE_GUARD_DENIED: .* was not run.* critical/),
    agent.shell('ostler status'),
    ({ result }) => assert.match(result, /critical/),
    ({ result }) => assert.doesNotMatch(result, /DENIED/),
    async () => {
      world.configure();
      await eventually(async () => assert.equal((await world.ostler('status')).grade, 'normal'));
    },
    agent.shell('touch allowed'),
  ]);
  assert.deepEqual([exists(world, 'refused'), exists(world, 'allowed')], [false, true]);
});

testOn([...HOSTS, opencode2], 'a notice comes once, with no output, and never displaces the answer', async (agent, world) => {
  await agent.setUp();
  const [first, second] = [job(world, 'first'), job(world, 'second')];
  const { stdout } = await agent.run([
    agent.shell(first.command),
    first.finishAndWait,
    agent.shell('true'),
    (request) => assert.match(told(request), /Background command \w+ \(first\) exited with 3/),
    agent.shell('true'),
    (request) => assert.doesNotMatch(told(request), /Background command/),
    agent.shell(second.command),
    second.finishAndWait,
    'The answer is 42.',
  ]);
  assert.equal(stdout.trim(), 'The answer is 42.');
  assert.doesNotMatch(JSON.stringify(world.model.requests), /OUTPUT-OF-JOB/);
});

testOn([claude], 'a stall is told once, and the job is left running', async (agent, world) => {
  await agent.setUp();
  fs.appendFileSync(`${world.env.OSTLER_HOME}/config.toml`, '[commands]\nstall_after = "1s"\n');
  await agent.run([
    agent.shell('mkfifo f; cat f >freed 2>&1 &'),
    () => waitFor('the stall', async () => (await world.ostler('list')).leases.some(({ stalled }) => stalled)),
    agent.shell('true'),
    (request) => assert.match(told(request), /has made no progress .* cat \(pid \d+\) waits to read from the FIFO/),
    agent.shell('true'),
    (request) => assert.doesNotMatch(told(request), /no progress/),
    () => assert.ok(findProcess('cat f')),
  ]);
});

testOn([claude, codex, opencode], 'a loop is pointed to `ostler wait` if it finds its own shell', async (agent) => {
  await agent.setUp();
  const loop = 'for try in 1 2; do pgrep -f no-such-job >/dev/null || break; echo found-$try; done';
  const warning = /also finds the shell .*`ostler wait ID`/;
  await agent.run([
    agent.shell(loop),
    (request) => assert.equal(warning.test(told(request)), /found-2/.test(told(request))),
    agent.shell(`sh -c '${loop}'`),
    (request) => assert.ok(warning.test(told(request)) && /found-2/.test(told(request)), told(request)),
  ]);
});

testOn(HOSTS, 'with no launcher, a job does not hold up the host and ends with it', async (agent, world) => {
  await agent.setUp();
  await agent.run([agent.shell('ostler start --wait 0s -- sleep 300'), () => assert.ok(findProcess('sleep 300'))]);
  await eventually(() =>
    assert.deepEqual(
      processes().map(({ name }) => name),
      ['ostler-daemon'],
    ),
  );
  assert.deepEqual((await world.ostler('sessions')).sessions, []);
});

testOn(HOSTS, "a kill by name is refused unless it hits only what is the session's own", async (agent, world) => {
  await agent.setUp();
  fs.copyFileSync('/bin/sleep', path.join(world.work, 'worker'));
  const stranger = world.start(['./worker', '300']);
  const sharesName = () => processes().find(({ command }) => agent.host.ownProcesses.test(command)).name;
  await agent.run(
    [
      agent.shell('ostler start --wait 0s --label mine -- ./worker 301'),
      agent.shell('killall worker'),
      async (request) => {
        const { id } = (await world.ostler('list')).leases.find(({ label }) => label === 'mine');
        assert.match(
          told(request),
          new RegExp(`BROAD_KILL_REFUSED.* worker \\(pid ${stranger.pid}\\).* ${id.slice(0, 6)} \\(mine\\)`),
        );
        assert.ok(findProcess('./worker 301'));
      },
      () => agent.shell(`pkill ${sharesName()}`),
      (request) => assert.match(told(request), /BROAD_KILL_REFUSED.* this agent/),
      agent.shell('pkill -xf "./worker 301"'),
      () => waitFor('its own worker to end', () => !findProcess('./worker 301')),
    ],
    LAUNCHER,
  );
  assert.ok(stranger.running);
});

testOn(
  [claude, codex],
  'its sandbox still confines a command, and the gate still holds',
  async (agent, world) => {
    await agent.setUp();
    await agent.run([
      agent.shell('touch inside ../outside'),
      ({ result }) => assert.doesNotMatch(result, /ostler/),
      async () => {
        world.configure({ critical_free: '1000TiB' });
        await eventually(async () => assert.equal((await world.ostler('status')).grade, 'critical'));
      },
      agent.shell('touch refused'),
    ]);
    assert.deepEqual(
      ['inside', '../outside', 'refused'].map((name) => exists(world, name)),
      [true, false, false],
    );
  },
  { isSandboxed: true },
);

testOn([claude], 'fed a stream of prompts, it hears of a job that ended during its last answer', async (agent, world) => {
  await agent.setUp();
  const build = job(world, 'build');
  const say = (steps) => `echo '${JSON.stringify({ type: 'user', message: { role: 'user', content: world.model.script(steps) } })}'`;
  const first = say([agent.shell(build.command), build.finishAndWait, 'First answer.']);
  const second = say([(request) => assert.match(told(request), /Background command \w+ \(build\) exited with 3/)]);
  const host = `${agent.program} -p --verbose --input-format stream-json --output-format stream-json`;
  await world.run(['sh', '-c', `(${first}; until grep -q '"type":"result"' said; do sleep 0.05; done; ${second}) | ${host} >said`]);
});
