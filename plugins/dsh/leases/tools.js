// The five `lease_*` tools.

import { defineTool } from '@deepseek-ai/dsh-tools';
import { change, everyLease } from './requests.js';
import { register } from './register.js';

const MAX_LISTED = 200;
const LEASE_ID = /** @type {const} */ ({
  type: 'string',
  required: true,
  description: 'From lease_list, or from a tool result.',
});
const output = /** @type {const} */ ({
  schema: { type: 'string' },
  /** @type {(args: unknown, text: string) => [{type: 'text', text: string}]} */
  render: (_args, text) => [{ type: 'text', text }],
});

/** @typedef {import('../types.js').Lease} Lease */

/** @param {import('../plugin.js').Plugin} plugin */
export function apply(plugin) {
  const { ctx, bridge, sessions } = plugin;
  /** @param {import('../types.js').ToolExecution} exec */
  const sessionOf = (exec) => sessions.nameOf(exec.agent?.id);
  /** @param {import('../types.js').ToolExecution} exec */
  const askedBy = (exec) => ({ asker: sessionOf(exec), by: exec.name });

  const tools = [
    defineTool({
      name: 'lease_list',
      description:
        'List what this session has running: commands, background jobs, servers and browser ' +
        'tabs. Each has a lease, and is reclaimed when the session ends or the lease expires.',
      parameters: {
        all: { type: 'boolean', description: 'Include other sessions, and recently closed leases.' },
      },
      output,
      async execute({ all }, exec) {
        /** @type {Lease[]} */
        const leases = all
          ? await everyLease(bridge, sessionOf(exec))
          : (await bridge.request('list', { session: sessionOf(exec) })).leases;
        return JSON.stringify(listing(leases));
      },
    }),
    defineTool({
      name: 'lease_register',
      description:
        'Lease a process or port, so that it can be pinned or released on its own. Shell ' +
        'commands, jobs and tabs already have leases. A custom lease is a reminder for the user.',
      parameters: {
        kind: { type: 'string', enum: ['process', 'port', 'custom'] },
        pid: { type: 'integer' },
        port: { type: 'integer', description: 'The lease owns the process that listens on it.' },
        label: { type: 'string' },
        ttlMinutes: { type: 'number', description: 'Default 240; 0 for no expiry.' },
      },
      output,
      execute: async (args, exec) => done(await register(plugin, args, exec)),
    }),
    defineTool({
      name: 'lease_pin',
      description:
        'Keep a lease running after this session and DSH have ended. Use it only when the user ' +
        'wants that.',
      parameters: {
        leaseId: LEASE_ID,
        pinned: { type: 'boolean', description: 'Default true; false removes the pin.' },
      },
      output,
      async execute({ leaseId: id, pinned = true }, exec) {
        const { lease, warnings } = await change(bridge, pinned ? 'pin' : 'unpin', { id, ...askedBy(exec) });
        return done(lease, warnings);
      },
    }),
    defineTool({
      name: 'lease_release',
      description: 'Stop everything on a lease, and return once it is gone.',
      parameters: {
        leaseId: LEASE_ID,
        force: { type: 'boolean', description: 'Needed for a pinned or system lease.' },
      },
      output,
      async execute({ leaseId: id, force = false }, exec) {
        return done(await bridge.request('release', { id, force, ...askedBy(exec) }));
      },
    }),
    defineTool({
      name: 'lease_sweep',
      description: "Reclaim the leases that have expired, or all of one session's unpinned leases.",
      parameters: {
        sessionId: { type: 'string', description: 'A session as lease_list names it.' },
      },
      output,
      async execute({ sessionId }, exec) {
        const params = { dry_run: false, session: sessionId || undefined, ...askedBy(exec) };
        /** @type {{leases: Lease[]}} */
        const { leases } = await bridge.request('sweep', params);
        const ok = leases.every(({ state }) => state !== 'failed');
        return JSON.stringify({ ok, ...listing(leases) });
      },
    }),
  ];
  for (const tool of tools) ctx.tools.register(tool);
}

/** @param {Lease[]} leases */
function listing(leases) {
  return { count: leases.length, leases: leases.slice(0, MAX_LISTED).map(withoutBlanks) };
}

/**
 * @param {Lease} lease
 * @param {string[]} [warnings]
 */
function done(lease, warnings = []) {
  return JSON.stringify(withoutBlanks({ ok: lease.state !== 'failed', ...lease, warnings }));
}

/**
 * Empty fields would only cost tokens.
 * @param {object} fields
 */
function withoutBlanks(fields) {
  const entries = Object.entries(fields);
  return Object.fromEntries(entries.filter(([, value]) => value !== null && value.length !== 0));
}
