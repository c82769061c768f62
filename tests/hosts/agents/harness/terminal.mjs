// A host's terminal interface, in tmux, with a user who answers its dialogs.

import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../../harness/wait.mjs';

const PATIENCE = { timeoutMs: 90_000 };
/** Hosts take keys that come in quick succession for a paste. */
const KEY_PAUSE_MS = 500;

export class Terminal {
  #world;
  #host;
  #socket;

  /**
   * @param {import('../../harness/world.mjs').World} world
   * @param {import('./hosts.mjs').Host} host
   * @param {string[]} argv
   */
  constructor(world, host, argv) {
    this.#world = world;
    this.#host = host;
    this.#socket = world.uniquePath('tmux');
    // The shell stays, so that no hang-up tidies up after the host.
    const script = '"$@"; echo "exited with $?"; exec cat';
    this.#tmux('new-session', '-d', '-x', '200', '-y', '50', 'sh', '-c', script, 'sh', ...argv);
  }

  get screen() {
    return this.#tmux('capture-pane', '-p');
  }

  /**
   * @template T
   * @param {string} what
   * @param {() => T} probe
   */
  async until(what, probe) {
    const answerAndProbe = async () => {
      const [, key] = this.#host.dialogs.find(([pattern]) => pattern.test(this.screen)) ?? [];
      if (key) await this.#press(key);
      return probe();
    };
    return waitFor(what, answerAndProbe, PATIENCE).catch((error) => {
      throw new Error(`${error.message}, on this screen:\n${this.screen}`);
    });
  }

  /** @param {string} text */
  shows(text) {
    return this.until(`"${text}"`, () => this.screen.includes(text));
  }

  /** @param {string} line */
  async enter(line) {
    this.#tmux('send-keys', '-l', line);
    await this.shows(line);
    await sleep(KEY_PAUSE_MS);
    await this.#press('Enter');
  }

  /** @param {string} option of a numbered menu */
  async choose(option) {
    await this.shows(option);
    await sleep(KEY_PAUSE_MS);
    await this.#press(new RegExp(`(\\d)\\. ${option}`).exec(this.screen)?.[1] ?? '');
  }

  async quit() {
    await this.enter(this.#host.quit);
    await this.shows('exited with 0');
  }

  /** @param {string} key */
  async #press(key) {
    this.#tmux('send-keys', key);
    await sleep(KEY_PAUSE_MS);
  }

  /** @param {string[]} args */
  #tmux(...args) {
    const { env, work } = this.#world;
    return execFileSync('tmux', ['-S', this.#socket, '-f', '/dev/null', ...args], { env, cwd: work, encoding: 'utf8' });
  }
}
