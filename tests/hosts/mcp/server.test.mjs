// `ostler mcp`, driven by the official SDK's client.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { findProcess, processes, test, waitFor } from '../harness/index.mjs';

const ERAS = { '2025-11-25': 'legacy', '2026-07-28': { pin: '2026-07-28' } };
const TOOLS = ['job_output', 'lease_list', 'lease_pin', 'lease_register', 'lease_release', 'lease_sweep'];
const SERVER = ['ostler', 'mcp', '--allow-commands'];
/** A client that can be killed. A shell gives its background jobs no input, unless told to. */
const KILLABLE = ['sh', '-c', 'exec 3<&0; ostler mcp --allow-commands <&3 & wait'];

async function connect(world, { argv = SERVER, mode = 'auto', env = {} } = {}) {
  const client = new Client({ name: 'test', version: '0' }, { versionNegotiation: { mode } });
  const [command, ...args] = argv;
  const transport = new StdioClientTransport({
    command,
    args,
    cwd: world.work,
    env: { ...world.env, ...env },
  });
  await client.connect(transport);
  const answer = async (isError, name, given = {}, { _meta, ...options } = {}) => {
    const result = await client.callTool({ name, arguments: given, _meta }, options);
    assert.equal(Boolean(result.isError), isError, JSON.stringify(result));
    return result.content[0].text;
  };
  const text = (...call) => answer(false, ...call);
  return {
    client,
    pid: transport.pid,
    text,
    json: async (...call) => JSON.parse(await text(...call)),
    refusal: (...call) => answer(true, ...call),
  };
}

function setWindow(world, wait) {
  fs.appendFileSync(path.join(world.env.OSTLER_HOME, 'config.toml'), `[commands]\nwait = "${wait}"\n`);
}

const running = (command) => waitFor(command, () => findProcess(command));
const jobOf = (reply) => /^\[Command moved to background\] It is job (\w+)\./.exec(reply)[1];

/** Leaves `sleep seconds` on a lease, and gives that lease's id. */
async function leave(world, seconds, ...options) {
  const script = `sleep ${seconds} >/dev/null 2>&1 & printf $OSTLER_LEASE`;
  const id = await world.run(['ostler', 'exec', ...options, '--', 'sh', '-c', script]);
  await running(`sleep ${seconds}`);
  return id;
}

