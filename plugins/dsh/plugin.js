// The plugin's features, and what they share.

import { Bridge } from './core/bridge.js';
import { Calls } from './core/calls.js';
import { Notices } from './core/notices.js';
import { load } from './core/parts.js';
import { Resources } from './core/resources.js';
import { Sessions } from './core/sessions.js';
import { hours, Settings } from './core/settings.js';
import { Spawns } from './core/spawns.js';
import { DEFAULTS } from './definitions.js';

/**
 * @typedef {object} Plugin
 * @property {import('./types.js').Context} ctx
 * @property {import('./core/parts.js').Part} part the feature's own
 * @property {Settings} settings
 * @property {Bridge} bridge
 * @property {Sessions} sessions
 * @property {Calls} calls
 * @property {Spawns} spawns
 * @property {Resources} resources
 * @property {Notices} notices
 */

/** @type {Record<string, () => {apply: (plugin: Plugin) => void}>} by the name that a user is told */
const FEATURES = {
  'leasing commands': await load(import('./leases/commands.js')),
  'leasing jobs': await load(import('./leases/jobs.js')),
  'leasing browser tabs': await load(import('./leases/browser.js')),
  'naming leftovers': await load(import('./leases/leftovers.js')),
  'the lease tools': await load(import('./leases/tools.js')),
  'the panel': await load(import('./leases/routes.js')),
  run_command: await load(import('./commands/tool.js')),
  'the preset': await load(import('./commands/preset.js')),
  'the guard': await load(import('./guard/index.js')),
};

/**
 * @param {import('./types.js').Context} ctx
 * @param {unknown} config
 * @param {import('./core/parts.js').Parts} parts
 */
export function apply(ctx, config, parts) {
  const settings = new Settings();
  const bridge = new Bridge();
  const following = parts.add('following conversations');
  const keepClosedHours = hours(DEFAULTS.keepClosedHours);
  settings.follow(following, { keepClosedHours }, (it) => bridge.keepClosedFor(it.keepClosedHours));
  const sessions = new Sessions(ctx, following, bridge);
  const calls = new Calls(ctx, following, sessions);
  const spawns = new Spawns(sessions, calls);
  const resources = new Resources(bridge);
  const notices = new Notices(ctx, parts.add('notices'), bridge, sessions);
  const shared = { ctx, settings, bridge, sessions, calls, spawns, resources, notices };
  for (const [name, feature] of Object.entries(FEATURES)) {
    const part = parts.add(name);
    part.attempt(() => feature().apply({ ...shared, part }));
  }
  parts.reportSettings(settings.set(config));
  // Otherwise the host would reload the plugin for each edit of a setting, and that ends every lease.
  ctx.effect(() => ctx.on('internal/update', (changed) => parts.reportSettings(settings.set(changed))));
  ctx.effect(() => {
    bridge.start();
    return async () => {
      await sessions.endAll();
      bridge.stop();
    };
  });
}
