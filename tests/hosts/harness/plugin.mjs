// Hosts with ostler's plugin, installed as a user installs it, and what tests ask of them.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { text as textOf } from 'node:stream/consumers';
import { findProcess, processes } from './processes.mjs';
import { startWeb } from './dsh.mjs';
import { call } from './model.mjs';
import { cachePath } from './stage.mjs';
import { waitFor } from './wait.mjs';

const JOB_ID = /\b(bash|command)-[0-9a-f]+\b/g;
const DEBUG_PORT = 9222;
const MORE_THAN_ANY_MACHINE_MB = 2 ** 30;

export const UNCONFINED = { mode: 'danger-full-access' };

/** The settings that pin each grade. */
export const GRADES = {
  normal: {},
  warn: { warnFreeMemoryMb: MORE_THAN_ANY_MACHINE_MB },
  critical: { criticalFreeMemoryMb: MORE_THAN_ANY_MACHINE_MB },
};

/**
 * @typedef {import('./world.mjs').World} World
 * @typedef {import('./dsh.mjs').HostOptions} HostOptions
 */

/**
 * Runs `ostler setup dsh`. That takes seconds, so later tests of the file get a copy of what it made.
 * @param {World} world
 * @param {import('./dsh.mjs').Profile} profile
 */
export async function setUp(world, profile) {
  const [made, kept] = [world.env.DSH_HOME, cachePath(`${world.dsh}-${profile}`)];
  const copy = (from, to) => fs.cpSync(from, to, { recursive: true, verbatimSymlinks: true });
  const isFresh = !fs.existsSync(made);
  if (isFresh && fs.existsSync(kept)) return copy(kept, made);
  await world.run(['ostler', 'setup', 'dsh', '--profile', profile]);
  if (isFresh) copy(made, kept);
}

/**
 * Installs the plugin from a copy of the binary, which the test may then move or replace.
 * @param {World} world
 * @returns {Promise<string>} its path
 */
export async function setUpFromCopy(world) {
  const binary = path.join(world.root, 'ostler-binary');
  fs.copyFileSync((await world.run(['sh', '-c', 'command -v ostler'])).trim(), binary);
  await world.run([binary, 'setup', 'dsh', '--profile', 'web']);
  return binary;
}

/**
 * The patch layer that gives the plugin these settings.
 * @param {object} config
 */
export function withSettings(config) {
  return [{ id: 'ostler', config }];
}

/**
 * Installs the plugin, starts a web host and opens a conversation. In the bubblewrap of 0.2.1 nothing
 * outlives its call, so a test of leftovers needs `UNCONFINED`.
 * @param {World} world
 * @param {HostOptions} [options]
 */
export async function startWithPlugin(world, options) {
  await setUp(world, 'web');
  const host = await startWeb(world, options);
  return { host, ...(await converse(world, host)) };
}

/**
 * The same, with the conversation in a workspace, so that the page lists it.
 * @param {World} world
 * @param {HostOptions} [options]
 */
export async function startInWorkspace(world, options) {
  await setUp(world, 'web');
  const host = await startWeb(world, options);
  const { workspace } = await host.rpc('workspace.create', { path: world.work });
  return { host, ...(await converse(world, host, { cwd: undefined, workspaceId: workspace.workspaceId })) };
}

/**
 * Calls a route, and gives the status with any JSON fields. `fetch` does not let a caller set Host.
 * @param {{url: string, cookie: string}} host
 * @param {string} route
 * @param {{body?: object | string, method?: string, headers?: http.OutgoingHttpHeaders}} [options]
 */
export async function callRoute({ url, cookie }, route, { body, method = body === undefined ? 'GET' : 'POST', headers } = {}) {
  const outgoing = http.request(url + route, { method, headers: { cookie, ...headers }, agent: false });
  outgoing.end(typeof body === 'object' ? JSON.stringify(body) : body);
  const [response] = await once(outgoing, 'response');
  const answer = await textOf(response);
  const isJson = response.headers['content-type']?.includes('json');
  return { status: response.statusCode, ...(isJson && JSON.parse(answer)) };
}

/**
 * Opens a conversation. `use` makes one tool call in it, and gives what the model was told.
 * @param {World} world
 * @param {Awaited<ReturnType<typeof startWeb>>} host
 * @param {object} [options] for `session.create`
 */
