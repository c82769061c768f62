import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 25;
const TIMEOUT_MS = 30_000;

/**
 * Polls until `probe` returns something truthy, and returns that.
 * @template T
 * @param {string} what completes "timed out waiting for ..."
 * @param {() => T | Promise<T>} probe
 * @param {{timeoutMs?: number}} [options]
 * @returns {Promise<NonNullable<T>>}
 */
export async function waitFor(what, probe, { timeoutMs = TIMEOUT_MS } = {}) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const value = await probe();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`timed out waiting for ${what}`);
    await sleep(POLL_MS);
  }
}

/**
 * Retries assertions until they pass. On timeout it throws their last failure, with its diff.
 * @param {() => unknown} assertions
 * @param {{timeoutMs?: number}} [options]
 */
export async function eventually(assertions, { timeoutMs = TIMEOUT_MS } = {}) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    try {
      await assertions();
      return;
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    await sleep(POLL_MS);
  }
}
