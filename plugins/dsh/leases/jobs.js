// Leases the host's background jobs, and says why when ostler stops one.

import { setTimeout as sleep } from 'node:timers/promises';
import { Jobs, startedJobId } from '../core/host.js';
import { minutes } from '../core/settings.js';
import { remark } from '../core/words.js';
import { DEFAULTS } from '../definitions.js';

const KIND = 'job';
const SPAWN_MS = 5000;

const SETTINGS = { jobTtlMinutes: minutes(DEFAULTS.jobTtlMinutes) };

/** @param {import('../plugin.js').Plugin} plugin */
export function apply({ ctx, part, settings, bridge, calls, notices, resources, sessions }) {
  let ttlMinutes = 0;
  settings.follow(part, SETTINGS, (config) => (ttlMinutes = config.jobTtlMinutes), { jobTtlMinutes: 0 });
  /** @type {Jobs | undefined} Its jobs end with the service. */
  let jobs;
  /** @type {Map<string, string | undefined>} by job, the lease of the command behind it */
  const leased = new Map();
  /** @type {WeakMap<import('../types.js').Agent, Map<string, string>>} the same, until its end is told */
  const unexplained = new WeakMap();

  /** @param {string} id */
  function settled(id) {
    if (leased.delete(id)) void resources.gone(KIND, id);
  }

  /**
   * @param {string} id
   * @param {string[]} notes
   */
  async function killed(id, notes) {
    const command = leased.get(id);
    leased.delete(id);
    await resources.gone(KIND, id, 'job_kill');
    const note = command && (await bridge.describe(command)).outlives_kill;
    if (note) notes.push(note);
  }

  /**
   * Asked for, since a job may end before the daemon has said that it is being stopped.
   * @param {import('../types.js').Agent} agent
   * @param {string} id
   * @returns {Promise<{why: string, leaseId: string} | undefined>}
   */
  async function explain(agent, id) {
    const command = unexplained.get(agent)?.get(id);
    unexplained.get(agent)?.delete(id);
    if (!command) return undefined;
    /** @type {import('../types.js').Ending | undefined} */
    const ending = await bridge.unlessDown(bridge.request('plugin.ending', { id: command }));
    return ending?.why ? { why: ending.why, leaseId: command } : undefined;
  }

  ctx.inject(['jobs'], (scope) => {
    jobs = new Jobs(scope);
    // Later, so that a `job_kill` that caused this is reported first.
    part.attempt(() => jobs?.onSettled((id) => setImmediate(settled, id)));
    scope.effect(() => () => void (jobs = undefined));
  });

  resources.closeWith(KIND, async (id, { job }) => {
    if (job?.action === 'leave' || (job?.action === 'stop_unless_command' && leased.get(id))) return;
    const owner = jobs?.isLive(id) ? jobs.ownerOf(id) : undefined;
    await jobs?.stop(id);
    if (owner && job?.notice) notices.tell(owner, job.notice);
  });

  calls.observe(part, async ({ exec, jobId, leaseIds, spawned, notes }, result) => {
    if (exec.name === 'job_kill' && !result.isError) await killed(Object(exec.arguments).job_id, notes);
    // The host sends no notice of a job that ends while the model waits for it.
    if (exec.name === 'job_output' && exec.agent && Object(result.value).job?.finishedAt !== undefined) {
      const explained = await explain(exec.agent, Object(exec.arguments).job_id);
      if (explained) {
        notes.push(explained.why);
        notices.toldByResult(exec, explained.leaseId);
      }
    }
    const id = jobId ?? startedJobId(result);
    if (id === undefined || leased.has(id) || !jobs) return;
    // A shell tool may answer while its sandbox is still being prepared.
    if ('command' in Object(exec.arguments) && jobs.isLive(id)) {
      await Promise.race([spawned.promise, sleep(SPAWN_MS, undefined, { ref: false })]);
    }
    const command = leaseIds.pop();
    leased.set(id, command);
    // `run_command` adds more than this to the notices of its own jobs.
    if (command && exec.agent && jobId === undefined) {
      const { agent } = exec;
      unexplained.set(agent, (unexplained.get(agent) ?? new Map()).set(id, command));
      notices.amend(agent, id, async () => {
        const explained = await explain(agent, id);
        return { leaseId: explained?.leaseId, lines: explained ? [remark(explained.why)] : [] };
      });
    }
    const offer = resources.offer({
      kind: KIND,
      reference: id,
      session: sessions.nameOf(exec.agent?.id),
      label: jobs.labelOf(id),
      // Only a command shows whether it is idle.
      ttlMinutes: command ? ttlMinutes : 0,
      command,
    });
    if (!jobs.isLive(id)) settled(id);
    const lease = await offer;
    const terms = lease && (await bridge.describe(lease.id)).terms;
    if (terms) notes.push(terms);
  });
}
