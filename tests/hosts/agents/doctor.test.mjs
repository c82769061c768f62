// What `setup` and `doctor` say of the real hosts, held against what those then do.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { claude, codex, editJson, gemini, HOSTS, opencode2, testOn } from './harness/index.mjs';

/** @param {import('./harness/index.mjs').Agent} agent @param {import('./harness/index.mjs').World} world */
async function verdict(agent, world) {
  const { checks } = await world.ostler('doctor');
  return checks.find(({ name }) => name === agent.host.name);
}

/** Leaves only this host on the `PATH`, so that `doctor` need not ask the others for their versions. */
function alone(agent, world) {
  const folder = path.dirname(world.write(`${world.root}/only/${agent.host.name}`, `#!/bin/sh\nexec ${agent.program} "$@"\n`, 0o755));
  world.env.PATH = [folder, ...world.env.PATH.split(':').filter((it) => !it.endsWith('node_modules/.bin'))].join(':');
}

const isBriefed = (world) => JSON.stringify(world.model.requests.at(-1).body).includes('ostler looks after');

testOn([opencode2], 'with no host named, each that is installed is set up, and one failure stops no other', async (_, world) => {
  world.env.PATH = world.env.PATH.split(':').filter((it) => !fs.existsSync(`${it}/dsh`)).join(':');
  world.write(`${world.home}/.gemini/settings.json`, '{"broken": ');
  const { code, stdout } = await world.start(['ostler', 'setup', '--json']).exited();
  const { hosts } = JSON.parse(stdout);
  assert.deepEqual([code, hosts.map(({ host }) => host)], [1, HOSTS.map(({ name }) => name)]);
  assert.match(hosts[1].notes.join(' '), /trust ostler's hooks.*ostler run -- codex/);
  assert.match(hosts[2].error.message, /settings\.json/);
  const files = hosts.flatMap(({ changes = [] }) => changes.map((change) => change.path));
  assert.deepEqual(files.map(fs.existsSync), [true, true, true]);
  const opencode = (await world.ostler('doctor')).checks.find(({ name }) => name === 'opencode');
  assert.deepEqual([opencode.level, Object.values(opencode.promises)], ['ok', [true, true, true]]);
  fs.rmSync(`${world.home}/.gemini`, { recursive: true });
  await world.run(['ostler', 'setup', '--remove']);
  assert.deepEqual(files.map(fs.existsSync), [false, false, false]);
});

testOn([claude], "doctor knows when a project's settings turn off the hooks", async (agent, world) => {
  alone(agent, world);
  await agent.setUp();
  for (const disableAllHooks of [false, true]) {
    world.write('.claude/settings.local.json', `\ufeff{\r\n"disableAllHooks": ${disableAllHooks}}\r\n`);
    await agent.run([agent.shell('true')]);
    const { level, promises } = await verdict(agent, world);
    assert.equal(isBriefed(world), !disableAllHooks);
    assert.deepEqual([level, promises.nothing_left_behind], disableAllHooks ? ['warning', false] : ['ok', true]);
  }
});

testOn([claude], 'once its wrapper has changed, commands run as ever and doctor notices', async (agent, world) => {
  alone(agent, world);
  await agent.setUp();
  // This prefix gives the shell the same script in other words, as a new version might.
  const reword = '#!/bin/bash\nexec bash -c "${1/&& eval /\\&\\& builtin eval }"\n';
  world.env.CLAUDE_CODE_SHELL_PREFIX = world.write('reword', reword, 0o755);
  await agent.run([agent.shell('echo "[$OSTLER_LEASE]"; exit 7'), ({ result }) => assert.equal(result, 'Exit code 7\n[]')]);
  const { level, message } = await verdict(agent, world);
  assert.deepEqual([level, /got no lease/.test(message)], ['warning', true]);

  delete world.env.CLAUDE_CODE_SHELL_PREFIX;
  await agent.run([agent.shell('true')]);
  assert.equal((await verdict(agent, world)).level, 'ok');
  world.write(`${world.root}/only/claude`, '#!/bin/sh\necho "2.9.0 (Claude Code)"\n');
  assert.match((await verdict(agent, world)).message, /^Version 2\.9\.0 is newer than/);
});

testOn([codex], 'doctor knows whether it trusts these very hooks', async (agent, world) => {
  alone(agent, world);
  await agent.setUp();
  assert.match((await verdict(agent, world)).message, /trust ostler's hooks/);
  const terminal = agent.open(['Now idle.']);
  await terminal.shows('Now idle.');
  await terminal.quit();
  const { level, message, promises } = await verdict(agent, world);
  assert.deepEqual([isBriefed(world), level, promises.nothing_blocks], [true, 'ok', false]);
  assert.match(message, /ostler run -- codex/);

  const moved = path.join(world.root, 'moved/ostler');
  fs.cpSync((await world.run(['sh', '-c', 'command -v ostler'])).trim(), moved);
  world.env.PATH = `${path.dirname(moved)}:${world.env.PATH}`;
  await agent.setUp();
  await world.run([agent.program, 'exec', '--skip-git-repo-check', world.model.script(['Done.'])]);
  assert.deepEqual([isBriefed(world), (await verdict(agent, world)).level], [false, 'warning']);
});

testOn([gemini], 'doctor knows whether it trusts this folder', async (agent, world) => {
  editJson(`${world.home}/.gemini/settings.json`, (settings) => delete settings.security.folderTrust);
  world.env.PATH = world.env.PATH.split(':').filter((it) => !it.endsWith('node_modules/.bin')).join(':');
  await agent.setUp();
  const trust = (rules) => world.write(`${world.home}/.gemini/trustedFolders.json`, JSON.stringify(rules));
  trust({ [world.root]: 'TRUST_FOLDER', [world.work]: 'DO_NOT_TRUST' });
  assert.match((await verdict(agent, world)).message, /runs no hooks in a folder that it does not trust/);
  trust({ [world.home]: 'TRUST_PARENT' });
  await agent.run(['Done.']);
  assert.deepEqual([isBriefed(world), (await verdict(agent, world)).level], [true, 'ok']);
});
