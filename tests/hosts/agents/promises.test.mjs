// The three promises, for a model that uses only its host's own tools, after `ostler setup` alone.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {
  claude,
  codex,
  eventually,
  exists,
  findProcess,
  gemini,
  LAUNCHER,
  launcherFor,
  opencode,
  opencode2,
  processes,
  sleepers,
  testOn,
  told,
  waitFor,
} from './harness/index.mjs';

const EVERY_HOST = [claude, codex, gemini, opencode, opencode2];
const MCP_SERVER = path.join(import.meta.dirname, '../harness/mcp-server.mjs');
const BRIEFING = /ostler looks after the processes[^"]*?`ostler pin ID`\./g;
const REDIS = /redis-server \*:4300$/;
const SERVER = `require('node:http').createServer((_, reply) => reply.end('served')).listen(process.argv[2], '127.0.0.1', () => console.log('ready'));
process.on('SIGUSR2', () => { throw new Error('the server broke'); });`;
const SUITE = `const server = require('node:http').createServer().listen(4303);
require('node:test')('a slow case', () => new Promise((done) => setTimeout(() => server.close(done), 2500)));`;

/** @param {import('./harness/index.mjs').World} world */
function writeProject(world) {
  world.write('server.js', SERVER);
  world.write('api.js', SUITE);
  world.write('package.json', '{"scripts": {"dev": "node server.js 4301", "check": "node --test api.js"}}');
  world.env.npm_config_update_notifier = 'false';
}

/** It keeps no connection, for which a server would linger. */
const get = (world, port) => world.run(['curl', '--silent', `127.0.0.1:${port}`]);

/** @param {import('./harness/index.mjs').World} world @param {string} label */
const leaseOf = async (world, label) => (await world.ostler('list', '--all')).leases.find((it) => it.label === label);

testOn(EVERY_HOST, 'its model is briefed, hears what it left, and is not blocked by a server', async (agent, world) => {
  const daemonize = 'redis-server --port 4300 --save "" --daemonize yes >/dev/null; until redis-cli -p 4300 ping; do sleep 0.1; done';
  const steps = 'node server.js 4302 & sleep 2.5; curl -s 127.0.0.1:4302; kill $!';
  writeProject(world);
  await agent.setUp();
  await agent.run(
    [
      agent.shell(daemonize),
      async (request) => {
        const { id, ports } = await leaseOf(world, daemonize);
        assert.deepEqual(ports, [4300]);
        assert.match(told(request), new RegExp(`Lease ${id.slice(0, 6)} .* has left .*redis-server.* port 4300`));
      },
      agent.shell('npm run dev'),
      async (request) => {
        assert.match(request.result, /ready[^]*still running at http:\/\/127\.0\.0\.1:4301/);
        // The first version of OpenCode tells its model no status.
        if (agent.host !== opencode) assert.match(request.result, /\b124\b/);
        assert.doesNotMatch(told(request), /has left/);
        assert.equal(await get(world, 4301), 'served');
      },
      agent.shell('node server.js 4301'),
      (request) => assert.match(told(request), /Lease \w+ \(npm run dev\) .*holds port 4301, for \/.*\/work\./),
      agent.shell(steps),
      ({ result }) => assert.match(result, /ready\s+served/),
      agent.shell('npm run check'),
      async ({ result }) => {
        assert.match(result, /pass 1/);
        process.kill(findProcess(REDIS).pid, 'SIGKILL');
        process.kill(findProcess('node server.js 4301').pid, 'SIGUSR2');
        await waitFor('both notices', async () => (await world.ostler('notices')).notices.length === 2);
      },
      agent.shell(daemonize),
      async (request) => {
        assert.match(told(request), /What lease \w+ \(redis-server .*\) left running was ended by signal 9/);
        const [, id] = /Background command (\w+) \(npm run dev\) exited with 1/.exec(told(request));
        assert.match(await world.run(['ostler', 'logs', id]), /the server broke/);
        assert.ok(findProcess(REDIS));
      },
    ],
    launcherFor(agent),
  );
  await eventually(() => assert.deepEqual([findProcess(REDIS), world.ports().filter((it) => it < 5000)], [undefined, []]));
  const briefings = world.model.requests.map(({ body }) => JSON.stringify(body).match(BRIEFING));
  assert.deepEqual(briefings, briefings.map(() => [briefings[0][0]]));
});

testOn(EVERY_HOST, 'large commands take turns, a runaway is stopped, and its death leaves nothing', async (agent, world) => {
  const build = `echo >>runs; [ -e known ] || exec python3 -c 'b"x" * (270 << 20)'; until [ -e end ]; do sleep 0.05; done`;
  const runaway = `python3 -c 'import time; [(b"x" * (10 << 20), time.sleep(0.02)) for _ in range(130)]; time.sleep(60)'`;
  const runs = () => fs.readFileSync(`${world.work}/runs`, 'utf8').length;
  const launcher = launcherFor(agent).length > 0 ? ['ostler', 'run', '--memory', '1100M', '--'] : [];
  await agent.setUp();
  let queued;
  const program = agent.start(
    [
      agent.shell(build),
      async () => {
        // It is remembered as larger than any machine, so one run of it leaves no room for another.
        const file = path.join(world.env.OSTLER_HOME, 'state/peaks.json');
        await waitFor('its peak to be stored', () => fs.existsSync(file));
        world.write(file, fs.readFileSync(file, 'utf8').replace(/"bytes":\[\d+/, `"bytes":[${2 ** 50}`));
        world.write('known', '');
        await world.run(['ostler', 'daemon', 'stop']);
        await world.ostler('status');
        world.start(['ostler', 'exec', '--', 'bash', '-c', build]);
        await waitFor('the second run', () => runs() === 2);
        const isQueued = async () => (await world.ostler('list')).leases.some((it) => it.pacing?.state === 'waiting');
        queued = waitFor('its turn', isQueued).then(runs).finally(() => world.write('end', ''));
      },
      agent.shell(build),
      async () => {
        assert.deepEqual([await queued, runs()], [2, 3]);
        if (launcher.length === 0) world.configure({ rescue_free: '100%' });
      },
      agent.shell(runaway),
      ({ result }) => {
        assert.match(result, /Stopped `python3.*peak/s);
        world.configure();
      },
      agent.shell('setsid -f sleep 301 >/dev/null 2>&1; sleep 302; true'),
    ],
    launcher,
  );
  await waitFor('the last command', () => world.model.throwIfFailed() ?? findProcess('sleep 302'), { timeoutMs: 120_000 });
  agent.kill();
  await program.exited();
  await eventually(() => assert.deepEqual(sleepers(), []));
});

testOn(
  [codex, gemini, opencode, opencode2],
  "a command has a lease only once the user's rules have allowed it",
  async (agent, world) => {
    await agent.setUp();
    await agent.run([agent.shell('touch allowed'), agent.shell('mkdir forbidden')], launcherFor(agent));
    assert.deepEqual([exists(world, 'allowed'), exists(world, 'forbidden')], [true, false]);
    assert.ok(await leaseOf(world, 'touch allowed'));
    assert.equal(await leaseOf(world, 'mkdir forbidden'), undefined);
  },
  { hasRules: true },
);

for (const [host, background] of [
  [claude, { run_in_background: true }],
  [gemini, { is_background: true }],
  [opencode2, { background: true }],
]) {
  testOn([host], "a server in the host's own background is left to the host", async (agent, world) => {
    writeProject(world);
    await agent.setUp();
    await agent.run(
      [
        host.shell('node server.js 4304', background),
        () => waitFor('its port', () => world.ports().includes(4304)),
        agent.shell('node server.js 4305'),
        async () => {
          const [left, moved] = [await leaseOf(world, 'node server.js 4304'), await leaseOf(world, 'node server.js 4305')];
          assert.deepEqual([left.expires_at, typeof moved.expires_at], [null, 'string']);
          await world.ostler('release', left.id);
        },
      ],
      launcherFor(agent),
    );
  });
}

testOn([gemini, opencode, opencode2], 'a short job that a command leaves is still heard', async (agent) => {
  await agent.setUp();
  const steps = [agent.shell('(sleep 0.6; echo late) &'), ({ result }) => assert.match(result, /late$/m)];
  await agent.run(steps, launcherFor(agent));
});

testOn([codex], 'in its sandbox a command is left alone, even if it could reach ostler', async (agent, world) => {
  fs.appendFileSync(`${world.home}/.codex/config.toml`, 'sandbox_workspace_write.network_access = true\n');
  await agent.setUp();
  await agent.run([agent.shell('touch inside ../outside')], LAUNCHER);
  assert.deepEqual([exists(world, 'inside'), exists(world, '../outside')], [true, false]);
  assert.equal(await leaseOf(world, 'touch inside ../outside'), undefined);
}, { isSandboxed: true });

for (const shell of ['bash', 'zsh']) {
  testOn([codex], `under the launcher, ${shell} reads the user's files as often as without it`, async (agent, world) => {
    const command = 'echo "$LIST $own ${ZDOTDIR-none} ${BASH_ENV-none} $0"; env | grep -c OSTLER_Z';
    world.env.SHELL = `/bin/${shell}`;
    world.env.ZDOTDIR = `${world.home}/zsh`;
    world.write(`${world.home}/zsh/.zshenv`, 'export LIST=env:$LIST; own=kept\n');
    for (const file of ['zsh/.zprofile', '.profile']) world.write(`${world.home}/${file}`, 'export LIST=profile:$LIST\n');
    const snapshots = () => fs.globSync(`${world.home}/.codex/shell_snapshots/*.sh`);
    const observe = async (launcher) => {
      const [seen, earlier] = [[], snapshots()];
      // Codex takes its snapshot of the shell in the background, and starts a login shell until it has one.
      const awaitSnapshot = () => waitFor('the snapshot', () => snapshots().some((it) => !earlier.includes(it)));
      const steps = [false, true].flatMap((login) => [
        codex.shell(command, { login, shell: world.env.SHELL }),
        ({ result }) => void seen.push(result.split('Output:')[1]),
      ]);
      await agent.run([awaitSnapshot, ...steps], launcher);
      return seen;
    };
    const bare = await observe([]);
    assert.match(bare[1], /profile:/);
    assert.deepEqual(await observe(LAUNCHER), bare);
    assert.equal((await world.ostler('list', '--all')).leases.filter(({ label }) => label === command).length, 2);
  });
}

testOn(EVERY_HOST, 'what an MCP server has detached ends with the host', async (agent, world) => {
  await agent.setUp();
  await agent.host.addServer(agent, world, ['node', MCP_SERVER, '303']);
  const program = agent.start([
    () => waitFor('the server', () => findProcess('sleep 303')),
    agent.shell('true'),
    async () => {
      const { leases } = await world.ostler('list');
      assert.deepEqual(leases.map(({ label, expires_at }) => [label, expires_at]), [['sleep 303', null]]);
      agent.kill();
    },
  ]);
  await program.exited();
  await eventually(() => assert.deepEqual(sleepers(), []));
});

testOn([claude], 'a shared program that an MCP server has detached outlives the host', async (agent, world) => {
  const socket = path.join(world.home, 'agent.socket');
  world.write(
    'server.mjs',
    `import { spawn } from 'node:child_process';
    spawn('ssh-agent', ['-D', '-a', ${JSON.stringify(socket)}], { detached: true, stdio: 'ignore' }).unref();
    await import(${JSON.stringify(MCP_SERVER)});`,
  );
  await agent.setUp();
  await agent.host.addServer(agent, world, ['node', path.join(world.work, 'server.mjs'), '303']);
  const program = agent.start([
    () => waitFor('the server', () => findProcess('sleep 303') && fs.existsSync(socket)),
    agent.shell('true'),
    () => agent.kill(),
  ]);
  await program.exited();
  await eventually(() => assert.deepEqual(sleepers(), []));
  await eventually(async () => assert.deepEqual((await world.ostler('list')).leases, []));
  assert.ok(findProcess(`ssh-agent -D -a ${socket}`));
});

testOn([opencode2], "a launch's exit ends its own conversation's leftovers, and not another's", async (agent, world) => {
  const { promise: mayEnd, resolve } = Promise.withResolvers();
  await agent.setUp();
  const first = agent.start([agent.shell('setsid -f sleep 301 >/dev/null 2>&1'), () => mayEnd]);
  await waitFor('its command', () => findProcess('sleep 301'));
  const second = agent.start([agent.shell('setsid -f sleep 302 >/dev/null 2>&1'), agent.shell('until [ -e end ]; do sleep 0.05; done')]);
  await waitFor('the other', () => findProcess('sleep 302'));
  resolve();
  await first.exited();
  await eventually(() => assert.deepEqual(sleepers(), [302]));
  world.write('end', '');
  await second.exited();
  await eventually(() => assert.deepEqual(sleepers(), []));
  assert.ok(processes().some(({ command }) => command.endsWith('serve --service')));
});

testOn(EVERY_HOST, 'in a terminal, a server comes back with its URL and ends with the host', async (agent, world) => {
  writeProject(world);
  await agent.setUp();
  // Gemini CLI gives each command a terminal there, which a server could not keep.
  const command = agent.host === gemini ? 'setsid -f node server.js 4306 >/dev/null; sleep 1' : 'node server.js 4306';
  const terminal = agent.open(
    [agent.shell(command), (request) => assert.match(told(request), /[Ll]ease \w{6}\b/), 'Now idle.'],
    launcherFor(agent),
  );
  await terminal.shows('Now idle.');
  await eventually(async () => assert.equal(await get(world, 4306), 'served'));
  await terminal.quit();
  await eventually(() => assert.equal(findProcess('node server.js 4306'), undefined));
});

testOn([claude, opencode2], 'inside tmux a model may stop its own servers, and is not told of that', async (agent, world) => {
  writeProject(world);
  await agent.setUp();
  const terminal = agent.open([
    agent.shell('node server.js 4307'),
    agent.shell('ostler release :4307'),
    (request) => assert.doesNotMatch(told(request), /automatic notice/),
    agent.shell('node server.js 4307'),
    agent.shell('pkill -f "^node server.js"'),
    () => eventually(() => assert.equal(findProcess('node server.js 4307'), undefined)),
    'Now idle.',
  ]);
  await terminal.shows('Now idle.');
});

testOn([claude, opencode2], 'with a wait set, a long command moves only where its end can wake the model', async (agent, world) => {
  const long = 'read -r line <gate; exit 3';
  const open = () => fs.promises.writeFile(`${world.work}/gate`, '\n');
  await world.run(['mkfifo', 'gate']);
  fs.appendFileSync(`${world.env.OSTLER_HOME}/config.toml`, '[agents]\nwait = "500ms"\nbrief = false\n');
  await agent.setUp();
  await agent.run([agent.shell(`python3 -c 'import select; select.select([], [], [], 1.5)'; echo whole`), ({ result }) => assert.match(result, /^whole/)]);
  const terminal = agent.open([
    agent.shell('sleep 1.5; echo whole'),
    ({ result }) => assert.match(result, /^whole/),
    agent.shell(long),
    ({ result }) => assert.match(result, /still running, in the background as lease/),
    'Now idle.',
    (request) => assert.match(told(request), /Background command \w+ .*exited with 3/),
    'Heard of it.',
  ]);
  await terminal.shows('Now idle.');
  await open();
  await terminal.shows('Heard of it.');
  assert.doesNotMatch(JSON.stringify(world.model.requests), BRIEFING);
});
