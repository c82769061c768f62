// Puts ostler in front of each stdio MCP server. The MCP library starts those by itself, and does so before
// the host applies this plugin, so this takes effect on import and for as long as the host runs.

import childProcess from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { BINARY } from '../binary.js';
import { binaryWorks, canRun } from '../core/probe.js';

/** One of their own, since the plugin's sessions end when it is unloaded. */
const OWNER = ['--session', `dsh-${randomBytes(4).toString('hex')}`, '--holder', String(process.pid)];

/**
 * @param {childProcess.SpawnOptions | undefined} options
 * @returns {boolean} whether they are those that the library gives
 */
function isForServer(options) {
  const { stdio, shell, windowsHide, detached } = options ?? {};
  return shell === false && windowsHide === false && !detached && /^pipe,pipe,\w+$/.test(String(stdio));
}

const { spawn } = childProcess;
Object.assign(childProcess, {
  /** @param {any[]} given */
  spawn(...given) {
    const [program, args, options] = given;
    const place = { cwd: String(options?.cwd ?? process.cwd()), env: options?.env };
    const isLeased = program !== BINARY && isForServer(options) && [BINARY, program].every((it) => canRun(it, place)) && binaryWorks();
    if (!isLeased) return Reflect.apply(spawn, childProcess, given);
    return spawn(BINARY, ['exec', '--service', '--quiet', '--ttl', '0s', ...OWNER, '--', program, ...args], options);
  },
});
