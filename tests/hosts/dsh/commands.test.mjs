// Commands under the plugin: they are leased, and otherwise behave as in stock DSH.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import {
  bash,
  call,
  eventually,
  findProcess,
  LEAKY_MODES,
  runHeadless,
  SANDBOXES,
  startWeb,
  test,
} from '../harness/index.mjs';
import {
  converse,
  ended,
  leaseOf,
  leaveServer,
  server,
  setUp,
  started,
  survivors,
  UNCONFINED,
} from '../harness/plugin.mjs';

const probe = new URL('fixtures/probe.mjs', import.meta.url);
const MODES = { ...SANDBOXES, 'full access': LEAKY_MODES['full access'] };

for (const [setting, { test: testThere, options }] of Object.entries(MODES)) {
  testThere(`results are those of stock DSH (${setting})`, async (world) => {
    world.write('notes.txt', 'a needle\n');
    async function results() {
      const told = [];
      const calls = [
        bash('echo out; echo err >&2; exit 3'),
        bash('kill -TERM $$'),
        bash('touch ~/outside'),
        bash('echo early; sleep 600', { timeoutMs: 3000 }),
        bash('no-such-program'),
        call('grep', { pattern: 'needle' }),
        call('start_helper', { command: 'no-such-program', wait: true }),
      ];
      // 0.2.1 makes a job of the command that times out, and the model is told of its lease.
      const plain = (result) => result.replace(/job bash-\w+(\].*?)(\n\[ostler: Lease .*)?$/s, 'job$1');
      const steps = calls.flatMap((step) => [step, ({ result }) => void told.push(plain(result))]);
      await runHeadless(world, steps, { ...options, plugins: [probe] });
      return told;
    }
    const stock = await results();
    assert.equal(/file access denied/.test(stock[2]), setting in SANDBOXES);
    await setUp(world, 'headless');
    assert.deepEqual(await results(), stock);
  });

  testThere(`the persistent shell keeps its state and knows when it is idle (${setting})`, async (world) => {
    await setUp(world, 'web');
    const host = await startWeb(world, options);
    const { session, use } = await converse(world, host, { agentPreset: 'minimal' });
    const type = (command) => use(call('bash', { command }));
    const firstLine = async (command) => (await type(command)).trim().split('\n')[0];
    assert.equal(await firstLine('kept=yes; echo "$OSTLER_SESSION"'), session);
    assert.equal(await firstLine('sleep 1; echo "$kept"'), 'yes');
    assert.match(await type('(exit 3)'), /exit code:? 3/);
    await type('setsid sleep 605 &');
    await started('sleep 605');
    host.kill('SIGKILL');
    await eventually(() => assert.deepEqual(survivors(), []));
  });
}

for (const [setting, { test: testThere, options }] of Object.entries(LEAKY_MODES)) {
  testThere(`leftovers are named, and end with the host (${setting})`, async (world) => {
    await setUp(world, 'headless');
    const steps = [
      bash(`${leaveServer(8001)}; exit 4`),
      async ({ result, session }) => {
        const [lease] = (await world.ostler('list', '--port', '8001')).leases;
        assert.equal(lease.session, session);
        const { pid } = findProcess(server(8001));
        assert.ok(result.includes(`python3 (pid ${pid}), listening on port 8001.`), result);
        assert.ok(result.includes(`or at ${lease.expires_at.slice(0, 16)}`), result);
        assert.ok(result.endsWith(`lease_pin {"leaseId":"${lease.id}"}.]\n[exit code: 4]`), result);
      },
      bash('nohup sleep 601 & env -i setsid sleep 602 & (trap "" TERM; exec setsid sleep 603) &'),
      bash('sleep 604', { run_in_background: true }),
      async () => void (await Promise.all([601, 602, 603, 604].map((n) => started(`sleep ${n}`)))),
    ];
    await runHeadless(world, steps, options);
    await eventually(() => assert.deepEqual(survivors(), []));
    assert.deepEqual(world.ports(), []);
  });
}

for (const [setting, { test: testThere, options }] of Object.entries(SANDBOXES)) {
  testThere(`an escalation runs only if it is approved (${setting})`, async (world) => {
    await setUp(world, 'headless');
    const wider = { sandbox_permissions: 'danger-full-access', justification: 'To write at home' };
    const names = ['approved', 'rejected', 'unanswered'];
    const plugins = [{ url: probe, config: { approvals: ['allowed-once', 'rejected'] } }];
    const steps = names.map((name) => bash(`echo "$OSTLER_LEASE" >~/${name}`, wider));
    await runHeadless(world, steps, { ...options, plugins });
    assert.deepEqual(names.filter((name) => fs.existsSync(`${world.home}/${name}`)), ['approved']);
    assert.match(fs.readFileSync(`${world.home}/approved`, 'utf8'), /^\w{12}\n$/);
  });
}

test('a process with no session id belongs to the host', async (world) => {
  await setUp(world, 'web');
  const host = await startWeb(world, { ...UNCONFINED, plugins: [probe] });
  const { session, use } = await converse(world, host);
  assert.equal(await use(call('start_helper', { command: 'sleep 606' })), 'started');
  await use(bash('sleep 607 &'));
  assert.match((await leaseOf(world, 'sleep 606')).session, /^dsh-/);

  await world.ostler('end', session);
  await ended('sleep 607');
  assert.ok(findProcess('sleep 606'));
  host.kill('SIGKILL');
  await ended('sleep 606');
});

test("what run_code and an MCP server detach ends with the host, under the launcher or not", async (world) => {
  await setUp(world, 'headless');
  const code = `
    const { spawn } = await import('node:child_process');
    const child = spawn('sleep', ['608'], { detached: true, stdio: 'ignore' });
    await new Promise((resolve) => child.on('spawn', resolve).unref());
    await tools.bash({ command: 'sleep 609 & until grep -qx sleep /proc/$!/comm; do :; done', description: 'Leave a sleeper' });`;
  const steps = [
    call('run_code', { code, description: 'Start sleepers' }),
    ({ result }) => assert.match(result, /still running: sleep/),
    async () => void (await Promise.all([609, 610].map((n) => started(`sleep ${n}`)))),
  ];
  const mcpServer = new URL('../harness/mcp-server.mjs', import.meta.url).pathname;
  const config = { serverName: 'leaky', transport: 'stdio', command: 'node', args: [mcpServer, '610'] };
  const patch = [{ insert: [{ id: 'mcp-leaky', name: '@deepseek-ai/dsh-mcp-client', config }] }];
  const options = { ...UNCONFINED, patch, env: { DSH_TOOLS_MODE: 'ptc' } };

  await runHeadless(world, steps, { ...options, launcher: ['ostler', 'run', '--'] });
  assert.deepEqual(survivors(), []);
  await runHeadless(world, steps, options);
  await eventually(() => assert.deepEqual(survivors(), []));
});
