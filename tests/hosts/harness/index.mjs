// The harness for tests on the real DSH. dsh/harness.test.mjs shows each part in use.

import { test as nodeTest } from 'node:test';
import { testOn } from './dsh.mjs';

export { openConversation, openPage } from './browser.mjs';
export { findProcess, processes } from './processes.mjs';
export { installBundle, runHeadless, startHeadless, startWeb } from './dsh.mjs';
export { bash, call, runCommand, subagent } from './model.mjs';
export { artifactPath } from './stage.mjs';
export { eventually, waitFor } from './wait.mjs';
export { testOn };

export const test = testOn('unpacked');

/**
 * Makes controls of the tests that `declare` would declare. A control tests DSH or this harness, and
 * not ostler, so its result changes only when they do.
 * @param {typeof test} declare
 * @returns {typeof test}
 */
export function controls(declare) {
  if (process.env.OSTLER_TEST_CONTROLS === '1') return declare;
  return (name) => void nodeTest(name, { skip: 'a control; set OSTLER_TEST_CONTROLS=1' });
}

/** How commands can be confined, each on the DSH that has it. */
export const SANDBOXES = {
  bubblewrap: { test, options: { sandbox: 'bubblewrap' } },
  'Landlock on rc.8': { test: testOn('rc.8'), options: { sandbox: 'landlock' } },
};

/** Where a process can outlive the call that started it. The bubblewrap of 0.2.1 has a pid namespace. */
export const LEAKY_MODES = {
  'full access': { test, options: { mode: 'danger-full-access' } },
  'bubblewrap on rc.8': { test: testOn('rc.8'), options: { sandbox: 'bubblewrap' } },
  'Landlock on rc.8': SANDBOXES['Landlock on rc.8'],
};
