// The folder that isolate.mjs prepared for this test file.

import fs from 'node:fs';
import path from 'node:path';

const stage = process.env.OSTLER_TEST_STAGE;
const isIsolated = stage && fs.readFileSync('/proc/1/cmdline', 'utf8').includes(stage);

// The harness kills every process that it can see, so it must never load outside the namespaces.
if (!isIsolated) throw new Error('run the host tests with `scripts/test hosts`');

export const worldsFolder = path.join(stage, 'worlds');

/**
 * Where to write a file, such as a screenshot, that should be kept in target/host-tests/.
 * @param {string} name
 */
export function artifactPath(name) {
  return path.join(stage, 'artifacts', name);
}

/**
 * A place for what the tests of this file share.
 * @param {string} name
 */
export function cachePath(name) {
  return path.join(stage, 'cache', name);
}
