// What `ostler setup dsh --remove` leaves in a profile whose conversations use our preset. DSH refuses
// to resume a conversation whose preset is unknown, so the name stays, for the standard preset.

import { declarePreset, hasPresetFolders } from '../core/host.js';

const PRESET = {
  id: 'background-shell',
  name: 'Background shell',
  description: 'The same as the standard agent, since ostler was removed.',
};

/** @param {import('../types.js').Context} ctx */
export function apply(ctx) {
  ctx.inject(['agentPresets'], async (scope) => {
    if (!hasPresetFolders(scope)) await declarePreset(scope, PRESET, () => true);
  });
}
