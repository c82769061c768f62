// What is alive in this test file's namespaces, as the kernel sees it.

import fs from 'node:fs';
import './stage.mjs';
import { waitFor } from './wait.mjs';

const TCP_LISTEN = '0A';

/**
 * @typedef {object} Process
 * @property {number} pid
 * @property {number} parent
 * @property {string} name the kernel's short name for it
 * @property {string} command its arguments, joined by spaces
 */

/** @returns {Process[]} every live process but init and the test itself, by rising pid */
export function processes() {
  return fs
    .readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 1 && pid !== process.pid)
    .sort((a, b) => a - b)
    .flatMap((pid) => readProcess(pid) ?? []);
}

/**
 * @param {string | RegExp} command the whole command line, or a pattern for it
 * @returns {Process | undefined}
 */
export function findProcess(command) {
  return processes().find((candidate) =>
    typeof command === 'string' ? candidate.command === command : command.test(candidate.command),
  );
}

/** @returns {number[]} every TCP port with a listener, in rising order */
export function listeningPorts() {
  const ports = ['/proc/net/tcp', '/proc/net/tcp6']
    .filter((table) => fs.existsSync(table))
    .flatMap((table) => fs.readFileSync(table, 'utf8').split('\n'))
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , , state]) => state === TCP_LISTEN)
    .map(([, address]) => parseInt(address.split(':')[1], 16));
  return [...new Set(ports)].sort((a, b) => a - b);
}

/** Empties the pid namespace, in which everything descends from this test file. */
export async function killAll() {
  await waitFor('every process to die', () => {
    const alive = processes();
    for (const { pid } of alive) unlessGone(() => process.kill(pid, 'SIGKILL'));
    return alive.length === 0;
  });
}

/** @param {number} pid */
function readProcess(pid) {
  return unlessGone(() => {
    const stat = fs.readFileSync(`/proc/${pid}/stat`, 'utf8');
    const [, name, state, parent] = /^\d+ \((.*)\) (\S) (\d+)/s.exec(stat);
    // A zombie's other threads may still be exiting, and they hold its sockets open.
    if (state === 'Z' && fs.readdirSync(`/proc/${pid}/task`).length <= 1) return undefined;
    const command = fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim();
    return { pid, parent: Number(parent), name, command };
  });
}

/**
 * @template T
 * @param {() => T} action on a process that may exit at any moment
 */
export function unlessGone(action) {
  try {
    return action();
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return undefined;
    throw error;
  }
}
