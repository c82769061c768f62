// A trial of `ostler leftovers`: what a host leaves with no ostler there, beside decoys of a person's own.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { findProcess, processes } from './processes.mjs';
import { eventually, waitFor } from './wait.mjs';

/**
 * @typedef {import('./world.mjs').World} World
 * @typedef {import('./model.mjs').Step} Step
 *
 * @typedef {object} Host
 * @property {string} name as `leftovers` gives it
 * @property {(command: string) => Step} shell
 * @property {(steps: Step[]) => {kill: () => void, exited: () => Promise<unknown>}} start
 */

const QUIET = '</dev/null >/dev/null 2>&1';
const SERVER = 'python3 -m http.server --bind 127.0.0.1';
/** Codex ends a command's process group with the command, so what is to stay must have left that first. */
const untilRunning = (name) => `until pgrep -x ${name}; do sleep 0.02; done`;
/** A real terminal with an interactive shell, whose keyboard is a named pipe. */
const terminal = (keys) => `mkfifo ${keys}
SHELL=/bin/sh TERM=xterm-256color setsid -f script -qc 'exec bash --norc -i' /dev/null 0<>${keys}
${untilRunning('script')}`;
const tmux = (socket) => `tmux -f /dev/null -S ${socket}`;

/** Seven ways to leave a process. The number in each tells it from the others. */
const leaks = (/** @type {number} */ first) => `exec >/dev/null 2>&1
sleep ${first} &
nohup sleep ${first + 1} &
setsid sleep ${first + 2} &
( (sleep ${first + 3} &) & ) &
setsid bash -c 'trap "" TERM; exec sleep ${first + 4}' &
setsid sh -c 'env -i sleep ${first + 5}; true' &
setsid ${SERVER} ${first + 6} &
for number in $(seq ${first} ${first + 6}); do
  until pgrep -f "^(sleep|python3 .*) $number$"; do sleep 0.02; done
done`;
const IS_LEAK = /\b8[12]0\d\b/;

// In each decoy, `@` stands for a command that is then looked for.

/** With no agent involved. */
const OWN = [
  'nohup @ &',
  'setsid -f @',
  '( (@ &) & ) &',
  '@ & disown',
  'env -i setsid -f @',
  "setsid -f sh -c 'trap \"\" TERM; exec @'",
  `${tmux('own')} new -d @`,
  `${tmux('own')} new -d 'setsid -f @; exec cat'`,
  'GEMINI_API_KEY=x GEMINI_CLI_HOME=~ GEMINI_CLI_NO_RELAUNCH=true setsid -f @',
  'GEMINI_CLI=1 setsid -f @',
  'CLAUDE_CODE_USE_BEDROCK=1 CLAUDE_CODE_MAX_OUTPUT_TOKENS=9 CLAUDE_CONFIG_DIR=~ setsid -f @',
  'CLAUDECODE=1 CLAUDE_CODE_SSE_PORT=4000 TERM_PROGRAM=vscode setsid -f @',
  'CLAUDE_CODE_SESSION_ID=mine setsid -f @',
  'CODEX_HOME=~ CODEX_API_KEY=x CODEX_CI=1 TERM=dumb PAGER=cat setsid -f @',
  'CODEX_THREAD_ID= setsid -f @',
  'OPENCODE=1 OPENCODE_CONFIG=x AGENT=1 setsid -f @',
  'DSH_HOME=~ DSH_PROFILE=web DSH_PERMISSION_MODE=read-only setsid -f @',
  "NOTE=$'CODEX_THREAD_ID=a\\nOPENCODE=1\\nOPENCODE_PID=99999' MY_CODEX_THREAD_ID=a setsid -f @",
  "setsid -f sh -c '@; echo CODEX_THREAD_ID=a'",
  'mkdir -p .claude/worktrees/a && cd .claude/worktrees/a && setsid -f @',
  "setsid -f perl -e '$0 = q(nginx: master process ) . q(x) x 4000; system q(@)'",
];
const OWN_SERVERS = [`nohup ${SERVER} 8301 &`, `setsid -f ${SERVER} 8302`];
const NAMED_LIKE_AGENTS = ['claude-monitor', 'codex', 'gemini', 'opencode-stats', 'dsh', 'mcp-server-git'].map(
  (name) => `ln -s /bin/sh ${name}; setsid -f ./${name} -c '@; true'`,
);

/** What an agent opens, what the person then does in it, and how they close it again. */
const CLOSED = [
  {
    open: terminal('closed-keys'),
    work: ['nohup @ &', `nohup @ ${QUIET} &`, '@ & disown', '(@ &)', 'setsid @', 'setsid nohup @ &'].map(
      (line) => `echo '${line}' >closed-keys`,
    ),
    close: 'echo exit >closed-keys; while pgrep -x script; do sleep 0.02; done',
  },
  {
    open: `${tmux('closed')} new -d sh`,
    work: [`${tmux('closed')} send-keys 'setsid @ ${QUIET}' Enter`],
    close: `${tmux('closed')} kill-server`,
  },
];
const OPEN = [
  {
    open: `${tmux('open')} new -d sh`,
    work: [`setsid @ ${QUIET}`, '@'].map((line) => `${tmux('open')} send-keys '${line}' Enter`),
  },
  {
    open: terminal('keys'),
    work: ['@ &', `setsid @ ${QUIET}`, '@'].map((line) => `echo '${line}' >keys`),
  },
  {
    // A shell stands in for a desktop editor, which runs the person's tasks with no terminal.
    open: `mkfifo tasks; ln -s /bin/sh code; setsid -f ./code 0<>tasks; ${untilRunning('code')}`,
    work: ['@ &', `setsid -f @ ${QUIET}`].map((line) => `echo '${line}' >tasks`),
  },
];
const OPEN_PROGRAMS = [
  { open: 'pm2 list', work: ["echo 'exec @' >app.sh; pm2 start app.sh", "echo 'setsid -f @; exec sleep 900' >b.sh; pm2 start b.sh"] },
  { open: 'zellij attach --create-background work', work: [`zellij --session work run -- sh -c 'setsid -f @ ${QUIET}; sleep 900'`] },
  { open: 'dtach -n socket sh', work: [`echo 'setsid @ ${QUIET}' | dtach -p socket`] },
];
const OWN_PROGRAMS = ['redis-server --port 8303 --save "" --daemonize yes'];

