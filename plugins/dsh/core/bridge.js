// The plugin's one line to ostler: JSON-RPC through a child, `ostler bridge`, which starts the daemon
// and passes requests on to it. It answers those that begin with `plugin.` itself.

import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createInterface } from 'node:readline';
import { BINARY } from '../binary.js';
import { messageOf, warn } from './text.js';

const ANSWER_MS = 5000;
/** These are answered once something has been reclaimed. */
const SLOW_METHODS = ['end', 'release', 'sweep', 'plugin.tool'];
const SLOW_ANSWER_MS = 60_000;
const RETRY_MS = { first: 100, longest: 5000 };
const MAX_TRIES = 3;
const MAX_UNDELIVERED = 1000;
const MAX_STDERR_CHARACTERS = 1000;
const UNAVAILABLE = 'daemon_unavailable';

/** A refusal by the daemon, or its absence. */
export class Failure extends Error {
  /**
   * @param {string} code as in ostler's JSON errors
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @typedef {object} RequestOptions
 * @property {number} [timeoutMs] after which the daemon counts as hung; 0 for never
 * @property {(message: string) => void} [onWarning]
 */

/**
 * @typedef {object} Pending
 * @property {(result: any) => void} resolve
 * @property {(failure: Failure) => void} reject
 * @property {(message: string) => void} onWarning
 * @property {NodeJS.Timeout | undefined} timer
 */

/** Emits the daemon's events by name, `ready` on each connection, and `down` on each failure. */
export class Bridge extends EventEmitter {
  /** The session of the host itself, and the parent of its conversations. */
  session = `dsh-${randomBytes(4).toString('hex')}`;
  /** @type {'starting' | 'ready' | 'down' | 'stopped'} */
  #state = 'starting';
  #problem = 'the daemon is starting';
  #keepClosedHours = 0;
  /** @type {import('node:child_process').ChildProcessWithoutNullStreams | undefined} */
  #child;
  /** @type {NodeJS.Timeout | undefined} Until `ready` is overdue, or until the next attempt. */
  #timer;
  #retryMs = RETRY_MS.first;
  /** @type {Map<number, Pending>} */
  #pending = new Map();
  #requestCount = 0;
  #undelivered = 0;

  constructor() {
    super();
    this.setMaxListeners(0);
  }

  get isReady() {
    return this.#state === 'ready';
  }

