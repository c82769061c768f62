// Tells the model what a command left running.

import { termsOf } from '../core/text.js';

const MAX_NAMED = 5;

/** @param {import('../plugin.js').Plugin} plugin */
export function apply({ part, bridge, calls }) {
  calls.observe(part, async ({ leaseIds, notes }) => {
    for (const id of leaseIds.splice(0)) {
      /** @type {{leases: import('../types.js').Lease[]} | undefined} */
      const answer = await bridge.unlessDown(bridge.request('list', { id }));
      const lease = answer?.leases[0];
      if (lease?.processes.length) notes.push(`${describe(lease)} ${termsOf(lease)}`);
    }
  });
}

/** @param {import('../types.js').Lease} lease */
function describe({ processes, ports }) {
  const names = processes.slice(0, MAX_NAMED).map(({ name, pid }) => `${name} (pid ${pid})`);
  if (processes.length > MAX_NAMED) names.push(`${processes.length - MAX_NAMED} more`);
  const listening = ports.length > 0 ? `, listening on port ${ports.join(', ')}` : '';
  return `still running: ${names.join(', ')}${listening}.`;
}
