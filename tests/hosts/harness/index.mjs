// The harness for tests on the real DSH. harness.test.mjs shows each part in use.

export { openConversation, openPage } from './browser.mjs';
export { findProcess, processes } from './census.mjs';
export { installBundle, runHeadless, startHeadless, startWeb } from './dsh.mjs';
export { bash, call, runCommand, subagent } from './model.mjs';
export { artifactPath } from './stage.mjs';
export { eventually, waitFor } from './wait.mjs';
export { test } from './world.mjs';
