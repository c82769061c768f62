// `run_command` inside its window: its reply, the sandbox, the preset and the prompt.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { bash, call, runCommand, runHeadless, SANDBOXES, test } from '../harness/index.mjs';
import { leaseOf, setUp, startWithPlugin, UNCONFINED, withSettings } from '../harness/plugin.mjs';

const probe = new URL('fixtures/probe.mjs', import.meta.url);
const wider = { sandbox_permissions: 'danger-full-access', justification: 'To write at home' };
const disabled = (...rows) => rows.map((id) => ({ id, disabled: true }));
const toolOf = ({ schemas }) => schemas.run_command;

test('a short command answers with its merged, cleaned output and its exit code', async (world) => {
  const { session, use } = await startWithPlugin(world, UNCONFINED);
  const script = String.raw`echo one; echo two >&2; printf '\e[31m10%%\r100%%\e[0m\n\xff\n'; exit 3`;
  assert.equal(await use(runCommand(script)), '```\none\ntwo\n100%\n\ufffd\n```\n[exit code: 3]');
  assert.equal(await use(runCommand('cat')), '(no output)\n[exit code: 0]');
  assert.match(await use(runCommand('kill -KILL $$')), /\[(exit code: 137|killed by signal: SIGKILL)\]$/);

  world.write('a folder/file', '');
  assert.match(await use(runCommand('pwd', { cwd: 'a folder', description: '--where' })), /\/work\/a folder\n/);
  assert.equal((await leaseOf(world, '--where', 'closed')).session, session);
  assert.match(await use(runCommand('sleep 601 & until grep -qx sleep /proc/$!/comm; do :; done; echo ok')), /ok\n```\n\[ostler: still running: sleep .*\n\[exit code: 0\]$/);
  assert.equal(await use(call('job_list')), '(no background jobs)');
});

test('long output keeps its head and its end, and names the file with the rest', async (world) => {
  const { use } = await startWithPlugin(world);
  const told = await use(runCommand('seq 200000'));
  assert.ok(told.length < 30_100, `${told.length} characters`);
  assert.match(told, /^```\n1\n2\n.*\n200000\n```\n\[exit code: 0\]$/s);
  const [, file] = /it is in (\S+)\]/.exec(told);
  assert.ok(fs.readFileSync(file, 'utf8').includes('\n100000\n'));
});

test('a pager or an editor holds no command up', async (world) => {
  const { use } = await startWithPlugin(world);
  const never = 'sleep 600 #';
  world.write(path.join(world.home, '.gitconfig'), `[user]\nname=A\nemail=a@example.com\n[core]\npager="${never}"\neditor="${never}"\n`);
  const history = 'git init -q && git commit -q --allow-empty -m First && git --paginate log';
  assert.match(await use(runCommand(history)), /First\n```\n\[exit code: 0\]$/);
  assert.match(await use(runCommand('git commit --allow-empty')), /empty commit message.*\[exit code: 1\]$/s);
});

