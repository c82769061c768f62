// What `lease_register` does.

import { report } from '../core/cli.js';
import { hasOwnPids } from '../core/host.js';
import { ttlOf } from '../core/resources.js';
import { minutes } from '../core/settings.js';

const TTL_MINUTES = minutes(240);

/** @typedef {import('../types.js').Lease} Lease */

/**
 * @param {import('../plugin.js').Plugin} plugin
 * @param {{kind?: string, pid?: number, port?: number, label?: string, ttlMinutes?: number}} args
 * @param {import('../types.js').ToolExecution} exec
 * @returns {Promise<Lease>}
 */
export async function register({ ctx, bridge, sessions }, args, exec) {
  const { kind, pid, port, label } = args;
  const ttlMinutes = TTL_MINUTES(args.ttlMinutes, { path: ['ttlMinutes'] });
  const hasTarget = pid !== undefined || port !== undefined;

  if (kind === 'custom' || (kind === undefined && !hasTarget)) {
    const session = sessions.nameOf(exec.agent?.id);
    const name = label || 'custom';
    const reference = JSON.stringify([session, name]);
    /** @type {{leases: Lease[]}} */
    const { leases } = await bridge.request('list', { session });
    const earlier = leases.find((lease) => lease.reference === reference);
    if (earlier) throw new Error(`lease ${earlier.id} already has this label`);
    const ttl = ttlOf(ttlMinutes);
    return bridge.request('offer', { session, kind: 'custom', reference, label: name, ttl });
  }

  if (!hasTarget) throw new Error(`a ${kind} lease needs a pid or a port`);
  const isByPort = port !== undefined && (kind === 'port' || pid === undefined);
  // Outside the sandbox that number is some stranger's, unless it came from a lease of this session.
  if (!isByPort && hasOwnPids(ctx, exec.agent)) {
    /** @type {{leases: Lease[]}} */
    const { leases } = await bridge.request('list', { session: sessions.nameOf(exec.agent?.id) });
    if (!leases.some(({ processes }) => processes.some((process) => process.pid === pid))) {
      throw new Error('the sandbox numbers its processes by itself, so give a port, or a pid from lease_list');
    }
  }
  // The command, and not the daemon, works out which process a pid or a port means.
  return report('register', [
    ...sessions.ownerOptions(exec.agent?.id),
    isByPort ? `--port=${port}` : `--pid=${pid}`,
    `--ttl=${Math.ceil(ttlMinutes * 60_000)}ms`,
    ...(label ? [`--label=${label}`] : []),
  ]);
}