for (const [version, mode] of Object.entries(ERAS)) {
  test(`${version}: commands are offered only with --allow-commands`, async (world) => {
    const { client } = await connect(world, { mode, argv: ['ostler', 'mcp'] });
    assert.equal(client.getNegotiatedProtocolVersion(), version);
    assert.equal(client.getServerVersion().name, 'ostler');
    const { tools } = await client.listTools();
    assert.deepEqual(
      tools.map(({ name }) => name),
      [...TOOLS, 'resource_guard'],
    );
    const { properties } = tools.find(({ name }) => name === 'lease_register').inputSchema;
    assert.deepEqual(Object.keys(properties).sort(), ['kind', 'label', 'pid', 'port', 'ttlMinutes']);
    assert.deepEqual(properties.kind, { type: 'string', enum: ['process', 'port', 'custom'] });
    const readers = tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name);
    assert.deepEqual(readers, ['job_output', 'lease_list', 'resource_guard']);

    await assert.rejects(client.callTool({ name: 'run_command', arguments: { command: 'touch made' } }));
    assert.deepEqual(fs.readdirSync(world.work), []);
    await client.close();
    await waitFor('the server to leave', () => !findProcess('ostler mcp'));
  });

  test(`${version}: a short command answers inline, and a long one becomes a job`, async (world) => {
    const mcp = await connect(world, { mode });
    world.write('sub/file', '```\n');
    const command = '[[ -n $BASH ]] && cat file -; printf "\\e[31mred\\e[0m\\n" >&2; exit 3';
    assert.equal(
      await mcp.text('run_command', { command, cwd: 'sub' }),
      '~~~\n```\nred\n~~~\n[exit code: 3]',
    );

    setWindow(world, '0s');
    const script = 'echo first; until [ -e go ]; do sleep 0.02; done; echo second; kill -9 $$';
    let said = await mcp.text('run_command', { command: script, description: '--slow one' });
    const job_id = jobOf(said);
    await waitFor('the first line', async () =>
      (said += await mcp.text('job_output', { job_id })).includes('first'),
    );
    assert.match(
      await mcp.text('job_output', { job_id, wait: true, timeout_ms: 50 }),
      /^\(no output\).*\[still running\]/s,
    );
    const { leases } = await mcp.json('lease_list');
    assert.deepEqual(
      leases.map(({ id, label }) => [id, label]),
      [[job_id, '--slow one']],
    );

    const ended = mcp.text('job_output', { job_id, wait: true });
    await running(/^\S+ --json wait /);
    assert.equal((await mcp.json('resource_guard')).grade, 'normal');
    world.write('go', '');
    assert.equal(await ended, '```\nsecond\n```\n[killed by signal: 9]');
    assert.deepEqual((await world.ostler('notices')).notices, []);
  });

  test(`${version}: the client's death reclaims all but a pin`, async (world) => {
    const mcp = await connect(world, { mode, argv: KILLABLE });
    assert.match(
      await mcp.text('run_command', { command: 'setsid sleep 301 &' }),
      /still running: \w+ \(pid \d+\)/,
    );
    const reply = await mcp.text('run_command', { command: 'sleep 302 &' });
    const pinned = await mcp.json('lease_pin', JSON.parse(/lease_pin (\{.*\})/.exec(reply)[1]));
    assert.deepEqual([pinned.ok, pinned.policy, pinned.session], [true, 'pinned', `mcp-${mcp.pid}`]);
    await running('sleep 301');

    process.kill(mcp.pid, 'SIGKILL');
    await waitFor('the leftover to go', () => !findProcess('sleep 301'));
    await world.ostler('sweep');
    assert.ok(findProcess('sleep 302'));
  });

  test(`${version}: cancelling a call stops a command in its window, and never a job`, async (world) => {
    setWindow(world, '5m');
    const mcp = await connect(world, { mode });
    const cancel = async (name, given, started) => {
      const controller = new AbortController();
      const call = mcp.text(name, given, { signal: controller.signal });
      await running(started);
      controller.abort();
      await assert.rejects(call);
      await waitFor(`${started} to go`, () => !findProcess(started));
    };
    await cancel('run_command', { command: 'sleep 301' }, 'sleep 301');

    world.configure();
    setWindow(world, '0s');
    const job_id = jobOf(await mcp.text('run_command', { command: 'sleep 302' }));
    await cancel('job_output', { job_id, wait: true, timeout_ms: 300_000 }, /^\S+ --json wait /);
    assert.ok(findProcess('sleep 302'));
    assert.equal((await mcp.json('lease_release', { leaseId: job_id })).state, 'closed');
    assert.ok(!findProcess('sleep 302'));
    assert.match(await mcp.text('job_output', { job_id }), /Stopped by lease_release/);
  });
}

test('a model changes only what is its own', async (world) => {
  const theirs = await leave(world, 301, '--session=theirs');
  await leave(world, 302, '--session=mine');
  const child = await leave(world, 303, '--session=child', '--parent=mine');
  const left = await leave(world, 304, '--session=ended', '--pin');
  await world.ostler('end', 'ended');
  const mcp = await connect(world, { env: { OSTLER_SESSION: 'mine' } });

  assert.deepEqual(
    (await mcp.json('lease_list')).leases.map(({ session }) => session),
    ['mine', 'child'],
  );
  assert.equal((await mcp.json('lease_list', { all: true })).count, 4);
  for (const [name, given] of [
    ['lease_release', { leaseId: theirs, force: true }],
    ['lease_pin', { leaseId: theirs }],
    ['lease_sweep', { sessionId: 'theirs' }],
    ['lease_register', { pid: findProcess('sleep 301').pid }],
    ['job_output', { job_id: theirs }],
  ]) {
    assert.match(await mcp.refusal(name, given), /session theirs/);
  }
  assert.match(await mcp.refusal('lease_release', { leaseId: left, force: true }), /pinned by the user/);
  await world.ostler('unpin', left);
  await mcp.json('lease_release', { leaseId: child });
  const swept = await mcp.json('lease_sweep', { sessionId: 'mine' });
  assert.deepEqual([swept.ok, swept.count], [true, 1]);
  assert.deepEqual(
    processes()
      .filter(({ name }) => name === 'sleep')
      .map(({ command }) => command),
    ['sleep 301'],
  );
});

test('the session is the one that the client holds, and is never guessed among several', async (world) => {
  const mcp = await connect(world);
  const sessionOf = () => mcp.text('run_command', { command: 'echo $OSTLER_SESSION' });
  const open = (...options) =>
    world.run(['ostler', 'exec', `--holder=${process.pid}`, ...options, '--', 'true']);
  await open('--session=host-one');
  await open('--session=subagent', '--parent=host-one');
  assert.match(await sessionOf(), /^host-one$/m);
  await world.ostler('end', 'host-one');
  await open('--session=host-two');
  assert.match(await sessionOf(), /^host-two$/m);
  await open('--session=host-three');
  assert.match(await sessionOf(), new RegExp(`^mcp-${process.pid}$`, 'm'));
});

