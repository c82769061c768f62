// Tells the model what a command left running.

/** @param {import('../plugin.js').Plugin} plugin */
export function apply({ part, bridge, calls }) {
  calls.observe(part, async ({ leaseIds, notes }) => {
    for (const id of leaseIds.splice(0)) {
      const { leftovers } = await bridge.describe(id);
      if (leftovers) notes.push(leftovers);
    }
  });
}