export async function converse(world, host, options) {
  const session = await host.openSession(options);
  /** @param {import('./model.mjs').Call} toolCall */
  async function use(toolCall) {
    let told;
    await host.prompt(session, [toolCall, ({ result }) => void (told = result)]);
    return told;
  }
  /** Calls a tool that answers in JSON. */
  async function ask(tool, args) {
    const told = await use(call(tool, args));
    assert.match(told, /^\{/);
    return JSON.parse(told);
  }
  return { session, use, ask };
}

/**
 * Waits for the newest lease with this label to be in this state.
 * @param {World} world
 * @param {string} label
 * @param {'active' | 'closed' | 'failed'} [state]
 */
export function leaseOf(world, label, state = 'active') {
  return waitFor(`the lease of "${label}" to be ${state}`, async () => {
    const { leases } = await world.ostler('list', '--all');
    const lease = leases.findLast((candidate) => candidate.label === label);
    return lease?.state === state && lease;
  });
}

/** @param {string} told a tool's result that names a lease */
export function leaseIdIn(told) {
  assert.match(told, /"leaseId":"\w+"/);
  return /"leaseId":"(\w+)"/.exec(told)[1];
}

/**
 * The id of the last job that the model was told of, or of an earlier one.
 * @param {World} world
 * @param {number} [index] among them, in order
 */
export function jobId(world, index = -1) {
  const told = world.model.requests.map(({ result }) => result).join('\n');
  const id = [...new Set(told.match(JOB_ID))].at(index);
  assert.ok(id, 'the model knows of no such job');
  return id;
}

/**
 * A command that waits until the test writes this file.
 * @param {string} file
 */
export const until = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

/**
 * The messages to the model so far that match, each as often as it was sent.
 * @param {World} world
 * @param {RegExp} pattern
 */
export function noticesOf(world, pattern) {
  return world.model.requests.flatMap(({ notices }) => notices).filter((text) => pattern.test(text));
}

/**
 * @param {World} world
 * @param {RegExp} pattern
 */
export const noticeOf = (world, pattern) => waitFor(`a notice like ${pattern}`, () => noticesOf(world, pattern)[0]);

/** @param {number} pid */
export const isFrozen = (pid) => /\) T /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));

/** @param {{program: {stderr: string}}} host */
export const warningsOf = (host) => host.program.stderr.match(/^ostler: .*/gm) ?? [];

/** @param {string | RegExp} command */
export const started = (command) => waitFor(`${command} to start`, () => findProcess(command));

/** @param {string | RegExp} command */
export const ended = (command) => waitFor(`${command} to end`, () => !findProcess(command));

/**
 * A command that takes this much and no more, however the guard fails.
 * @param {number} megabytes
 */
export const hog = (megabytes) => `python3 -c 'import time; held = b"x" * (${megabytes} << 20); time.sleep(600)'`;

/** @param {number} port */
export const server = (port) => `python3 -m http.server --bind 127.0.0.1 ${port}`;

/**
 * A command that leaves a server behind, and exits once that listens.
 * @param {number} port
 */
export function leaveServer(port) {
  return `setsid ${server(port)} & until (: </dev/tcp/127.0.0.1/${port}) 2>/dev/null; do sleep 0.05; done`;
}

/** @param {number} port */
export async function assertServes(port) {
  assert.equal((await fetch(`http://127.0.0.1:${port}/`)).status, 200);
}

/** The command lines of every process that is not ostler's own. */
export function survivors() {
  return processes()
    .filter(({ name }) => !name.startsWith('ostler'))
    .map(({ command }) => command);
}

/**
 * The entry for `plugins` that gives a host browser tools.
 * @param {World} world
 * @param {object} [config]
 */
export async function browserPlugin(world, config) {
  const executablePath = (await world.run(['sh', '-c', 'command -v chromium'])).trim();
  const url = new URL('../dsh/fixtures/browser.mjs', import.meta.url);
  return { url, config: { executablePath, debugPort: DEBUG_PORT, ...config } };
}

/**
 * Asks that plugin's Chromium itself.
 * @param {string} [request]
 */
export const askChromium = (request = 'list') => fetch(`http://127.0.0.1:${DEBUG_PORT}/json/${request}`);

/** @returns {Promise<{id: string, url: string}[]>} */
export async function openTabs() {
  const targets = await (await askChromium()).json();
  return targets.filter(({ type }) => type === 'page');
}

/** @param {World} world */
export const isBrowserOpen = (world) => world.ports().includes(DEBUG_PORT);

/**
 * Changes the settings of a running web host. The file is replaced whole, because the host's watcher
 * drops a change that closely follows another, and would be left with the truncated file.
 * @param {World} world
 * @param {object} row
 */
export function reconfigure(world, row) {
  const draft = world.write(world.uniquePath('patch.yml'), JSON.stringify([{ id: 'ostler', ...row }]));
  fs.renameSync(draft, path.join(world.env.DSH_HOME, 'profiles/web/cordis.patch.yml'));
}
