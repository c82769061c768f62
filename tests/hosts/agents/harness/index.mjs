// The harness for tests on Claude Code, Codex, Gemini CLI and OpenCode.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test as nodeTest } from 'node:test';
import { processes, unlessGone } from '../../harness/processes.mjs';
import { waitFor } from '../../harness/wait.mjs';
import { test } from '../../harness/world.mjs';
import { Terminal } from './terminal.mjs';

export { findProcess, processes } from '../../harness/processes.mjs';
export { eventually, waitFor } from '../../harness/wait.mjs';
export { claude, codex, gemini, HOSTS, opencode, opencode2 } from './hosts.mjs';

const { AGENT_HOSTS } = process.env;
if (!AGENT_HOSTS) throw new Error('run these tests with `scripts/test agents`');

export const LAUNCHER = ['ostler', 'run', '--'];
/** @param {Agent} agent @returns {string[]} what it needs in front of it for its commands to get leases */
export const launcherFor = ({ host }) => (['codex', 'gemini'].includes(host.name) ? LAUNCHER : []);

/**
 * @typedef {import('../../harness/world.mjs').World} World
 * @typedef {import('../../harness/model.mjs').Step} Step
 * @typedef {import('./hosts.mjs').Host} Host
 * @typedef {import('./hosts.mjs').Options} Options
 */

/**
 * Declares a test for each of these hosts.
 * @param {Host[]} hosts
 * @param {string} name
 * @param {(agent: Agent, world: World) => Promise<void>} body
 * @param {Options} [options]
 */
export function testOn(hosts, name, body, options = {}) {
  for (const host of hosts) {
    test(`${host.title ?? host.name}: ${name}`, (world) => body(new Agent(world, host, options), world), host.wire);
  }
}

/**
 * Declares a test of the hosts without ostler, whose result changes only with their versions.
 * @type {typeof testOn}
 */
export function controlOn(hosts, name, body, options) {
  if (process.env.OSTLER_TEST_CONTROLS === '1') return testOn(hosts, name, body, options);
  for (const host of hosts) nodeTest(`${host.name}: ${name}`, { skip: 'a control; set OSTLER_TEST_CONTROLS=1' });
}

/** One host, installed afresh in a world. */
export class Agent {
  #world;
  #options;

  /**
   * @param {World} world
   * @param {Host} host
   * @param {Options} options
   */
  constructor(world, host, options) {
    this.host = host;
    this.program = path.join(AGENT_HOSTS, host.name);
    this.#world = world;
    this.#options = options;
    const own = host.configure(world, `http://127.0.0.1:${world.model.port}`, options);
    Object.assign(world.env, own, { SHELL: '/bin/bash', LANG: 'C.UTF-8', TERM: 'xterm-256color' });
    world.env.PATH = `${AGENT_HOSTS}:${world.env.PATH}`;
    if (host.executable) {
      this.program = path.join(world.uniquePath('bin'), host.name);
      fs.mkdirSync(path.dirname(this.program));
      fs.symlinkSync(path.join(AGENT_HOSTS, '..', host.executable), this.program);
      world.env.PATH = `${path.dirname(this.program)}:${world.env.PATH}`;
    }
  }

  /** @param {string[]} options */
  setUp(...options) {
    return this.#world.run(['ostler', 'setup', this.host.name, ...options]);
  }

  /** @param {string} command */
  shell(command) {
    return this.host.shell(command);
  }

  /**
   * @param {Step[]} steps
   * @param {string[]} [launcher]
   */
  start(steps, launcher = []) {
    const prompt = this.#world.model.script(steps);
    return this.#world.start([...launcher, this.program, ...this.host.headless(prompt, this.#options)]);
  }

  /**
   * @param {Step[]} steps
   * @param {string[]} [launcher]
   */
  async run(steps, launcher) {
    const exit = await this.start(steps, launcher).exited();
    assert.equal(exit.code, 0, exit.stderr);
    return exit;
  }

  /**
   * @param {Step[]} steps
   * @param {string[]} [launcher]
   */
  open(steps, launcher = []) {
    const prompt = this.#world.model.script(steps);
    return new Terminal(this.#world, this.host, [...launcher, this.program, ...this.host.interactive(prompt)]);
  }

  /** Kills the host's own processes, and nothing that they started. */
  kill() {
    const own = processes().filter(({ command }) => this.host.ownProcesses.test(command));
    assert.notEqual(own.length, 0);
    for (const { pid } of own.reverse()) unlessGone(() => process.kill(pid, 'SIGKILL'));
  }
}

/** The durations of the live `sleep` commands, by which tests tell them apart. */
export function sleepers() {
  return processes()
    .flatMap(({ command }) => /^sleep (\d{3})$/.exec(command)?.[1] ?? [])
    .map(Number)
    .sort();
}

/**
 * @param {World} world
 * @param {string} name in the workspace
 */
export const exists = (world, name) => fs.existsSync(path.join(world.work, name));

/**
 * Changes a settings file as a user would.
 * @param {string} file
 * @param {(settings: any) => void} edit
 */
export function editJson(file, edit) {
  const settings = JSON.parse(fs.readFileSync(file, 'utf8'));
  edit(settings);
  fs.writeFileSync(file, JSON.stringify(settings, null, 2));
}

/**
 * All that is new to the model in a request.
 * @param {import('../../harness/model.mjs').Request} request
 */
export const told = ({ results, notices }) => [...results, ...notices].join('\n');

/**
 * Gives a command that leaves a job, which prints a secret and exits with 3 once `finish` is called.
 * @param {World} world
 * @param {string} name
 */
export function job(world, name) {
  world.write(`${name}.sh`, `until [ -e ${name}.go ]; do sleep 0.05; done; echo OUTPUT-OF-JOB; exit 3`);
  const finish = () => void world.write(`${name}.go`, '');
  return {
    command: `ostler start --wait 0s --label ${name} -- sh ${name}.sh`,
    finish,
    async finishAndWait() {
      finish();
      await waitFor('its notice', async () => (await world.ostler('notices')).notices.length > 0);
    },
  };
}
