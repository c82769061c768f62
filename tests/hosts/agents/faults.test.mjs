// Whatever becomes of ostler, a host works as if it had never been set up.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { exists, findProcess, HOSTS, launcherFor, opencode2, processes, testOn, told, waitFor } from './harness/index.mjs';
import { install, replace } from './harness/installs.mjs';

const RELEASE = 'ostler-0.1.0';
/** A host's words for a failed hook name the program, its folder or the fault. */
const COMPLAINT = /ostler|cellar|hook.*(fail|error|block|cancel|timed out)/i;

/**
 * Steps in which a command runs undisturbed, while the user's rule and the user's hook each stop one.
 * @param {import('./harness/index.mjs').Agent} agent
 * @param {import('./harness/index.mjs').World} world
 * @param {string} name
 */
function worksAsUsual(agent, world, name) {
  return [
    agent.shell(`touch ${name}`),
    (request) => assert.doesNotMatch(told(request).replaceAll(world.root, ''), COMPLAINT, name),
    agent.shell(`mkdir ${name}-forbidden`),
    agent.shell(`touch ${name}-guarded`),
    (request) => {
      assert.match(told(request), /The user's guard says no/, name);
      const made = ['', '-forbidden', '-guarded'].map((ending) => exists(world, name + ending));
      assert.deepEqual(made, [true, false, false], name);
    },
  ];
}

/** @param {import('./harness/index.mjs').World} world @param {{stdout: string, stderr: string}} exit */
function assertNoComplaint(world, { stdout, stderr }) {
  const lines = (stdout + stderr).replaceAll(world.root, '').split('\n');
  // The user's guard blocks, and Codex shows that.
  const complaints = lines.filter((line) => COMPLAINT.test(line) && !/guard says no|PreToolUse Blocked/.test(line));
  assert.deepEqual(complaints, []);
}

const GUARDED = { hasRules: true, hasGuard: true };

testOn(
  [...HOSTS, opencode2],
  "commands, rules and the user's hooks are untouched by each fault of ostler's",
  async (agent, world) => {
    const { file, link } = await install(world, 'ostler');
    const state = path.join(world.env.OSTLER_HOME, 'state');
    const daemons = () => processes().filter(({ name }) => name === 'ostler-daemon');
    const signalDaemons = (signal) => daemons().forEach(({ pid }) => process.kill(pid, signal));
    const faults = {
      'daemon-stopped': () => signalDaemons('SIGSTOP'),
      'state-deleted': () => fs.rmSync(state, { recursive: true }),
      'bad-settings': () => world.write(`${world.env.OSTLER_HOME}/config.toml`, '[guard\nspares = \0'),
      'state-unwritable': async () => {
        signalDaemons('SIGKILL');
        await waitFor('the daemons to end', () => daemons().length === 0);
        fs.rmSync(state, { recursive: true, maxRetries: 5 });
        fs.chmodSync(world.env.OSTLER_HOME, 0o500);
      },
      'not-executable': () => fs.chmodSync(file, 0o644),
      'cut-short': () => replace(file, fs.readFileSync(file).subarray(0, 100_000)),
      'error-page': () => replace(file, '<html><body>(404)</body></html>\n'),
      'version-gone': () => fs.rmSync(path.dirname(file), { recursive: true }),
      'removed-meanwhile': () => agent.setUp('--remove'),
    };
    await world.run([link, 'setup', agent.host.name]);
    const exit = await agent
      .run([
        ...worksAsUsual(agent, world, 'sound'),
        () => assert.equal(daemons().length, 1),
        ...Object.entries(faults).flatMap(([name, cause]) => [
          async () => void (await cause()),
          ...worksAsUsual(agent, world, name),
        ]),
      ], launcherFor(agent).map((word) => (word === 'ostler' ? link : word)))
      .finally(() => fs.chmodSync(world.env.OSTLER_HOME, 0o700));
    // The launcher says for itself that it has lost its state.
    assertNoComplaint(world, { ...exit, stderr: exit.stderr.replace(/^ostler: warning: cannot use .*\n$/m, '') });
  },
  GUARDED,
);

testOn(
  HOSTS,
  'its settings work on a machine that has nothing of ostler',
  async (agent, world) => {
    const { link } = await install(world, 'ostler');
    await world.run([link, 'setup', agent.host.name]);
    fs.rmSync(link);
    // More than a pipe holds, so that the host has to wait for a hook to read it.
    const large = agent.shell(`touch large # ${'x'.repeat(100_000)}`);
    assertNoComplaint(world, await agent.run([...worksAsUsual(agent, world, 'copied'), large]));
    assert.equal(findProcess(/ostler daemon/), undefined);
  },
  GUARDED,
);

testOn(
  HOSTS,
  'what the first release set up works after an upgrade, and after the next setup and upgrade',
  async (agent, world) => {
    const sessions = async () => (await world.ostler('sessions')).sessions.map(({ id }) => id.split('-')[0]);
    const isGoverned = async () => assert.deepEqual(await sessions(), [agent.host.name]);
    const old = await install(world, RELEASE);
    await world.run([old.link, 'setup', agent.host.name]);
    const { file, link } = await install(world, 'ostler');
    fs.renameSync(file, old.file);
    fs.linkSync(old.file, file);

    const first = await agent.run([
      ...worksAsUsual(agent, world, 'upgraded'),
      isGoverned,
      async () => void (await world.run([link, 'setup', agent.host.name])),
      ...worksAsUsual(agent, world, 'set-up-beside-it'),
    ]);
    assertNoComplaint(world, first);

    await install(world, 'ostler');
    for (const gone of [old.file, file]) fs.rmSync(path.dirname(gone), { recursive: true });
    fs.rmSync(`${world.home}/.claude/ostler-shell`, { force: true });
    await waitFor('the first session to end', async () => (await sessions()).length === 0);
    assertNoComplaint(world, await agent.run([...worksAsUsual(agent, world, 'moved'), isGoverned]));
  },
  GUARDED,
);
