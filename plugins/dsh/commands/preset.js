// The preset `background-shell`: the host's standard one, with `run_command` as its only shell.

import fs from 'node:fs';
import { declarePreset, hasPresetFolders } from '../core/host.js';
import { writePresetFolder } from './preset-folder.js';

const PRESET = {
  id: 'background-shell',
  name: 'Background shell',
  description: 'The standard agent, with run_command as its only shell. Long commands move to the background.',
};
const SHELL_TOOL = /@deepseek-ai\/dsh-tool-(bash|pwsh)\b/;
/** In the profile. It tells `ostler setup dsh --remove` that some conversation needs the preset. */
const USE_MARK = 'ostler-preset-used';

/** @param {import('../plugin.js').Plugin} plugin */
export function apply({ ctx, part }) {
  ctx.inject(['agentPresets', 'shell', 'systemPrompt'], (scope) => {
    /** @param {string | undefined} id */
    const noteUse = (id) => id === PRESET.id && fs.writeFileSync(new URL(USE_MARK, scope.baseUrl), '');
    return part.attemptAsync(async () => {
      scope.on('agent/created', ({ agent }) => void part.attempt(() => noteUse(scope.agentPresets.composedPreset(agent.ctx))));
      scope.on('agent-preset/selected', (_session, id) => void part.attempt(() => noteUse(id)));
      if (hasPresetFolders(scope)) return writePresetFolder(scope, PRESET, SHELL_TOOL);
      // Its conversations must have a shell, even where ours could not be made.
      const hasOurs = scope.tools.get('run_command') !== undefined;
      await declarePreset(scope, PRESET, ({ name = '' }) => !(hasOurs && SHELL_TOOL.test(name)));
    });
  });
}
