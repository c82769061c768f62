// Leases the host's background jobs.

import { Jobs, startedJobId } from '../core/host.js';
import { minutes } from '../core/settings.js';
import { termsOf } from '../core/text.js';

const KIND = 'job';

export const settings = { jobTtlMinutes: minutes(360) };

/**
 * @param {import('../index.js').Plugin} plugin
 * @param {import('../types.js').SettingsOf<typeof settings>} config
 */
export function apply({ ctx, calls, resources, sessions }, { jobTtlMinutes }) {
  /** @type {Jobs | undefined} Its jobs end with the service. */
  let jobs;
  /** @type {Set<string>} */
  const leased = new Set();

  /** @param {string} id */
  function settled(id) {
    if (leased.delete(id)) void resources.gone(KIND, id);
  }

  ctx.inject(['jobs'], (scope) => {
    jobs = new Jobs(scope);
    // Later, so that a `job_kill` that caused this is reported first.
    jobs.onSettled((id) => setImmediate(settled, id));
    scope.effect(() => () => void (jobs = undefined));
  });

  resources.closeWith(KIND, async (id) => jobs?.stop(id));

  calls.observe(async ({ exec, leaseIds, notes }, result) => {
    if (exec.name === 'job_kill' && !result.isError) {
      const args = Object(exec.arguments);
      leased.delete(args.job_id);
      await resources.gone(KIND, args.job_id, exec.name);
    }
    const id = startedJobId(result);
    if (id === undefined || leased.has(id) || !jobs) return;
    leased.add(id);
    const offer = resources.offer({
      kind: KIND,
      reference: id,
      session: sessions.nameOf(exec.agent?.id),
      label: jobs.labelOf(id),
      ttlMinutes: jobTtlMinutes,
      command: leaseIds.pop(),
    });
    if (!jobs.isLive(id)) settled(id);
    const lease = await offer;
    if (lease?.state === 'active') notes.push(termsOf(lease));
  });
}
