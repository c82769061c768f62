// One test's folders, environment, model and processes.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test as nodeTest } from 'node:test';
import { killAll, listeningPorts } from './processes.mjs';
import { Model } from './model.mjs';
import { Program } from './program.mjs';
import { worldsFolder } from './stage.mjs';

const DIAGNOSTIC_CHARACTERS = 2000;

/**
 * Declares a test that has a world of its own. Tests in one file share a pid namespace, so they
 * must not run concurrently.
 * @param {string} name
 * @param {(world: World, context: import('node:test').TestContext) => Promise<void>} body
 * @param {import('./model.mjs').Wire} [wire] what the model speaks, if the host is not DSH
 */
export function test(name, body, wire) {
  nodeTest(name, async (context) => {
    const world = await World.create(wire);
    try {
      await body(world, context);
      world.model.throwIfFailed();
      world.model.throwIfUnfinished();
    } catch (error) {
      context.diagnostic(world.transcript());
      // A failed step is the cause of whatever the body saw afterwards.
      world.model.throwIfFailed();
      throw error;
    } finally {
      await world.destroy();
    }
  });
}

export class World {
  /** @type {Program[]} */
  #programs = [];
  #pathCount = 0;

  /** @param {import('./model.mjs').Wire} [wire] */
  static async create(wire) {
    const model = new Model(wire);
    await model.listen();
    return new World(model);
  }

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.root = fs.mkdtempSync(`${worldsFolder}/`);
    this.home = path.join(this.root, 'home');
    /** Where programs start, and so the host's workspace. */
    this.work = path.join(this.root, 'work');
    for (const folder of [this.home, this.work]) fs.mkdirSync(folder);
    /** The whole environment of what the test starts. */
    this.env = {
      PATH: process.env.PATH,
      HOME: this.home,
      OSTLER_HOME: path.join(this.root, 'ostler'),
      DSH_HOME: path.join(this.root, 'dsh'),
      DSH_TELEMETRY_DISABLED: '1',
      DEEPSEEK_BASE_URL: `http://127.0.0.1:${model.port}`,
      DEEPSEEK_API_KEY: 'dummy',
    };
    fs.mkdirSync(this.env.OSTLER_HOME, { mode: 0o700 });
    this.configure();
  }

  /**
   * Writes ostler's settings. No test writes cgroups, or depends on what this machine has free.
   * @param {Record<string, string>} [guard] keys of that section
   */
  configure(guard) {
    const calm = { warn_free: '0', critical_free: '0', rescue_free: '0' };
    const keys = Object.entries({ kernel_cap: false, ...calm, ...guard });
    const lines = keys.map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
    this.write(path.join(this.env.OSTLER_HOME, 'config.toml'), `[guard]\n${lines.join('')}`);
  }

  /**
   * @param {string[]} argv
   * @param {NodeJS.ProcessEnv} [env] added to the world's
   */
  start(argv, env = {}) {
    const logStem = this.uniquePath('log');
    const program = new Program(argv, { cwd: this.work, env: { ...this.env, ...env }, logStem });
    this.#programs.push(program);
    return program;
  }

  /**
   * Runs a program that has to succeed, and returns its output.
   * @param {string[]} argv
   * @param {NodeJS.ProcessEnv} [env] added to the world's
   */
  async run(argv, env = {}) {
    const { code, signal, stdout, stderr } = await this.start(argv, env).exited();
    assert.equal(code, 0, `${argv.join(' ')} ended with ${signal ?? code}\n${stderr}`);
    return stdout;
  }

  /**
   * Runs an ostler command that reports, and returns its JSON document.
   * @param {string} command
   * @param {string[]} args
   */
  async ostler(command, ...args) {
    return JSON.parse(await this.run(['ostler', command, '--json', ...args]));
  }

  /**
   * @param {string} file absolute, or relative to the workspace
   * @param {string} text
   * @param {number} [mode]
   * @returns {string} the absolute path
   */
  write(file, text, mode) {
    const target = path.resolve(this.work, file);
    fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.writeFileSync(target, text, { mode });
    return target;
  }

  /**
   * An unused path outside the workspace.
   * @param {string} name
   */
  uniquePath(name) {
    return path.join(this.root, `${++this.#pathCount}-${name}`);
  }

  /** The listening TCP ports, without the model's. */
  ports() {
    return listeningPorts().filter((port) => port !== this.model.port);
  }

  /** What the programs printed and the model was told, to explain a failure. */
  transcript() {
    const tail = (text) => text.slice(-DIAGNOSTIC_CHARACTERS).trimEnd();
    // Polling runs one command many times, and its last answer is the one that matters.
    const programs = new Map(this.#programs.map((program) => [program.command, program])).values();
    return [
      ...programs.map(({ command, stdout, stderr }) => `$ ${command}\n${tail(stdout + stderr)}`),
      ...this.model.requests.flatMap(({ results }) => results.map((text) => `tool: ${tail(text)}`)),
    ].join('\n');
  }

  async destroy() {
    this.model.close();
    await killAll();
    fs.rmSync(this.root, { recursive: true, force: true });
  }
}
