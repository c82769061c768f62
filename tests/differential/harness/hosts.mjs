// Has a real host run scripts before and after `ostler setup`, and compares what its model is told.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { Agent, launcherFor } from '../../hosts/agents/harness/index.mjs';
import { runHeadless, testOn } from '../../hosts/harness/dsh.mjs';
import { bash } from '../../hosts/harness/model.mjs';
import { setUp } from '../../hosts/harness/plugin.mjs';
import { test } from '../../hosts/harness/world.mjs';
import { comparable, Place, prepare } from './place.mjs';

/** A launch has a time limit. */
const SCRIPTS_IN_A_LAUNCH = 20;
/** ostler's own, and those that a host sets anew at each launch. */
const IGNORED_VARIABLES = /^(OSTLER_(SESSION|LEASE)|\w+_(SESSION_ID|THREAD_ID|CALL_ID|PID)|CLAUDE_CODE_MESSAGING_\w+)$/;
/** What a host makes up that is never the same twice. */
const CHANCE = [
  /^(Chunk ID|Wall time|Process Group PGID): .*$/gm,
  /(?<=No record of process )\d+|(?<=\/(tool|sh)_)\w+/g,
  /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g,
  /codex-arg0\w+/g,
  /\/tmp\/dsh-[^\s\]]+/g,
];
/** It refuses a few scripts whatever the user allows. */
const REFUSED_BY_GEMINI = 'Tool execution denied by policy.';
/** Where Claude Code and DSH keep a result that is too long to tell. */
const STORED = /(?:Full output saved to|Full formatted result stored at): (\S+\.txt)/;

/**
 * @typedef {import('./corpus.mjs').Entry} Entry
 * @typedef {import('../../hosts/harness/world.mjs').World} World
 * @typedef {import('../../hosts/harness/model.mjs').Step} Step
 *
 * @typedef {object} Driver
 * @property {(command: string) => import('../../hosts/harness/model.mjs').Call} shell
 * @property {(steps: Step[]) => Promise<unknown>} run
 * @property {() => Promise<unknown>} setUp
 */

/**
 * A host chooses the destination itself. It does not wait for a filter, and says more of a leftover.
 * @param {Entry} script
 */
export const suitsHosts = ({ tags }) => !['endless', 'filter', 'third', 'direct'].some((tag) => tags.includes(tag));

/**
 * For hosts that join the two streams in the order in which they happen to read them, and cut long output likewise.
 * OpenCode itself waits for its whole time limit on a shell that has died of a signal.
 * @param {Entry[]} scripts
 */
export const plainOf = (scripts) =>
  scripts
    .filter(({ name, tags, text }) => tags.length === 0 && !name.startsWith('generated') && !/kill -\w+ \$\$$/m.test(text))
    // Where Gemini CLI cuts this one depends on the length of a pid.
    .filter(({ name }) => name !== 'bursts of just over half a page')
    .map((script) => ({ ...script, text: `exec 2>&1; ${script.text}` }));

/** @param {Entry[]} scripts */
export function testDsh(scripts) {
  const driver = (world) => ({
    shell: bash,
    run: (steps) => runHeadless(world, steps),
    setUp: () => setUp(world, 'headless'),
  });
  testHost('dsh', scripts, driver, testOn('unpacked'));
}

/**
 * @param {import('../../hosts/agents/harness/hosts.mjs').Host} host
 * @param {Entry[]} scripts
 */
export function testAgent(host, scripts) {
  // Claude Code would otherwise ask about a script that it cannot analyse.
  const options = host.name === 'claude' ? ['--permission-mode', 'bypassPermissions'] : [];
  const permissive = { ...host, headless: (...given) => [...options, ...host.headless(...given)] };
  const driver = (world) => {
    const agent = new Agent(world, permissive, {});
    let launcher = [];
    return {
      shell: (command) => agent.shell(command),
      run: (steps) => agent.run(steps, launcher),
      setUp: () => agent.setUp().then(() => (launcher = launcherFor(agent))),
    };
  };
  testHost(host.title ?? host.name, scripts, driver, (name, body) => test(name, body, host.wire));
}

/**
 * @param {string} name
 * @param {Entry[]} all
 * @param {(world: World) => Driver} driverIn
 * @param {typeof test} declare
 */
function testHost(name, all, driverIn, declare) {
  for (let start = 0; start < all.length; start += SCRIPTS_IN_A_LAUNCH) {
    const scripts = all.slice(start, start + SCRIPTS_IN_A_LAUNCH);
    const body = async (world, context) => {
      const driver = driverIn(world);
      prepare(world);
      const bare = await observe(world, driver, scripts);
      await driver.setUp();
      const wrapped = await observe(world, driver, scripts);
      for (const [index, script] of scripts.entries()) {
        await context.test(`${script.name}, in ${name}`, () => {
          const hasRun = bare[index].environment.length > 0;
          assert.ok(hasRun || bare[index].told === REFUSED_BY_GEMINI, `the host has to run it: ${bare[index].told}`);
          assert.equal(wrapped[index].isLeased, hasRun);
          assert.deepEqual({ ...wrapped[index], isLeased: false }, bare[index]);
        });
      }
    };
    declare(`${name}: scripts ${start + 1} to ${start + scripts.length} of ${all.length}`, body);
  }
}

/**
 * @param {World} world
 * @param {Driver} driver
 * @param {Entry[]} scripts
 */
async function observe(world, driver, scripts) {
  const seen = [];
  const steps = scripts.flatMap((script, index) => {
    const place = new Place(`${world.work}/${index}`);
    const note = ({ result }) => {
      const stored = STORED.exec(result)?.[1];
      seen.push({
        told: comparable(withoutChance(stored ? fs.readFileSync(stored, 'latin1') : result)),
        files: place.files(),
        environment: place.environment(IGNORED_VARIABLES).map(withoutChance),
        isLeased: place.environment(/^(?!OSTLER_LEASE$)/).length > 0,
      });
    };
    return [driver.shell(place.around(script)), note];
  });
  await driver.run(steps);
  return seen;
}

/** @param {string} told */
function withoutChance(told) {
  return CHANCE.reduce((text, pattern) => text.replace(pattern, ''), told);
}
