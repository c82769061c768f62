// Keeps a fault of the plugin, such as a call that a new DSH does not have, from reaching a
// conversation. The part with the fault switches off, and the user and `ostler doctor` are told.

import fs from 'node:fs';
import { Failure } from './bridge.js';
import { IS_TESTED, VERSION } from './host.js';
import { messageOf, warn } from './text.js';

/** `ostler doctor` reads it. It goes with the package when that is updated or removed. */
const REPORT = new URL('../last-start.json', import.meta.url);

/**
 * Puts off a module's failure to load until it is used.
 * @template T
 * @param {Promise<T>} loading
 * @returns {Promise<() => T>}
 */
export function load(loading) {
  return loading.then(
    (module) => () => module,
    (error) => () => {
      throw error;
    },
  );
}

export class Parts {
  /** @type {string[]} */
  #faults = [];
  /** @type {string[]} */
  #wrongSettings = [];

  constructor() {
    this.#save();
  }

  /** @param {string} name */
  add(name) {
    return new Part((error) => {
      const fault = `switched off ${name} on DSH ${VERSION ?? 'of an unknown version'}: ${messageOf(error)}`;
      warn(fault);
      this.#faults.push(fault);
      this.#save();
    });
  }

  /** @param {{problems: string[], unknown: string[]}} findings about the settings as they are now */
  reportSettings({ problems, unknown }) {
    // A name may belong to a part that is off.
    this.#wrongSettings = this.#faults.length > 0 ? problems : [...problems, ...unknown];
    this.#wrongSettings.forEach(warn);
    this.#save();
  }

  #save() {
    const problems = [...this.#faults, ...this.#wrongSettings];
    try {
      fs.writeFileSync(REPORT, JSON.stringify({ version: VERSION, is_tested: IS_TESTED, problems }));
    } catch {
      // A profile may be read-only, and the user has had the warning.
    }
  }
}

export class Part {
  #isOn = true;
  #onFault;

  /** @param {(error: unknown) => void} onFault */
  constructor(onFault) {
    this.#onFault = onFault;
  }

  /**
   * Gives nothing if the action fails, or if an earlier one has.
   * @template T
   * @param {() => T} action
   * @returns {T | undefined}
   */
  attempt(action) {
    try {
      return this.#isOn ? action() : undefined;
    } catch (error) {
      return this.#fail(error);
    }
  }

  /**
   * @template T
   * @param {() => T | Promise<T>} action
   * @returns {Promise<T | undefined>}
   */
  attemptAsync(action) {
    return Promise.resolve(this.attempt(action)).catch((error) => this.#fail(error));
  }

  /** @param {unknown} error */
  #fail(error) {
    // The daemon's absence or refusal passes.
    if (this.#isOn && !(error instanceof Failure)) {
      this.#isOn = false;
      this.#onFault(error);
    }
    return undefined;
  }
}
