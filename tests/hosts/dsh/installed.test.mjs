// The least that any build has to do, wherever it was installed from.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { bash, runHeadless, test } from '../harness/index.mjs';
import { setUp } from '../harness/plugin.mjs';

test('the binary alone reclaims a leak, and sets up DSH and OpenCode', async (world) => {
  const leak = await world.run(['ostler', 'run', '--', 'sh', '-c', 'setsid sleep 600 & echo $!']);
  assert.equal(fs.existsSync(`/proc/${Number(leak)}`), false);

  await setUp(world, 'headless');
  await runHeadless(world, [bash('echo "[$OSTLER_LEASE]"'), ({ result }) => assert.match(result, /^\[\w{12}\]/)]);

  await world.run(['ostler', 'setup', 'opencode']);
  assert.match(fs.readFileSync(path.join(world.home, '.config/opencode/plugins/ostler.js'), 'utf8'), /tool\.execute\.before/);
});