test("a call that names its conversation is in the session that the host's hooks opened for it", async (world) => {
  const mcp = await connect(world);
  const sessions = new Map();
  for (const session_id of ['one', 'two']) {
    const hook = spawn('ostler', ['hook', 'opencode'], { env: world.env });
    hook.stdin.end(JSON.stringify({ hook_event_name: 'SessionStart', session_id }));
    const [answer] = await once(hook.stdout, 'data');
    sessions.set(session_id, JSON.parse(answer).session);
  }
  assert.notEqual(sessions.get('one'), sessions.get('two'));
  for (const [sessionId, session] of sessions) {
    const reply = await mcp.text('run_command', { command: 'echo $OSTLER_SESSION' }, { _meta: { sessionId } });
    assert.equal(reply.split('\n')[1], session);
  }
});

test('under `ostler run`, a model cannot end or pin the agent itself', async (world) => {
  const mcp = await connect(world, {
    argv: ['ostler', 'run', '--session=agent', '--', ...KILLABLE],
    mode: 'legacy',
  });
  const [{ id: leaseId }] = (await world.ostler('list')).leases;
  assert.equal((await mcp.json('lease_list')).count, 0);
  assert.match(await mcp.refusal('lease_release', { leaseId, force: true }), /the agent itself/);
  assert.match(await mcp.refusal('lease_pin', { leaseId }), /the agent itself/);
  assert.match(await mcp.refusal('lease_sweep', { sessionId: 'agent' }), /the agent itself/);
  assert.match(await mcp.text('run_command', { command: 'sleep 301 & echo $OSTLER_SESSION' }), /^agent$/m);
  await running('sleep 301');
  await mcp.client.close();
  await waitFor('the leftover to go', () => !findProcess('sleep 301'));
});

test('a process, a port and a reminder can be registered', async (world) => {
  const mcp = await connect(world);
  const sleeper = world.start(['sleep', '301']);
  world.start(['python3', '-m', 'http.server', '8123', '--bind', '127.0.0.1']);
  await waitFor('the port', () => world.ports().includes(8123));

  const byPid = await mcp.json('lease_register', { pid: sleeper.pid, label: '-x', ttlMinutes: 0 });
  assert.deepEqual(
    [byPid.kind, byPid.label, byPid.pids, byPid.expires_at],
    ['process', '-x', [sleeper.pid], undefined],
  );
  assert.match((await mcp.json('lease_pin', { leaseId: byPid.id })).warnings[0], /holder started it/);
  assert.equal((await mcp.json('lease_pin', { leaseId: byPid.id, pinned: false })).policy, 'session');
  const byPort = await mcp.json('lease_register', { kind: 'port', port: 8123 });
  assert.equal(Math.round((Date.parse(byPort.expires_at) - Date.parse(byPort.created_at)) / 60_000), 240);
  const reminder = await mcp.json('lease_register', { label: 'drop the test database' });
  assert.deepEqual([reminder.kind, reminder.state], ['custom', 'active']);
  assert.match(
    await mcp.refusal('lease_register', { label: 'drop the test database' }),
    /already has this label/,
  );
  assert.match(await mcp.refusal('lease_register', { pid: process.pid }), /holder|holds/);

  assert.equal((await mcp.json('lease_sweep', { sessionId: byPid.session })).count, 3);
  assert.deepEqual([findProcess('sleep 301'), world.ports()], [undefined, []]);
});

test('at the grade critical a command is refused and does not run, and relief still passes', async (world) => {
  const mcp = await connect(world);
  world.configure({ warn_free: '100%', critical_free: '100%' });
  await waitFor('the grade', async () => (await mcp.json('resource_guard')).grade === 'critical');
  assert.match(await mcp.refusal('run_command', { command: 'touch made' }), /^RESOURCE_GUARD_DENIED: /);
  assert.deepEqual(fs.readdirSync(world.work), []);
  assert.match(await mcp.text('run_command', { command: 'kill -l 9' }), /KILL/);
  const guard = await mcp.json('resource_guard');
  const status = await world.ostler('status');
  assert.deepEqual([guard.deniedCalls, guard.frozenPids, guard.win32], [1, [], false]);
  assert.ok(Math.abs(guard.totalMb - status.total_bytes / 2 ** 20) < 0.1);
});

