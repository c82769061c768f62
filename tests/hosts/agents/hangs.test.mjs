// These sit out a time limit, so they have a file of their own, which runs beside the others.

import assert from 'node:assert/strict';
import { exists, HOSTS, testOn } from './harness/index.mjs';
import { install, replace } from './harness/installs.mjs';

/** Each wait is the same, so it hangs only before a command. */
const HANGS = `#!/bin/sh
[ "$3" = --may-lease ] || grep -q -e PreToolUse -e BeforeTool || exit 0
exec sleep 300
`;

testOn(HOSTS, 'an ostler that hangs holds up a command only for a while', async (agent, world) => {
  const { file, link } = await install(world, 'ostler');
  await world.run([link, 'setup', agent.host.name]);
  await agent.run([() => replace(file, HANGS), agent.shell('touch ran')]);
  assert.ok(exists(world, 'ran'));
});
