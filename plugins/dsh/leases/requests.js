// Requests that both the panel and the model make.

const RECENTLY_CLOSED = 50;

/**
 * Failed leases, then active ones, then the last that closed; in each group, the newest first.
 * @param {import('../core/bridge.js').Bridge} bridge
 * @param {string} [asker] the session of the model that will read them
 */
export async function everyLease(bridge, asker) {
  /** @type {{leases: import('../types.js').Lease[]}} */
  const { leases } = await bridge.request('list', { with_closed: true, closed_limit: RECENTLY_CLOSED, asker });
  /** @param {import('../types.js').Lease} lease */
  const timeOf = (lease) => Date.parse(lease.closed_at ?? lease.created_at);
  leases.sort((a, b) => timeOf(b) - timeOf(a));
  /** @param {string} state */
  const those = (state) => leases.filter((lease) => lease.state === state);
  return [...those('failed'), ...those('active'), ...those('closed')];
}

/**
 * @param {import('../core/bridge.js').Bridge} bridge
 * @param {'pin' | 'unpin' | 'freeze' | 'thaw'} method
 * @param {{id: string, by: string, asker?: string}} params
 */
export async function change(bridge, method, params) {
  /** @type {string[]} */
  const warnings = [];
  /** @type {import('../types.js').Lease} */
  const lease = await bridge.request(method, params, {
    onWarning: (message) => warnings.push(message),
  });
  return { lease, warnings };
}
