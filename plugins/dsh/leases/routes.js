// The routes behind the panel.

import { Failure } from '../core/bridge.js';
import { serve } from '../core/web.js';
import { everyLease, setPinned } from './requests.js';

const by = 'the panel';

/** @param {import('../index.js').Plugin} plugin */
export function apply({ ctx, bridge }) {
  serve(ctx, '/resource-lease/api', {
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
        return { ok: true, ...(await setPinned(bridge, flagIn(body, 'pinned'), { id: idIn(body), by })) };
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