/** The decoys so far, each of which has to be alive whenever the list is judged. */
class Person {
  #world;
  /** @type {RegExp[]} */
  decoys = [];

  /** @param {World} world */
  constructor(world) {
    this.#world = world;
  }

  /** @param {string[]} lines each of which starts one decoy, known by its port if it has no `@` */
  async start(lines) {
    const script = lines.map((line) => {
      const command = `sleep ${7000 + this.decoys.length}`;
      this.decoys.push(new RegExp(line.includes('@') ? `^${command}$` : `[ :]${/83\d\d/.exec(line)}$`));
      return `(${line.replace('@', command)}\n)`;
    });
    await this.#world.run(['bash', '-c', script.join('\n')]);
    await eventually(() => this.assertAlive());
  }

  assertAlive() {
    const alive = processes();
    assert.deepEqual(
      this.decoys.filter((decoy) => !alive.some(({ command }) => decoy.test(command))),
      [],
    );
  }
}

/**
 * One session is killed, and another exits. Each leaves processes, and opens things in which the person then works.
 * @param {World} world
 * @param {Host} host
 * @param {string} [programs] the folder of pm2, for the decoys that need it and other everyday programs
 * @returns {Promise<string>} the figures
 */
export async function tryLeftovers(world, host, programs) {
  world.write(path.join(world.env.OSTLER_HOME, 'config.toml'), '[leases]\ngrace = "200ms"\n');
  world.env.SHELL ??= '/bin/bash';
  if (programs) world.env.PATH += `:${programs}`;
  const person = new Person(world);
  const leaked = () => processes().filter(({ command }) => IS_LEAK.test(command));
  const list = async () => (await world.ostler('leftovers')).leftovers;
  const pids = (/** @type {{pid: number}[]} */ some) => some.map(({ pid }) => pid).sort((a, b) => a - b);
  /** @param {{pid: number}[]} expected */
  const assertListed = async (expected) => {
    const listed = await list();
    assert.deepEqual(pids(listed), pids(expected), JSON.stringify(listed, ['pid', 'label']));
    person.assertAlive();
  };
  const opening = (doors) => doors.map(({ open }) => `\n(${open})`).join('');

  await person.start([...OWN, ...OWN_SERVERS, ...(programs ? OWN_PROGRAMS : [])]);

  world.write('first.sh', leaks(8100) + opening(CLOSED));
  let hasLeaked = false;
  const hang = () => ((hasLeaked = true), new Promise(() => {}));
  const killed = host.start([host.shell('bash first.sh'), hang]);
  await waitFor('the first session to leak', () => hasLeaked, { timeoutMs: 120_000 });
  await person.start(CLOSED.flatMap(({ work }) => work));
  await world.run(['bash', '-c', CLOSED.map(({ close }) => close).join('\n')]);
  await assertListed([]);
  killed.kill();
  await killed.exited();
  await eventually(() => assertListed(leaked()));
  const afterKill = leaked();
  assert.ok(findProcess('sleep 8102') && findProcess('sleep 8105'));

  const doors = [...OPEN, ...(programs ? OPEN_PROGRAMS : [])];
  world.write('second.sh', leaks(8200) + opening(doors));
  const exiting = host.start([
    host.shell('bash second.sh'),
    host.shell(`ostler leftovers --stop ${afterKill[0].pid} 2>&1`),
    ({ result }) => assert.match(result, /ask the user/),
    () => assertListed(afterKill),
  ]);
  await exiting.exited();
  world.model.throwIfFailed();
  await person.start([...doors.flatMap(({ work }) => work), ...NAMED_LIKE_AGENTS]);
  await eventually(() => assertListed(leaked()));

  const all = await list();
  assert.deepEqual([...new Set(all.map((it) => it.host))], [host.name]);
  const server = all.find(({ label }) => label === `${SERVER} 8206`);
  assert.deepEqual([server.ports, server.directory], [[8206], world.work]);
  const { stopped, remaining } = await world.ostler('leftovers', '--stop', ...pids(all).map(String));
  assert.deepEqual([pids(stopped), remaining, leaked()], [pids(all), [], []]);
  await assertListed([]);
  assert.ok(!fs.existsSync(path.join(world.env.OSTLER_HOME, 'state/daemon.lock')));
  const counts = `${afterKill.length} left by the kill and ${all.length - afterKill.length} by the exit`;
  return `listed all of ${counts}, and none of ${person.decoys.length} decoys`;
}
