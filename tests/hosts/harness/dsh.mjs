// Starts and drives the real DeepSeek Harness.

import assert from 'node:assert/strict';
import path from 'node:path';
import { processes } from './processes.mjs';
import { cachePath } from './stage.mjs';
import { waitFor } from './wait.mjs';
import { chatCompletions, messages } from './wires.mjs';
import { test } from './world.mjs';

/**
 * @typedef {import('./world.mjs').World} World
 * @typedef {import('./model.mjs').Step} Step
 * @typedef {'headless' | 'web'} Profile
 */

/**
 * @typedef {object} HostOptions
 * @property {'read-only' | 'workspace-write' | 'danger-full-access'} [mode] default: the second
 * @property {'bubblewrap' | 'landlock'} [sandbox] DSH takes bubblewrap wherever it works; only rc.8 has the other
 * @property {string[]} [launcher] goes before `dsh`, as in `['ostler', 'run', '--']`
 * @property {object[]} [patch] entries of one more configuration layer
 * @property {(URL | {url: URL, config: object})[]} [plugins] modules to load without installing
 * @property {NodeJS.ProcessEnv} [env]
 */

const FIRST_WEB_PORT = 3080;
/** The published build lacks a package of the first row, and the second dismisses the first-run notice. */
const WEB_PATCH = [
  { id: 'office-to-pdf', disabled: true },
  { id: 'ui-settings-general', config: { welcomeNoticeVersion: '2026-09-28.1' } },
];
let hostCount = 0;

/**
 * Declares tests on one build of DSH.
 * @param {'unpacked' | 'executable' | 'rc.8'} build the first two are 0.2.1; see install/dsh.sh
 */
export function testOn(build) {
  const isOld = build === 'rc.8';
  /** @type {typeof test} */
  return (name, body) =>
    test(
      name,
      (world, context) => {
        world.dsh = build;
        // The `dsh` further down is rc.8.
        if (!isOld) world.env.PATH = world.env.PATH.replace(':', `:${process.env.DSH_HOSTS}/${build}:`);
        // It saves a host a fifth of its start.
        if (build !== 'executable') world.env.NODE_COMPILE_CACHE = cachePath('node');
        return body(world, context);
      },
      isOld ? chatCompletions : messages,
    );
}

/**
 * Starts a host that follows the steps and exits.
 * @param {World} world
 * @param {Step[]} steps
 * @param {HostOptions} [options]
 */
export function startHeadless(world, steps, options = {}) {
  return new Host(world, 'headless', [world.model.script(steps)], options);
}

/**
 * Runs a headless host to its end, which has to be a success.
 * @param {World} world
 * @param {Step[]} steps
 * @param {HostOptions} [options]
 */
export async function runHeadless(world, steps, options = {}) {
  const exit = await startHeadless(world, steps, options).exited();
  assert.equal(exit.code, 0, exit.stderr);
  return exit;
}

/**
 * Starts a web host and waits until it serves.
 * @param {World} world
 * @param {HostOptions} [options]
 */
export async function startWeb(world, options = {}) {
  const host = new WebHost(world, FIRST_WEB_PORT + hostCount, options);
  await waitFor('the web host to serve', () => {
    assert.ok(host.program.running, 'the web host exited');
    return host.program.stdout.includes(host.url);
  }, { timeoutMs: 120_000 });
  await host.logIn();
  return host;
}

/**
 * Installs a bundle as a user would. It is packed first, because DSH links to a folder, and the
 * bundle's imports of its peers fail through a link.
 * @param {World} world
 * @param {Profile} profile
 * @param {string} folder
 */
export async function installBundle(world, profile, folder) {
  const tarball = world.uniquePath('bundle.tgz');
  await world.run(['pnpm', '--dir', folder, 'pack', '--out', tarball]);
  await world.run(['dsh', 'plugin', '--profile', profile, 'add', tarball, '--offline']);
}

class Host {
  /**
   * @param {World} world
   * @param {Profile} profile
   * @param {string[]} args
   * @param {HostOptions} options
   */
  constructor(world, profile, args, options) {
    const { mode = 'workspace-write', launcher = [], sandbox, env } = options;
    hostCount += 1;
    this.world = world;
    this.patchFile = writePatch(world, profile, options);
    /** The process that the test started: the launcher, if there is one. */
    this.program = world.start(
      [...launcher, 'dsh', '--profile', profile, '--patch', this.patchFile, ...args],
      { DSH_PERMISSION_MODE: mode, ...(sandbox === 'landlock' && hideBubblewrap(world)), ...env },
    );
  }

