// The settings of the row `ostler`. The host checks them against the schema, and refuses to load
// the plugin if one has the wrong type.

import z from '@deepseek-ai/schemastery';
import { warn } from './text.js';

/**
 * @typedef {object} Feature
 * @property {Record<string, z<any, any>>} [settings]
 * @property {(plugin: import('../index.js').Plugin, config: any) => void} apply
 */

const TEN_YEARS_IN_MINUTES = 10 * 365 * 24 * 60;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const RETIRED = ['registryFile', 'logFile'];

export const settings = {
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

/**
 * @param {Feature[]} features
 * @returns {z<any, any>}
 */
export function schemaOf(features) {
  return z.object(Object.assign({}, settings, ...features.map((feature) => feature.settings)));
}

/**
 * @param {object} config
 * @param {z<any, any>} schema
 * @param {string} [path] of `config`, when it is a group of settings
 */
export function reportUnused(config, { dict = {} }, path = '') {
  for (const [key, value] of Object.entries(config)) {
    if (RETIRED.includes(key)) {
      warn(`the setting ${key} no longer applies: ostler keeps its own ledger`);
    } else if (!Object.hasOwn(dict, key)) {
      warn(`there is no setting ${JSON.stringify(path + key)}`);
    } else if (dict[key].type === 'object') {
      reportUnused(value, dict[key], `${path}${key}.`);
    }
  }
}
