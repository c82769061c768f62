// Every script, bare and under `exec` and `run`.

import { testPairs } from './harness/callers.mjs';
import { destinationsOf, scripts } from './harness/corpus.mjs';

const SCRIPTS_IN_A_TEST = 25;

for (let start = 0; start < scripts.length; start += SCRIPTS_IN_A_TEST) {
  const some = scripts.slice(start, start + SCRIPTS_IN_A_TEST);
  testPairs(
    `scripts ${start + 1} to ${start + some.length} of ${scripts.length}`,
    some.flatMap((script) => destinationsOf(script).map((destination) => [script, destination])),
  );
}
