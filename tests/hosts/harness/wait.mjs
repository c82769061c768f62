import { setTimeout as sleep } from 'node:timers/promises';

const TIMEOUT_MS = 30_000;

/**
 * The longer a wait has lasted, the less often it looks, since looking takes the processor from the host.
 * @param {number} began
 */
function pause(began) {
  return sleep(Math.min(20 + (performance.now() - began) / 6, 200));
}

/**
 * Polls until `probe` returns something truthy, and returns that.
 * @template T
 * @param {string} what completes "timed out waiting for ..."
 * @param {() => T | Promise<T>} probe
 * @param {{timeoutMs?: number}} [options]
 * @returns {Promise<NonNullable<T>>}
 */
export async function waitFor(what, probe, { timeoutMs = TIMEOUT_MS } = {}) {
  const began = performance.now();
  for (;;) {
    const value = await probe();
    if (value) return value;
    if (performance.now() > began + timeoutMs) throw new Error(`timed out waiting for ${what}`);
    await pause(began);
  }
}

/**
 * Retries assertions until they pass. On timeout it throws their last failure, with its diff.
 * @param {() => unknown} assertions
 * @param {{timeoutMs?: number}} [options]
 */
export async function eventually(assertions, { timeoutMs = TIMEOUT_MS } = {}) {
  const began = performance.now();
  for (;;) {
    try {
      await assertions();
      return;
    } catch (error) {
      if (performance.now() > began + timeoutMs) throw error;
    }
    await pause(began);
  }
}
