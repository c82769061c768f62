// The plugin's entry: its features, and what they share.

import * as preset from './commands/preset.js';
import * as runCommand from './commands/tool.js';
import { Bridge } from './core/bridge.js';
import { Calls } from './core/calls.js';
import { Notices } from './core/notices.js';
import { Resources } from './core/resources.js';
import { Sessions } from './core/sessions.js';
import * as general from './core/settings.js';
import { Spawns } from './core/spawns.js';
import * as guard from './guard/index.js';
import * as browser from './leases/browser.js';
import * as jobs from './leases/jobs.js';
import * as leftovers from './leases/leftovers.js';
import * as routes from './leases/routes.js';
import * as tools from './leases/tools.js';

/**
 * @typedef {object} Plugin
 * @property {import('./types.js').Context} ctx
 * @property {Bridge} bridge
 * @property {Sessions} sessions
 * @property {Calls} calls
 * @property {Spawns} spawns
 * @property {Resources} resources
 * @property {Notices} notices
 */

/** @type {import('./core/settings.js').Feature[]} */
const FEATURES = [jobs, browser, leftovers, tools, routes, runCommand, preset, guard];

export const name = 'ostler';
export const inject = ['agents', 'tools'];
export const Config = general.schemaOf(FEATURES);

/**
 * @param {import('./types.js').Context} ctx
 * @param {import('./types.js').SettingsOf<typeof general.settings>} config
 */
export function apply(ctx, config) {
  general.reportUnused(config, Config);
  const bridge = new Bridge(config.keepClosedHours);
  const sessions = new Sessions(ctx, bridge);
  const calls = new Calls(ctx, sessions);
  const spawns = new Spawns(ctx, sessions, calls);
  const resources = new Resources(bridge);
  const notices = new Notices(ctx, bridge, sessions);
  for (const feature of FEATURES) {
    feature.apply({ ctx, bridge, sessions, calls, spawns, resources, notices }, config);
  }
  ctx.effect(() => {
    bridge.start();
    return async () => {
      await sessions.endAll();
      bridge.stop();
    };
  });
}
