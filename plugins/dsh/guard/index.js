// The guard: its settings, the limits on each command, `resource_guard`, and the pill's routes.

import { defineTool } from '@deepseek-ai/dsh-tools';
import z from '@deepseek-ai/schemastery';
import { milliseconds } from '../core/settings.js';
import { warn } from '../core/text.js';
import { serve } from '../core/web.js';
import { parametersOf, refuseUnknown } from '../core/words.js';
import { RESOURCE_GUARD } from '../definitions.js';
import { Gate } from './gate.js';
import { collectHeap, MEBIBYTE, Readings } from './readings.js';

const SHORTEST_PILL_INTERVAL_MS = 500;
const LARGEST = 2 ** 31 - 1;
const amount = () => z.number().min(0).max(LARGEST);
const whole = () => z.natural().max(LARGEST);
const names = () => z.array(z.string()).default(/** @type {never} */ (undefined));

// What has no default here takes it from ostler's own settings, which scale with the machine.
const SETTINGS = {
  enabled: z.boolean().default(true),
  warnFreeMemoryMb: amount(),
  criticalFreeMemoryMb: amount(),
  warnCommitMb: amount(),
  criticalCommitMb: amount(),
  escalateSamples: whole(),
  recoverSamples: whole(),
  sampleIntervalMs: whole(),
  warnDelayMs: whole(),
  criticalDelayMs: whole(),
  denyHeavyOnWarn: z.boolean(),
  denyHeavyOnCritical: z.boolean(),
  heavyTools: names(),
  heavyPatterns: names(),
  priority: z.union(['below-normal', 'unchanged']).default('below-normal'),
  limitCores: whole().default(0),
  commandMemoryMb: whole().default(0),
  showStatusPill: z.boolean().default(true),
  statusPillIntervalMs: milliseconds(2000),
};

/** @typedef {import('../types.js').SettingsOf<typeof SETTINGS>} Config */

/** @param {import('../plugin.js').Plugin} plugin */
export function apply({ ctx, part, settings, bridge, sessions, spawns }) {
  const gate = new Gate(bridge, sessions);
  ctx.on('tools/pre-execute', async (exec, next) => {
    const refusal = await part.attemptAsync(() => gate.admit(exec));
    if (refusal) throw refusal;
    return next();
  });

  const readings = new Readings(bridge);
  const { name, description } = RESOURCE_GUARD;
  const parameters = parametersOf(RESOURCE_GUARD);
  const tool = defineTool({
    name,
    description,
    parameters,
    output: {
      schema: { type: 'json' },
      render: (_args, guard) => [{ type: 'text', text: JSON.stringify(guard) }],
    },
    async execute(args) {
      refuseUnknown(name, args, parameters);
      return (await readings.take()).guard;
    },
  });
  let intervalMs = 0;
  /** @type {Record<string, import('../core/web.js').Route>} */
  const routes = {
    '/stats': { method: 'GET', answer: async () => ({ ok: true, ...(await readings.take()), intervalMs }) },
    '/gc': { method: 'POST', answer: async () => ({ ok: true, freedMb: collectHeap() }) },
  };
  const offerTool = switchable(() => ({ dispose: ctx.tools.register(tool) }));
  const offerRoutes = switchable(() => serve({ ctx, part }, '/rampart/api', routes));

  settings.follow(part, SETTINGS, (config) => {
    gate.setRules(config.enabled ? rulesIn(config) : undefined);
    spawns.commandOptions = config.enabled ? limitsIn(config) : [];
    intervalMs = Math.max(config.statusPillIntervalMs, SHORTEST_PILL_INTERVAL_MS);
    offerTool(config.enabled);
    offerRoutes(config.enabled && config.showStatusPill);
  });
}

/** @param {() => {dispose(): unknown}} start */
function switchable(start) {
  /** @type {{dispose(): unknown} | undefined} */
  let started;
  return (/** @type {boolean} */ isOn) => {
    if (!isOn) started?.dispose();
    started = isOn ? (started ?? start()) : undefined;
  };
}

/** @param {Config} config */
function rulesIn(config) {
  /** @param {number | undefined} megabytes */
  const bytes = (megabytes) => megabytes && Math.round(megabytes * MEBIBYTE);
  return {
    warn_free_bytes: bytes(config.warnFreeMemoryMb),
    critical_free_bytes: bytes(config.criticalFreeMemoryMb),
    warn_commit_bytes: bytes(config.warnCommitMb),
    critical_commit_bytes: bytes(config.criticalCommitMb),
    escalate_samples: config.escalateSamples,
    recover_samples: config.recoverSamples,
    sample_interval_ms: config.sampleIntervalMs,
    warn_delay_ms: config.warnDelayMs,
    critical_delay_ms: config.criticalDelayMs,
    deny_on_warn: config.denyHeavyOnWarn,
    deny_on_critical: config.denyHeavyOnCritical,
    heavy_tools: config.heavyTools,
    heavy_patterns: config.heavyPatterns,
  };
}

/** @param {Config} config */
function limitsIn({ priority, limitCores, commandMemoryMb }) {
  if (limitCores > 0 && process.platform === 'darwin') warn('limitCores has no effect on macOS');
  return [
    ...(priority === 'below-normal' ? ['--low-priority'] : []),
    ...(limitCores > 0 ? [`--cores=${limitCores}`] : []),
    ...(commandMemoryMb > 0 ? [`--memory=${commandMemoryMb}M`] : []),
  ];
}
