// The part that runs at every change.

import { claude, codex, gemini, opencode, opencode2 } from '../hosts/agents/harness/index.mjs';
import { testPairs } from './harness/callers.mjs';
import { destinationsOf, scripts } from './harness/corpus.mjs';
import { plainOf, suitsHosts, testAgent, testDsh } from './harness/hosts.mjs';

const quick = scripts.filter(({ tags }) => !tags.includes('slow'));
const sample = quick.filter(suitsHosts).filter((_, index) => index % 20 === 0);

testPairs('each quick script, to one destination', quick.map((script) => [script, destinationsOf(script, 1)[0]]));
testAgent(claude, sample);
testDsh(sample);
for (const host of [codex, gemini, opencode, opencode2]) testAgent(host, plainOf(scripts).slice(0, 3));
