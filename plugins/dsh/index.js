// The plugin's entry. It imports nothing of the host's, so that it can report on any version of it.

import { load, Parts } from './core/parts.js';
import './leases/servers.js';

const plugin = await load(import('./plugin.js'));

export const name = 'ostler';
export const inject = ['agents', 'tools'];

/**
 * There is no `Config` for the host to check, since it would refuse the whole plugin for one setting.
 * @param {import('./types.js').Context} ctx
 * @param {unknown} config
 */
export function apply(ctx, config) {
  const parts = new Parts();
  parts.add('the whole plugin').attempt(() => plugin().apply(ctx, config, parts));
}
