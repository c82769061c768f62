// The settings of the row `ostler`. A wrong one is reported, and the others hold.

import z from '@deepseek-ai/schemastery';
import { messageOf } from './text.js';

const TEN_YEARS_IN_MINUTES = 10 * 365 * 24 * 60;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const GENERAL = {
  keepClosedHours: z
    .number()
    .min(0)
    .max(TEN_YEARS_IN_MINUTES / 60)
    .default(72),
};

/** @param {number} fallback */
export function minutes(fallback) {
  return z.number().min(0).max(TEN_YEARS_IN_MINUTES).default(fallback);
}

/**
 * @param {number} fallback
 * @param {number} [least]
 */
export function milliseconds(fallback, least = 0) {
  return z.number().min(least).max(LONGEST_TIMER_MS).default(fallback);
}

export class Settings {
  /** @type {Map<string, unknown>} */
  #unread;
  #report;

  /**
   * @param {unknown} config
   * @param {(problem: string) => void} report
   */
  constructor(config, report) {
    const isMap = typeof (config ?? {}) === 'object' && !Array.isArray(config);
    if (!isMap) report('its `config` has to be a map of settings, so the defaults apply');
    this.#unread = new Map(isMap ? Object.entries(config ?? {}) : []);
    this.#report = report;
    this.keepClosedHours = this.read(GENERAL).keepClosedHours;
  }

  /**
   * @template {Record<string, z>} T
   * @param {T} schemas by the setting's name
   * @param {Partial<import('../types.js').SettingsOf<T>>} [harmless] What a wrong value counts as,
   *   where the default could end something that the user meant to keep.
   * @returns {import('../types.js').SettingsOf<T>}
   */
  read(schemas, harmless = {}) {
    const values = Object.entries(schemas).map(([name, schema]) => {
      const given = this.#unread.get(name);
      this.#unread.delete(name);
      try {
        const value = schema(given);
        const unknown = Object.keys(schema.dict ? value : {}).filter((key) => !schema.dict?.[key]);
        for (const key of unknown) this.#unread.set(`${name}.${key}`, value[key]);
        return [name, value];
      } catch (error) {
        const value = harmless[name] ?? schema(undefined);
        const outcome = value === undefined ? 'it is ignored' : `it counts as ${JSON.stringify(value)}`;
        this.#report(`the setting ${name} is wrong (${messageOf(error)}), so ${outcome}`);
        return [name, value];
      }
    });
    return Object.fromEntries(values);
  }

  reportUnread() {
    for (const name of this.#unread.keys()) this.#report(`there is no setting ${JSON.stringify(name)}`);
  }
}