  /** @param {number} hours which the daemon is told on connecting */
  keepClosedFor(hours) {
    this.#keepClosedHours = hours;
    if (!this.#child) return;
    this.#state = 'starting';
    this.#disconnect('the plugin is connecting again');
    this.start();
  }

  start() {
    const owner = ['--session', this.session, '--holder', String(process.pid)];
    const keepClosed = ['--keep-closed', `${Math.round(this.#keepClosedHours * 3600)}s`];
    // Detached, so that Ctrl-C reaches the host alone, which needs the bridge to shut down.
    const child = spawn(BINARY, ['bridge', ...owner, ...keepClosed], {
      detached: true,
      windowsHide: true,
    });
    this.#child = child;
    let stderr = '';
    /** @param {string} problem */
    const fail = (problem) => this.#child === child && this.#fail(problem);
    this.#timer = setTimeout(() => fail('the daemon does not answer'), ANSWER_MS);
    child.on('error', (error) => {
      fail(`cannot run the binary (${error.message}); if it moved, run \`ostler setup dsh\` again`);
    });
    if (child.pid === undefined) return;
    child.on('close', () => fail(withoutName(stderr) || 'the connection to the daemon closed'));
    // `close` follows a failed write, and says why.
    child.stdin.on('error', () => {});
    child.stderr.setEncoding('utf8').on('data', (text) => {
      stderr = (stderr + text).slice(-MAX_STDERR_CHARACTERS);
    });
    createInterface({ input: child.stdout }).on('line', (line) => {
      try {
        if (this.#child === child) this.#receive(JSON.parse(line));
      } catch (error) {
        fail(`cannot handle a message of the daemon (${messageOf(error)})`);
      }
    });
  }

  stop() {
    this.#state = 'stopped';
    this.#disconnect('the plugin was unloaded');
  }

  /**
   * Asks the daemon now. Rejects with a `Failure`, at once if there is no connection.
   * @param {string} method
   * @param {object} [params]
   * @param {RequestOptions} [options]
   * @returns {Promise<any>}
   */
  request(method, params = {}, options = {}) {
    const usualMs = SLOW_METHODS.includes(method) ? SLOW_ANSWER_MS : ANSWER_MS;
    const { timeoutMs = usualMs, onWarning = warn } = options;
    if (!this.isReady) return Promise.reject(new Failure(UNAVAILABLE, this.#problem));
    const id = ++this.#requestCount;
    return new Promise((resolve, reject) => {
      const timer = timeoutMs > 0 ? setTimeout(() => this.#fail('the daemon does not answer'), timeoutMs) : undefined;
      this.#pending.set(id, { resolve, reject, onWarning, timer });
      // The daemon cannot parse half of a surrogate pair, which a model can put in a label.
      const line = JSON.stringify({ jsonrpc: '2.0', id, method, params }, (_key, value) =>
        typeof value === 'string' ? Buffer.from(value).toString() : value,
      );
      this.#child?.stdin.write(`${line}\n`);
    });
  }

  /**
   * Repeats a request on each new connection until it is answered, so it must be safe to repeat.
   * @param {string} method
   * @param {object} params
   * @param {object} [options]
   * @param {Promise<unknown>} [options.after] a delivery that has to come first
   * @param {AbortSignal} [options.signal] withdraws it
   * @returns {Promise<any>}
   */
  async deliver(method, params, { after, signal } = {}) {
    if (this.#undelivered >= MAX_UNDELIVERED) throw new Failure(UNAVAILABLE, this.#problem);
    this.#undelivered += 1;
    try {
      await after?.catch(() => {});
      for (;;) {
        if (!this.isReady) await new Promise((resolve) => this.once('ready', resolve));
        signal?.throwIfAborted();
        try {
          return await this.request(method, params);
        } catch (error) {
          if (this.isReady || !isUnavailable(error)) throw error;
        }
      }
    } finally {
      this.#undelivered -= 1;
    }
  }

  /**
   * Like `request`, but it outlasts a restart of the daemon, so it must be safe to repeat.
   * @param {string} method
   * @param {object} params
   * @param {RequestOptions} [options]
   * @returns {Promise<any>}
   */
  async insist(method, params, options) {
    for (let tries = 1; ; tries += 1) {
      try {
        return await this.request(method, params, options);
      } catch (error) {
        if (!isUnavailable(error) || tries === MAX_TRIES || this.#state === 'stopped') throw error;
        // The bridge may answer that its daemon has gone just before it goes itself.
        await once(this, 'ready', { signal: AbortSignal.timeout(ANSWER_MS) }).catch(() => Promise.reject(error));
      }
    }
  }

  /**
   * What a tool's result may say of a lease. Nothing, if the daemon is away.
   * @param {string} id
   * @returns {Promise<{leftovers?: string, terms?: string, outlives_kill?: string}>}
   */
  async describe(id) {
    return (await this.unlessDown(this.request('plugin.describe', { id }))) ?? {};
  }

  /**
   * Waits for a delivery, but not through an outage. Gives nothing if it failed.
   * @template T
   * @param {Promise<T>} delivery
   * @returns {Promise<T | undefined>}
   */
  unlessDown(delivery) {
    return new Promise((resolve) => {
      /** @param {T} [value] */
      const finish = (value) => {
        this.off('down', finish);
        resolve(value);
      };
      this.on('down', finish);
      delivery.then(finish, () => finish());
      if (this.#state === 'down' || this.#state === 'stopped') finish();
    });
  }

  /** @param {{id?: number, method?: string, params?: any, result?: unknown, error?: any}} message */
  #receive({ id = 0, method, params, result, error }) {
    if (method === 'warning') {
      (this.#pending.get(params.request)?.onWarning ?? warn)(params.message);
    } else if (method) {
      if (method === 'ready') this.#connected();
      this.emit(method, params);
    } else {
      const pending = this.#pending.get(id);
      this.#pending.delete(id);
      clearTimeout(pending?.timer);
      if (error) pending?.reject(new Failure(error.data, error.message));
      else pending?.resolve(result);
    }
  }

  #connected() {
    clearTimeout(this.#timer);
    this.#state = 'ready';
    this.#retryMs = RETRY_MS.first;
  }

  /** @param {string} problem */
  #fail(problem) {
    if (this.#state !== 'down') warn(`${problem}. DSH works on, and the plugin keeps trying.`);
    this.#state = 'down';
    this.#disconnect(problem);
    this.#timer = setTimeout(() => this.start(), this.#retryMs).unref();
    this.#retryMs = Math.min(this.#retryMs * 2, RETRY_MS.longest);
  }

  /** @param {string} problem */
  #disconnect(problem) {
    this.#problem = problem;
    clearTimeout(this.#timer);
    if (this.#child?.pid !== undefined) this.#child.kill('SIGKILL');
    this.#child = undefined;
    for (const { reject, timer } of this.#pending.values()) {
      clearTimeout(timer);
      reject(new Failure(UNAVAILABLE, problem));
    }
    this.#pending.clear();
    this.emit('down');
  }
}

/** @param {unknown} error */
export function isUnavailable(error) {
  return error instanceof Failure && error.code === UNAVAILABLE;
}

/** @param {string} stderr of ostler, whose lines begin with its name */
function withoutName(stderr) {
  return stderr.replace(/^ostler: (error: )?/gm, '').trim();
}
