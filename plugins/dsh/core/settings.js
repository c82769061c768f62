// The settings of the row `ostler`. A wrong one is reported, and the others hold.

import z from '@deepseek-ai/schemastery';
import { messageOf } from './text.js';

const TEN_YEARS_IN_MINUTES = 10 * 365 * 24 * 60;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** @param {number} fallback */
export function hours(fallback) {
  return z.number().min(0).max(TEN_YEARS_IN_MINUTES / 60).default(fallback);
}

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

/** @typedef {{unread: Map<string, unknown>, problems: string[]}} Reading */

export class Settings {
  /** @type {((reading: Reading) => void)[]} */
  #followers = [];

  /**
   * Has some settings passed on at the start, and whenever they change.
   * @template {Record<string, z>} T
   * @param {import('./parts.js').Part} part
   * @param {T} schemas by the setting's name
   * @param {(values: import('../types.js').SettingsOf<T>) => unknown} use
   * @param {Partial<import('../types.js').SettingsOf<T>>} [harmless] What a wrong value counts as,
   *   where the default could end something that the user meant to keep.
   */
  follow(part, schemas, use, harmless = {}) {
    let last = '';
    this.#followers.push((reading) => {
      const entries = Object.entries(schemas).map(([name, schema]) => [name, read(reading, name, schema, harmless[name])]);
      if (JSON.stringify(entries) !== last) part.attempt(() => use(Object.fromEntries(entries)));
      last = JSON.stringify(entries);
    });
  }

  /**
   * @param {unknown} config
   * @returns {{problems: string[], unknown: string[]}}
   */
  set(config) {
    const isMap = typeof (config ?? {}) === 'object' && !Array.isArray(config);
    const problems = isMap ? [] : ['its `config` has to be a map of settings, so the defaults apply'];
    const unread = new Map(isMap ? Object.entries(config ?? {}) : []);
    for (const follower of this.#followers) follower({ unread, problems });
    return { problems, unknown: [...unread.keys()].map((name) => `there is no setting ${JSON.stringify(name)}`) };
  }
}

/**
 * @param {Reading} reading
 * @param {string} name
 * @param {z} schema
 * @param {unknown} harmless
 * @returns {unknown}
 */
function read({ unread, problems }, name, schema, harmless) {
  const given = structuredClone(unread.get(name));
  unread.delete(name);
  try {
    const value = schema(given);
    const unknown = Object.keys(schema.dict ? value : {}).filter((key) => !schema.dict?.[key]);
    for (const key of unknown) unread.set(`${name}.${key}`, value[key]);
    return value;
  } catch (error) {
    const value = harmless ?? schema(undefined);
    const outcome = value === undefined ? 'it is ignored' : `it counts as ${JSON.stringify(value)}`;
    problems.push(`the setting ${name} is wrong (${messageOf(error)}), so ${outcome}`);
    return value;
  }
}
