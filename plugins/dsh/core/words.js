// ostler's tools and sentences, in the form that the host takes.

import { PHRASES } from '../definitions.js';

/**
 * @param {import('../definitions.js').Phrase} phrase
 * @param {Record<string, unknown>} [holes]
 */
export function say(phrase, holes = {}) {
  return PHRASES[phrase].replace(/\{(\w+)\}/g, (hole, name) => (name in holes ? String(holes[name]) : hole));
}

/** @param {string} note for the model, set apart from what a command printed */
export function remark(note) {
  return say('REMARK', { note });
}

/**
 * @param {import('../definitions.js').Definition} tool
 * @returns {import('@deepseek-ai/dsh-tools').ParameterSchemaSpec}
 */
export function parametersOf({ parameters }) {
  const specs = parameters.map(({ name, schema, is_required }) => [name, { ...schema, ...(is_required && { required: true }) }]);
  return Object.fromEntries(specs);
}

/**
 * For a tool that the plugin carries out itself. The host would let an unknown argument pass.
 * @param {string} tool
 * @param {object} args
 * @param {object} parameters
 */
export function refuseUnknown(tool, args, parameters) {
  const name = Object.keys(args).find((given) => !Object.hasOwn(parameters, given));
  if (name !== undefined) throw new Error(say('UNKNOWN_ARGUMENT', { tool, name, known: Object.keys(parameters).join(', ') }));
}
