// Every script through Claude Code, and those whose result is the same each time through the other hosts.

import { claude, codex, gemini, opencode, opencode2 } from '../hosts/agents/harness/index.mjs';
import { scripts } from './harness/corpus.mjs';
import { suitsHosts, testAgent } from './harness/hosts.mjs';

const suitable = scripts.filter(suitsHosts);

testAgent(claude, suitable);

// These hosts join the two streams in the order in which they happen to read them, and cut long output likewise.
const plain = suitable
  .filter(({ name, tags }) => tags.length === 0 && !name.startsWith('generated'))
  .map((script) => ({ ...script, text: `exec 2>&1; ${script.text}` }));
for (const host of [codex, gemini, opencode, opencode2]) testAgent(host, plain);
