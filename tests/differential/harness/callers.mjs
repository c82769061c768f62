// Runs a script bare and under each wrapper, as a caller with some destination would, and compares.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { test } from '../../hosts/harness/world.mjs';
import { comparable, Place, prepare } from './place.mjs';

/** Only a script that hangs takes this long. */
const PATIENCE_MS = 90_000;
const WRAPPERS = { exec: ['ostler', 'exec', '--'], run: ['ostler', 'run', '--'] };
const OWN_VARIABLES = /^OSTLER_(SESSION|LEASE)$/;
const ABOUT_LEFTOVERS = /^ostler: (what this command left|reclaimed) .*\n/m;

/**
 * @typedef {import('./corpus.mjs').Entry} Entry
 * @typedef {import('../../hosts/harness/world.mjs').World} World
 */

/**
 * Declares one test, with a subtest for each pair.
 * @param {string} name
 * @param {[script: Entry, destination: Entry][]} pairs
 */
export function testPairs(name, pairs) {
  test(name, async (world, context) => {
    prepare(world);
    // A command does not wait long for a daemon to start, and would say so on a busy machine.
    await world.run(['ostler', 'start', '--session', 'kept', '--holder', String(process.pid), '--', 'true']);
    const queue = pairs.values();
    // Most scripts spend their time waiting.
    const workers = Array.from({ length: 2 * os.availableParallelism() }, async (_, worker) => {
      for (const [script, destination] of queue) {
        const failure = await compare(world, `${world.work}/${worker}`, script, destination).catch((error) => error);
        context.test(`${script.name}, to ${destination.name}`, () => assert.ifError(failure));
      }
    });
    await Promise.all(workers);
    context.diagnostic(`${new Set(pairs.map(([script]) => script)).size} scripts, in ${pairs.length} pairs`);
  });
}

/**
 * @param {World} world
 * @param {string} folder
 * @param {Entry} script
 * @param {Entry} destination
 */
async function compare(world, folder, script, destination) {
  const bare = await observe(world, new Place(folder), [], script, destination);
  assert.ok(bare.hasEnded && bare.environment.length > 0, 'the script has to run and end without ostler');
  for (const [way, wrapper] of Object.entries(WRAPPERS)) {
    const wrapped = await observe(world, new Place(folder), wrapper, script, destination);
    assert.deepEqual({ [way]: wrapped }, { [way]: bare });
  }
}

/**
 * @param {World} world
 * @param {Place} place
 * @param {string[]} wrapper
 * @param {Entry} script
 * @param {Entry} destination
 */
async function observe(world, place, wrapper, script, destination) {
  // The shell's own report of a death by signal would name the wrapper.
  const caller = `COMMAND=("$@")
command_() { { "\${COMMAND[@]}" 2>&8 8>&- ${script.tags.includes('third') ? '3>&1' : ''}; } 8>&2 2>/dev/null; echo $? >"$SEEN/status"; }
${script.tags.includes('third') ? 'exec 3>&1' : ''}
${destination.text}`;
  // Every process inherits descriptor 9, so its end is the end of all that the script started.
  const child = spawn('bash', ['--norc', '-c', caller, 'caller', ...wrapper, 'bash', '-c', place.around(script)], {
    cwd: place.work,
    env: { ...world.env, SEEN: place.seen },
    stdio: ['ignore', 'pipe', 'pipe', ...Array(6).fill('ignore'), 'pipe'],
    detached: true,
  });
  const sockets = [child.stdout, child.stderr, child.stdio[9]];
  const ended = once(child, 'close', { signal: AbortSignal.timeout(PATIENCE_MS) });
  const arriving = Promise.all(sockets.map((socket) => buffer(socket)));
  if (!(await ended.then(() => true, () => false))) {
    process.kill(-child.pid, 'SIGKILL');
    return { hasEnded: false };
  }
  const [out, err] = await arriving;
  const seen = (name, direct = '') => {
    const file = path.join(place.seen, name);
    const text = direct.toString('latin1') + (fs.existsSync(file) ? fs.readFileSync(file, 'latin1') : '');
    return comparable(script.tags.includes('leftover') ? text.replace(ABOUT_LEFTOVERS, '') : text);
  };
  return {
    hasEnded: true,
    status: seen('status'),
    out: seen('out', out),
    err: seen('err', err),
    files: place.files(),
    environment: place.environment(OWN_VARIABLES),
  };
}