test('bad arguments get a reason, and a killed daemon or bad settings stop no release', async (world) => {
  const mcp = await connect(world);
  for (const [name, given, reason] of [
    ['run_command', {}, /command/],
    ['run_command', { command: ' ' }, /1 to 100000 bytes/],
    ['run_command', { command: `touch made #${'x'.repeat(100_000)}` }, /1 to 100000 bytes/],
    ['run_command', { command: 'touch made', cwd: 'nowhere' }, /nowhere, which is not a folder/],
    ['lease_register', { kind: 'process' }, /needs a pid or a port/],
    ['lease_register', { pid: 1, ttlMinutes: -1 }, /ttlMinutes/],
    ['lease_register', { port: 70_000 }, /70000/],
    ['lease_release', { leaseId: '--force' }, /no lease/],
    ['lease_release', { leaseId: 'x'.repeat(2 ** 21) }, /over the limit/],
    ['job_output', { job_id: '' }, /no lease/],
  ]) {
    assert.match(await mcp.refusal(name, given), reason);
  }
  assert.deepEqual(fs.readdirSync(world.work), []);

  const leaseId = /Lease (\w+)/.exec(await mcp.text('run_command', { command: 'sleep 301 &' }))[1];
  await running('sleep 301');
  process.kill((await world.ostler('status')).daemon_pid, 'SIGKILL');
  setWindow(world, 'soon');
  assert.match((await mcp.json('lease_release', { leaseId })).warnings[0], /config\.toml:\d+/);
  assert.ok(!findProcess('sleep 301'));
});

test('an unknown argument is refused, and a registered lease lasts for default_ttl', async (world) => {
  const mcp = await connect(world, { env: { OSTLER_SESSION: 'mine' } });
  const leaseId = await leave(world, 301, '--session=mine');
  assert.match(await mcp.refusal('lease_pin', { leaseId, pin: false }), /no argument "pin".*pinned/);
  assert.equal((await world.ostler('list')).leases[0].policy, 'session');
  assert.match(await mcp.refusal('run_command', { command: 'touch made', workdir: '/' }), /"workdir".*cwd/);
  assert.deepEqual(fs.readdirSync(world.work), []);

  fs.appendFileSync(path.join(world.env.OSTLER_HOME, 'config.toml'), '[leases]\ndefault_ttl = "7m"\n');
  const { expires_at, created_at } = await mcp.json('lease_register', { pid: findProcess('sleep 301').pid });
  assert.equal(Math.round((Date.parse(expires_at) - Date.parse(created_at)) / 60_000), 7);
});

test('at the end of its input the server gives up an open call and leaves, and the job runs on', async (world) => {
  const start = ['start', '--session=mine', '--wait=0s', '--json', '--', 'sleep', '301'];
  const { id: job_id } = JSON.parse((await world.start(['ostler', ...start]).exited()).stdout);
  const server = spawn('ostler', ['mcp'], { env: { ...world.env, OSTLER_SESSION: 'mine' } });
  const send = (id, method, params) => server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
  let heard = '';
  server.stdout.on('data', (bytes) => (heard += bytes));
  send(1, 'initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '0' } });
  send(2, 'tools/call', { name: 'job_output', arguments: { job_id, wait: true } });
  await running(/^\S+ --json wait /);
  server.stdin.end();
  assert.deepEqual(await once(server, 'close'), [0, null]);
  assert.match(heard, /"id":2.*cancelled/);
  await waitFor('the wait to go', () => !findProcess(/^\S+ --json wait /));
  assert.ok(findProcess('sleep 301'));
});

test('calls past the limit are refused at once, and waiting ones are still answered', async (world) => {
  setWindow(world, '0s');
  const mcp = await connect(world);
  const job_id = jobOf(await mcp.text('run_command', { command: 'sleep 301' }));
  const waits = Array.from({ length: 64 }, () => mcp.text('job_output', { job_id, wait: true }));
  await waitFor(
    'every wait',
    () => processes().filter(({ command }) => / --json wait /.test(command)).length === 64,
  );
  assert.match(await mcp.refusal('lease_list'), /limit of 64 calls/);
  await world.ostler('release', job_id);
  for (const reply of await Promise.all(waits)) assert.match(reply, /killed by signal: 15/);
});

test('job_output tells of a stall once', async (world) => {
  fs.appendFileSync(path.join(world.env.OSTLER_HOME, 'config.toml'), '[commands]\nwait = "0s"\nstall_after = "1s"\n');
  const { text } = await connect(world);
  const job = { job_id: jobOf(await text('run_command', { command: 'mkfifo f; cat f' })) };
  await waitFor('the stall', async () => (await world.ostler('list')).leases.some(({ stalled }) => stalled));
  assert.match(await text('job_output', job), /no progress .* cat \(pid \d+\) waits to read from the FIFO/);
  assert.doesNotMatch(await text('job_output', job), /no progress/);
});
