// The routes behind the panel.

import { Failure } from '../core/bridge.js';
import { serve } from '../core/web.js';
import { change, everyLease } from './requests.js';

const by = 'the panel';

/** @param {import('../plugin.js').Plugin} plugin */
export function apply({ ctx, part, bridge }) {
  serve({ ctx, part }, '/resource-lease/api', {
    '/leases': {
      method: 'GET',
      answer: async () => ({ ok: true, leases: await everyLease(bridge) }),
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
