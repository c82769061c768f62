// What the DSH plugin's gate adds to a tool call at the grade `normal`, with a real daemon behind it.
// `scripts/bench gate` puts the release binary on PATH and runs this.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Bridge } from '../plugins/dsh/core/bridge.js';
import { Gate } from '../plugins/dsh/guard/gate.js';

const TARGET_NS = 1000;
const ROUNDS = 15;
const CALLS = { local: 200_000, asking: 200 };
const EXEC = { name: 'bash', callId: 'call-1', arguments: { command: 'make' } };

/**
 * The median over rounds, in nanoseconds. Each call is awaited, as the host awaits it.
 * @param {number} calls
 * @param {() => Promise<unknown>} call
 */
async function timeOf(calls, call) {
  const times = [];
  for (let round = 0; round < ROUNDS; round += 1) {
    const began = process.hrtime.bigint();
    for (let done = 0; done < calls; done += 1) await call();
    times.push(Number(process.hrtime.bigint() - began) / calls);
  }
  return times.sort((a, b) => a - b)[ROUNDS >> 1];
}

/** @param {Bridge} bridge */
async function measure(bridge) {
  const neverLow = { warn_free_bytes: 0, critical_free_bytes: 0, warn_commit_bytes: 0, critical_commit_bytes: 0 };
  const gate = new Gate(bridge, { nameOf: () => bridge.session });
  gate.setRules(neverLow);
  const next = async () => ({ kind: 'allow' });
  bridge.start();
  await bridge.unlessDown(once(bridge, 'ready'));
  // It rejects without a daemon, when the gate would be open for the wrong reason.
  await bridge.request('ping');
  return {
    bare: await timeOf(CALLS.local, next),
    gated: await timeOf(CALLS.local, () => gate.admit(EXEC).then(next)),
    asking: await timeOf(CALLS.asking, () => bridge.request('gate', { tool: EXEC.name })),
  };
}

const home = fs.mkdtempSync(path.join(os.tmpdir(), 'ostler-bench-'));
process.env.OSTLER_HOME = home;
const bridge = new Bridge();
try {
  const { bare, gated, asking } = await measure(bridge);
  console.log(`Gate at normal: ${gated.toFixed(0)} ns a call (target: under ${TARGET_NS} ns)`);
  console.log(`The call with no gate: ${bare.toFixed(0)} ns`);
  console.log(`Asking the daemon, as at warn and critical: ${(asking / 1000).toFixed(0)} µs`);
  if (gated >= TARGET_NS) process.exitCode = 1;
} finally {
  const wasConnected = bridge.isReady;
  bridge.stop();
  if (wasConnected) execFileSync('ostler', ['daemon', 'stop']);
  fs.rmSync(home, { recursive: true });
}
