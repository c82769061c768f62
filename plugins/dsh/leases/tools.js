// The five `lease_*` tools, which ostler defines and carries out.

import { defineTool } from '@deepseek-ai/dsh-tools';
import { hasOwnPids } from '../core/host.js';
import { parametersOf } from '../core/words.js';
import { LEASE_TOOLS } from '../definitions.js';

/** @param {import('../plugin.js').Plugin} plugin */
export function apply({ ctx, bridge, sessions }) {
  for (const definition of LEASE_TOOLS) {
    const { name, description } = definition;
    const tool = defineTool({
      name,
      description,
      parameters: parametersOf(definition),
      output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
      execute: (args, { agent }) =>
        bridge.request('plugin.tool', {
          request: { name, arguments: args },
          session: sessions.nameOf(agent?.id),
          has_own_pids: hasOwnPids(ctx, agent),
        }),
    });
    ctx.tools.register(tool);
  }
}