  /** The pid of DSH itself, once it has booted. Its patch file tells it from other hosts. */
  get pid() {
    const host = processes().find(
      ({ command }) => /^(\S*\/)?(node|dsh) /.test(command) && command.includes(this.patchFile),
    );
    assert.ok(host, 'the host is not running');
    return host.pid;
  }

  /**
   * Signals DSH itself, not its launcher.
   * @param {NodeJS.Signals} signal
   */
  kill(signal) {
    process.kill(this.pid, signal);
  }

  /** Waits for the host, or its launcher, to exit. Throws if a step failed. */
  async exited() {
    const exit = await this.program.exited();
    this.world.model.throwIfFailed();
    return exit;
  }
}

class WebHost extends Host {
  /**
   * @param {World} world
   * @param {number} port
   * @param {HostOptions} options
   */
  constructor(world, port, options) {
    super(world, 'web', ['--no-open', '--port', String(port)], options);
    this.port = port;
    this.url = `http://127.0.0.1:${port}`;
  }

  /** From 0.2.1, the address that the host prints gives a cookie that every request needs. */
  async logIn() {
    [this.pageUrl] = new RegExp(`${this.url}\\S*`).exec(this.program.stdout);
    const { headers } = await fetch(this.pageUrl, { redirect: 'manual' });
    this.cookie = headers.getSetCookie().map((cookie) => cookie.split(';')[0]).join('; ');
  }

  /**
   * Calls the API that the page uses, and returns the value or throws.
   * @param {string} name such as `session.create`
   * @param {object} [request]
   * @param {object} [args] all arguments, for a method of 0.2.1 that takes no `request`
   */
  async rpc(name, request = {}, args = { [name === 'session.list' ? '_request' : 'request']: request }) {
    const [method, payload] = this.world.dsh === 'rc.8' ? [name, request] : [name.replace('.', '/'), { args }];
    const response = await fetch(`${this.url}/api/${method}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', cookie: this.cookie },
      body: JSON.stringify({ type: 'client-request', rpcId: crypto.randomUUID(), method, payload }),
    });
    assert.equal(response.status, 200, `${method}: ${response.statusText}`);
    const { result } = await response.json();
    assert.ok(result.ok, `${method}: ${JSON.stringify(result)}`);
    return result.value;
  }

  /**
   * @param {object} [options] for `session.create`, such as `agentPreset`
   * @returns {Promise<string>} the session's id
   */
  async openSession(options = {}) {
    const { sessionId } = await this.rpc('session.create', { cwd: this.world.work, ...options });
    return sessionId;
  }

  /** @param {string} sessionId */
  archive(sessionId) {
    return this.rpc('workspace.archiveSession', { sessionId, stopActivity: true });
  }

  /**
   * Makes a session follow the steps, and waits until it is idle. Throws if a step failed.
   * @param {string} sessionId
   * @param {Step[]} steps
   */
  async prompt(sessionId, steps) {
    const { model } = this.world;
    let hasBegun = false;
    const text = model.script([() => void (hasBegun = true), ...steps]);
    await this.rpc('session.prompt', { sessionId, requestId: crypto.randomUUID(), mode: 'queue', content: [{ type: 'text', text }] });
    await waitFor('the turn to begin', () => hasBegun);
    const isIdle = async () => {
      const { items } = await this.rpc('session.list');
      return !items.find((item) => item.sessionId === sessionId).running;
    };
    await waitFor('the turn to end', isIdle, { timeoutMs: 120_000 });
    model.throwIfFailed();
  }
}

/**
 * @param {World} world
 * @param {Profile} profile
 * @param {HostOptions} options
 */
function writePatch(world, profile, { patch = [], plugins = [] }) {
  const ours = profile === 'web' ? [new URL('keep-compiled.mjs', import.meta.url)] : [];
  const insert = [...plugins, ...ours].map((plugin, index) => {
    const { url, config } = plugin instanceof URL ? { url: plugin } : plugin;
    return { id: `test-plugin-${index}`, name: url.href, config };
  });
  const base = profile === 'web' && world.dsh !== 'rc.8' ? WEB_PATCH : [];
  // JSON is YAML too.
  const entries = JSON.stringify([...base, ...patch, ...(insert.length > 0 ? [{ insert }] : [])]);
  return world.write(world.uniquePath('patch.yml'), entries);
}

/**
 * DSH has no setting for Landlock, but falls back on it when `bwrap` fails.
 * @param {World} world
 */
function hideBubblewrap(world) {
  const stub = world.write(path.join(world.root, 'stubs/bwrap'), '#!/bin/sh\nexit 1\n', 0o755);
  return { PATH: `${path.dirname(stub)}:${world.env.PATH}` };
}
