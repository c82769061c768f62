// ostler's own commands, typed by a model inside its host's sandbox.

import assert from 'node:assert/strict';
import { codex, exists, testOn } from './harness/index.mjs';

testOn(
  [codex],
  'in the sandbox exec runs its command, and start says why it cannot',
  async (agent, world) => {
    await agent.run([
      agent.shell('ostler exec -- sh -c "touch made; echo relayed; exit 3" | cat; echo "status ${PIPESTATUS[0]}"'),
      ({ result }) => assert.match(result, /^relayed\n(ostler: warning: .*\n)?status 3$/m),
      agent.shell('ostler start -- touch started 2>&1; echo "status $?"'),
      ({ result }) => assert.match(result, /\(os error \d+\).*a sandbox.*\nstatus 125$/m),
    ]);
    assert.deepEqual([exists(world, 'made'), exists(world, 'started')], [true, false]);
  },
  { isSandboxed: true },
);
