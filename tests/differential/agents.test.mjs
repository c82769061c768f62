// Every script through Claude Code, and those whose result is the same each time through the other hosts.

import { claude, codex, gemini, opencode, opencode2 } from '../hosts/agents/harness/index.mjs';
import { scripts } from './harness/corpus.mjs';
import { plainOf, suitsHosts, testAgent } from './harness/hosts.mjs';

testAgent(claude, scripts.filter(suitsHosts));

for (const host of [codex, gemini, opencode, opencode2]) testAgent(host, plainOf(scripts));
