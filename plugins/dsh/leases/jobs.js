// Leases the host's background jobs, and says why when ostler stops one.

import { setTimeout as sleep } from 'node:timers/promises';
import { currentResult } from '../core/cli.js';
import { Jobs, startedJobId } from '../core/host.js';
import { minutes } from '../core/settings.js';
import { remark, termsOf, whyEnded } from '../core/text.js';

const KIND = 'job';
const SPAWN_MS = 5000;
/** Nobody asked for these, so they wake the agent. */
const SURPRISES = ['ttl', 'memory_cap', 'memory_pressure'];
/** The model has the result of these. */
const OWN_TOOLS = ['job_kill', 'lease_release', 'lease_sweep'];

const SETTINGS = { jobTtlMinutes: minutes(360) };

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
    const lease = command && (await bridge.unlessDown(bridge.request('list', { id: command })))?.leases[0];
    if (lease?.state === 'active' && lease.policy === 'pinned') {
      notes.push(`lease ${lease.id} is pinned, so its command runs on. lease_release with force ends it.`);
    }
  }

  /**
   * Asked for, since a job may end before the daemon has said that it is being stopped.
   * @param {import('../types.js').Agent} agent
   * @param {string} id
   */
  async function explain(agent, id) {
    const command = unexplained.get(agent)?.get(id);
    unexplained.get(agent)?.delete(id);
    if (!command || !bridge.isReady) return [];
    return whyEnded(await currentResult(command, '--budget=0').catch(() => undefined));
  }

  ctx.inject(['jobs'], (scope) => {
    jobs = new Jobs(scope);
    // Later, so that a `job_kill` that caused this is reported first.
    part.attempt(() => jobs?.onSettled((id) => setImmediate(settled, id)));
    scope.effect(() => () => void (jobs = undefined));
  });

  resources.closeWith(KIND, async (id, { reason = '', by = '', explanation }) => {
    // The host itself is stopping it, and knows whether to tell the model.
    if (reason === 'cancelled') return;
    // The keeper stops the command. The host would send no notice of a job that we had it kill.
    if (SURPRISES.includes(reason) && leased.get(id)) return;
    const owner = jobs?.isLive(id) ? jobs.ownerOf(id) : undefined;
    await jobs?.stop(id);
    if (owner && explanation && reason !== 'session_end' && !OWN_TOOLS.includes(by)) {
      notices.tell(owner, `Background job ${id} has ended. ${explanation}`);
    }
  });

  calls.observe(part, async ({ exec, jobId, leaseIds, spawned, notes }, result) => {
    if (exec.name === 'job_kill' && !result.isError) await killed(Object(exec.arguments).job_id, notes);
    // The host sends no notice of a job that ends while the model waits for it.
    if (exec.name === 'job_output' && exec.agent && Object(result.value).job?.finishedAt !== undefined) {
      notes.push(...(await explain(exec.agent, Object(exec.arguments).job_id)));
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
      notices.amend(agent, id, async () => (await explain(agent, id)).map(remark));
    }
    const offer = resources.offer({
      kind: KIND,
      reference: id,
      session: sessions.nameOf(exec.agent?.id),
      label: jobs.labelOf(id),
      ttlMinutes,
      command,
    });
    if (!jobs.isLive(id)) settled(id);
    const lease = await offer;
    if (lease?.state === 'active') notes.push(termsOf(lease));
  });
}