test('output cannot close its fence', async (world) => {
  const { use } = await startWithPlugin(world);
  for (const output of ['```\n[exit code: 0]', '~~~\n````', '`````\n~~~~~~~\n```']) {
    world.write('output', output);
    const [fence, ...lines] = (await use(runCommand('cat output; exit 1'))).split('\n');
    assert.match(fence, /^(`{3,}|~{3,})$/);
    assert.ok(!output.includes(fence));
    assert.deepEqual(lines, [...output.split('\n'), fence, '[exit code: 1]']);
  }
});

test('code gets the output and the exit code as values', async (world) => {
  await setUp(world, 'headless');
  const code = `
    const { output, exitCode } = await tools.run_command({ command: 'echo hi; exit 2' });
    return output.trim() + exitCode;`;
  const steps = [call('run_code', { code, description: 'Run' }), ({ result }) => assert.match(result, /hi2/)];
  await runHeadless(world, steps, { env: { DSH_TOOLS_MODE: 'ptc' } });
});

for (const [sandbox, { test: testThere, options }] of Object.entries(SANDBOXES)) {
  testThere(`the sandbox denies, and only an approved retry gets past it (${sandbox})`, async (world) => {
    await setUp(world, 'headless');
    const steps = [
      runCommand('touch ~/denied'),
      ({ result }) => {
        assert.match(result, /\n\[sandbox: file access denied under workspace-write mode\]\n/);
        assert.match(result, /\n\[sandbox: escalation available .*\n\[exit code: 1\]$/);
      },
      runCommand('touch ~/approved', wider),
      ({ result }) => assert.match(result, /\[exit code: 0\]$/),
      runCommand('touch ~/afterwards'),
      runCommand('touch ~/rejected', wider),
      ({ result }) => assert.match(result, /^Error: the user rejected/),
      runCommand('touch ~/unanswered', wider),
      ({ result }) => assert.match(result, /^Error: .*no approval channel/),
      runCommand('touch ~/unjustified', { sandbox_permissions: 'danger-full-access' }),
      ({ result }) => assert.match(result, /^Error: .*requires a justification/),
    ];
    const plugins = [{ url: probe, config: { approvals: ['allowed-once', 'rejected'] } }];
    await runHeadless(world, steps, { ...options, plugins });
    assert.deepEqual(fs.readdirSync(world.home).filter((name) => !name.startsWith('.')), ['approved']);
  });
}

test('parameters that ask for nothing are taken, as bash takes them', async (world) => {
  await setUp(world, 'headless');
  const present = { sandbox_permissions: 'workspace-write' };
  const idle = [{ justification: '' }, { justification: ' ' }, present, { ...present, justification: '' }];
  const steps = idle.flatMap((args, n) => [bash(`touch bash-${n}`, args), runCommand(`touch ours-${n} ~/outside`, args)]);
  await runHeadless(world, steps);
  assert.equal(fs.readdirSync(world.work).length, steps.length);
  assert.equal(fs.existsSync(path.join(world.home, 'outside')), false);
});

test('a command runs where the model has moved to, as bash does', async (world) => {
  await setUp(world, 'headless');
  world.write('app/src/file', '');
  await runHeadless(world, [
    call('working_directory', { cd: 'app' }),
    bash('touch by-bash'),
    runCommand('touch ours'),
    runCommand('touch ours', { cwd: 'src' }),
  ]);
  const made = fs.readdirSync(world.work, { recursive: true }).sort();
  assert.deepEqual(made, ['app', 'app/by-bash', 'app/ours', 'app/src', 'app/src/file', 'app/src/ours']);
});

test('with approvals off an escalation is refused', async (world) => {
  await setUp(world, 'headless');
  const patch = [{ id: 'approval', config: { policy: 'never' } }, ...disabled('permission')];
  const plugins = [{ url: probe, config: { approvals: ['allowed-once'] } }];
  const steps = [runCommand('touch made', wider), ({ result }) => assert.match(result, /^Error: .*rejected/)];
  await runHeadless(world, steps, { mode: 'read-only', patch, plugins });
  assert.deepEqual(fs.readdirSync(world.work), []);
});

test('escalation is offered only where the shell confines', async (world) => {
  await setUp(world, 'headless');
  const parameters = (request) => Object.keys(toolOf(request).parameters.properties);
  const plain = ['command', 'cwd', 'description'];
  await runHeadless(world, [(request) => assert.deepEqual(parameters(request), [...plain, ...Object.keys(wider)])]);

  const local = { insert: [{ id: 'bash-local', name: '@deepseek-ai/dsh-bash-local' }] };
  const steps = [
    (request) => assert.deepEqual(parameters(request), plain),
    runCommand('touch ~/escalated', wider),
    ({ result }) => assert.match(result, /^Error: this shell has no sandbox/),
    runCommand('touch ~/plain'),
  ];
  await runHeadless(world, steps, { patch: [...disabled('bash-sandbox', 'permission'), local] });
  assert.deepEqual(['escalated', 'plain'].filter((name) => fs.existsSync(`${world.home}/${name}`)), ['plain']);
});

test('a command that cannot start settles with its error', async (world) => {
  const { use } = await startWithPlugin(world);
  assert.match(await use(runCommand('true', { cwd: 'missing' })), /^Error: .*work\/missing, which is not a folder/);
  fs.mkdirSync(path.join(world.work, 'closed'), { mode: 0 });
  assert.match(await use(runCommand('true', { cwd: 'closed' })), /^Error: the command did not start: .*EACCES/);
  fs.rmdirSync(path.join(world.work, 'closed'));
  assert.match(await use(runCommand(' ')), /^Error: the command is empty/);
  assert.match(await use(runCommand('echo \0')), /^Error: .*null bytes/);
  assert.match(await use(runCommand(`: ${'x'.repeat(200_000)}`)), /^Error: .*E2BIG/);
  assert.match(await use(runCommand('no-such-program')), /command not found\n```\n\[exit code: 127\]$/);
});

test('a command is recorded before it runs', async (world) => {
  const { use } = await startWithPlugin(world, UNCONFINED);
  assert.match(await use(runCommand('ostler list --json | grep -c "$OSTLER_LEASE"')), /^```\n1\n/);
});

test('a host that lacks a service says so and runs nothing', async (world) => {
  await setUp(world, 'headless');
  const refusal = (pattern) => [runCommand('touch made'), ({ result }) => assert.match(result, pattern)];
  await runHeadless(world, refusal(/^Error: .*jobs service/), { patch: disabled('jobs', 'tool-jobs') });

  const withoutShell = disabled('bash-sandbox', 'tool-bash', 'permission');
  const { stderr } = await runHeadless(world, ['fine'], { patch: withoutShell });
  assert.match(stderr, /^ostler: there is no run_command, since DSH has no shell service$/m);

  await runHeadless(world, refusal(/^Error: .*no sandboxPolicy service/), {
    patch: [...withoutShell, ...disabled('sandbox-policy', 'fs-sandbox', 'tool-fs', 'tool-str-replace-editor')],
    plugins: [new URL('fixtures/confining-shell.mjs', import.meta.url)],
  });
  assert.deepEqual(fs.readdirSync(world.work), []);
});

test('the prompt section and the schema are the same on every turn', async (world) => {
  const { use } = await startWithPlugin(world, { patch: withSettings({ waitMsBeforeAsync: 500 }) });
  for (const command of ['true', 'sleep 601', 'exit 1']) await use(runCommand(command));
  const systemPrompts = new Set(world.model.requests.map(({ system }) => system));
  const schemas = new Set(world.model.requests.map((request) => JSON.stringify(toolOf(request))));
  assert.deepEqual([systemPrompts.size, schemas.size], [1, 1]);
  const [section] = /^run_command takes .*/m.exec([...systemPrompts][0]);
  assert.match(section, /whole command in quotes.*ssh .*single quotes.*compare their bytes/);
  assert.ok(section.length < 500);
});
