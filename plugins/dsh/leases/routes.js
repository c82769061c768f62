// The routes behind the panel.

import { Failure } from '../core/bridge.js';
import { serve } from '../core/web.js';

const by = 'the panel';

/** @param {import('../plugin.js').Plugin} plugin */
export function apply({ ctx, part, bridge }) {
  serve({ ctx, part }, '/resource-lease/api', {
    '/leases': {
      method: 'GET',
      answer: async () => ({ ok: true, leases: await bridge.request('plugin.leases') }),
    },
    '/output': {
      method: 'GET',
      async answer(_body, query) {
        return { ok: true, ...(await bridge.request('plugin.output', { id: idIn({ id: query.get('id') }) })) };
      },
    },
    '/release': {
      method: 'POST',
      async answer(body) {
        const params = { id: idIn(body), force: flagIn(body, 'force'), by };
        return { ok: true, lease: await bridge.request('release', params) };
      },
    },
    '/pin': {
      method: 'POST',
      async answer(body) {
        const method = flagIn(body, 'pinned') ? 'pin' : 'unpin';
        if (method === 'unpin' && !flagIn(body, 'force') && (await hasOutlivedSession(bridge, idIn(body)))) {
          throw new Failure('would_end', 'its session has ended, so unpinning would end it');
        }
        return { ok: true, ...(await change(bridge, method, { id: idIn(body), by })) };
      },
    },
    '/freeze': {
      method: 'POST',
      async answer(body) {
        const method = flagIn(body, 'frozen') ? 'freeze' : 'thaw';
        return { ok: true, ...(await change(bridge, method, { id: idIn(body), by })) };
      },
    },
    '/sweep': {
      method: 'POST',
      answer: async () => ({ ok: true, ...(await bridge.request('sweep', { dry_run: false, by })) }),
    },
  });
}

/**
 * @param {import('../core/bridge.js').Bridge} bridge
 * @param {'pin' | 'unpin' | 'freeze' | 'thaw'} method
 * @param {{id: string, by: string}} params
 */
async function change(bridge, method, params) {
  /** @type {string[]} */
  const warnings = [];
  const lease = await bridge.request(method, params, { onWarning: (message) => warnings.push(message) });
  return { lease, warnings };
}

/**
 * @param {import('../core/bridge.js').Bridge} bridge
 * @param {string} id
 */
async function hasOutlivedSession(bridge, id) {
  const { lease } = await bridge.request('wait', { id, until: 'now' });
  /** @type {{sessions: {id: string}[]}} */
  const { sessions } = await bridge.request('sessions');
  return !sessions.some((session) => session.id === lease.session);
}

/** @param {Record<string, unknown>} body */
function idIn({ id }) {
  if (typeof id !== 'string' || id === '') throw new Failure('usage', '"id" must be a lease id');
  return id;
}

/**
 * @param {Record<string, unknown>} body
 * @param {string} name of a flag that is true unless it is given
 */
function flagIn(body, name) {
  const value = body[name] ?? true;
  if (typeof value !== 'boolean') throw new Failure('usage', `"${name}" must be true or false`);
  return value;
}
