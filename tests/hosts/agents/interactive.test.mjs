// The terminal interfaces: waking an idle model, clearing a conversation, and Codex's shared daemon.

import assert from 'node:assert/strict';
import {
  claude,
  codex,
  editJson,
  eventually,
  exists,
  findProcess,
  gemini,
  HOSTS,
  job,
  LAUNCHER,
  opencode,
  processes,
  sleepers,
  testOn,
  told,
} from './harness/index.mjs';

const NOTICE = /Background command \w+ (\(build\) )?exited with 3/;
const sharedDaemon = () => findProcess(/codex app-server .*--managed-daemon/);
const watchers = () => processes().filter(({ command }) => /^\S*ostler hook \w+ --wake/.test(command));

testOn(
  HOSTS,
  'an idle model hears of a job, a clear ends nothing, and quitting ends all but pins',
  async (agent, world) => {
    await agent.setUp();
    const build = job(world, 'build');
    const hears = [(request) => assert.match(told(request), NOTICE), 'Heard of it.'];
    const terminal = agent.open(
      [
        agent.shell('ostler start --wait 0s --label server -- sleep 301'),
        agent.shell('ostler start --wait 0s --label kept --pin -- sleep 302'),
        agent.shell('setsid --wait sh -c "sleep 303 >/dev/null 2>&1 &"'),
        agent.shell(build.command),
        'Now idle.',
        ...hears,
      ],
      LAUNCHER,
    );
    await terminal.shows('Now idle.');
    if (agent.host === gemini) {
      await build.finishAndWait();
      await terminal.enter('Tell me the news.');
    } else {
      await terminal.until('a watcher', () => watchers().length > 0);
      build.finish();
    }
    await terminal.shows('Heard of it.');
    assert.doesNotMatch(JSON.stringify(world.model.requests), /OUTPUT-OF-JOB/);

    await terminal.enter(agent.host.clear);
    await terminal.until('a clear screen', () => !terminal.screen.includes('Heard of it.'));
    await terminal.enter(
      world.model.script([
        agent.shell('ostler list'),
        ({ result, prompts }) => {
          assert.match(result, /server[^]*kept/);
          assert.doesNotMatch(prompts.join(), /\[script 0\]/);
        },
        'Listed them.',
      ]),
    );
    await terminal.shows('Listed them.');
    assert.deepEqual(sleepers(), [301, 302, 303]);
    assert.equal(sharedDaemon(), undefined);
    const labels = (await world.ostler('list', '--all')).leases.map(({ label }) => label);
    if (agent.host === claude) assert.ok(labels.includes('ostler list'));

    await terminal.quit();
    assert.deepEqual(sleepers(), [302]);
    await eventually(() => assert.deepEqual(watchers(), []));
  },
);

testOn([claude, codex, opencode], 'a job that ends during an answer is told of after it', async (agent, world) => {
  await agent.setUp();
  const build = job(world, 'build');
  const terminal = agent.open(
    [
      agent.shell(build.command),
      build.finishAndWait,
      'I am done.',
      (request) => assert.match(told(request), NOTICE),
      'Heard of it.',
    ],
    LAUNCHER,
  );
  await terminal.shows('Heard of it.');
  await eventually(async () => assert.deepEqual((await world.ostler('notices')).notices, []));
});

testOn([claude], 'started in a terminal with its output in a file, it still gives its answer', async (agent, world) => {
  await agent.setUp();
  const build = job(world, 'build');
  const steps = [agent.shell(build.command), build.finishAndWait, 'The answer is 42.'];
  await agent.open(steps, ['sh', '-c', '"$@" >answer', 'sh']).shows('exited with 0');
  assert.equal(await world.run(['cat', 'answer']), 'The answer is 42.\n');
});

testOn([codex], "a hook that the user added after ours keeps Codex's trust when ours go", async (agent, world) => {
  await agent.setUp();
  editJson(`${world.home}/.codex/hooks.json`, ({ hooks }) => {
    hooks.PreToolUse.push({ hooks: [{ type: 'command', command: 'touch witnessed' }] });
  });
  const terminal = agent.open(['Trusted.'], LAUNCHER);
  await terminal.shows('Trusted.');
  await terminal.quit();

  await agent.setUp('--remove');
  await world.run([agent.program, 'exec', '--skip-git-repo-check', world.model.script([agent.shell('true')])]);
  assert.ok(exists(world, 'witnessed'));
});

testOn([claude], 'its status line shows what runs', async (agent) => {
  await agent.setUp('--status-line');
  const terminal = agent.open([agent.shell('ostler start -- python3 -m http.server --bind 127.0.0.1 8123')]);
  await terminal.until('the status line', () => /ostler: 1 running, .* :8123 · .* available/.test(terminal.screen));
});

testOn([codex], 'launches keep their commands apart, and none ends the shared daemon', async (agent, world) => {
  const doctor = async () => (await world.ostler('doctor')).checks.find(({ name }) => name === 'codex');
  await agent.setUp();
  assert.match((await doctor()).message, /trust/);

  // Behind a shell the launcher cannot know Codex, so this launch starts the daemon inside its session.
  const first = agent.open(['First is up.'], [...LAUNCHER, 'sh', '-c', '"$@"', 'sh']);
  await first.shows('First is up.');
  const daemon = sharedDaemon();
  assert.equal((await doctor()).level, 'ok');

  const build = job(world, 'build');
  const plain = agent.open([
    agent.shell(build.command),
    'Plain is up.',
    (request) => assert.match(told(request), NOTICE),
    'Heard of it.',
  ]);
  await plain.shows('Plain is up.');
  const tests = job(world, 'tests');
  const launched = agent.open(
    [agent.shell('setsid --wait sh -c "sleep 303 >/dev/null 2>&1 &"'), agent.shell(tests.command), 'Third is up.', 'Third woke.'],
    LAUNCHER,
  );
  await launched.shows('Third is up.');
  tests.finish();
  await launched.shows('Third woke.');
  assert.deepEqual(sleepers(), [303]);

  await launched.quit();
  assert.deepEqual(sleepers(), []);
  await first.quit();
  assert.match(first.screen, /ostler: spared .*codex/);
  assert.equal(sharedDaemon().pid, daemon.pid);

  build.finish();
  await plain.shows('Heard of it.');
});

testOn(
  [codex],
  'in the shared daemon a job outlasts a new conversation, and ends on quitting',
  async (agent, world) => {
    const witness = { hooks: [{ type: 'command', command: 'sleep 0.5; touch ended' }] };
    world.write(`${world.home}/.codex/hooks.json`, JSON.stringify({ hooks: { SessionEnd: [witness] } }));
    await agent.setUp();
    const terminal = agent.open([agent.shell('ostler start --wait 0s -- sleep 301'), 'First is up.']);
    await terminal.shows('First is up.');
    await terminal.enter(codex.clear);
    await terminal.until('the end hooks', () => exists(world, 'ended'));
    await terminal.enter(world.model.script([agent.shell('ostler start --wait 0s -- sleep 302'), 'Second is up.']));
    await terminal.shows('Second is up.');
    assert.deepEqual(sleepers(), [301, 302]);

    await terminal.quit();
    await eventually(() => assert.deepEqual(sleepers(), [301]));
    assert.ok(sharedDaemon());
  },
);
