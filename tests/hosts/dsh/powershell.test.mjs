// `run_command` with the shell that DSH uses on Windows. PowerShell itself is the real one.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { runCommand, test } from '../harness/index.mjs';
import { leaseOf, startWithPlugin, withSettings } from '../harness/plugin.mjs';

const patch = [
  { id: 'bash-sandbox', disabled: true },
  { id: 'pwsh-sandbox', disabled: false },
  ...withSettings({ waitMsBeforeAsync: 600_000 }),
];

test('the model is told of PowerShell, and its commands run and are leased under their own text', async (world) => {
  const { use, session } = await startWithPlugin(world, { patch, mode: 'danger-full-access' });
  const script = `Set-Content made 'a "b"'; 2 + 3; exit 4`;
  // PowerShell takes long enough to start that a crowded machine may keep it waiting.
  assert.match(await use(runCommand(script)), /^```\n5\n```\n(\[ostler: .* for a processor, .*\n)?\[exit code: 4\]$/);
  assert.equal(fs.readFileSync(path.join(world.work, 'made'), 'utf8'), 'a "b"\n');
  assert.equal((await leaseOf(world, script, 'closed')).session, session);

  const { system, schemas } = world.model.requests.at(-1);
  assert.match(system, /^run_command takes PowerShell script text.*Get-FileHash/m);
  assert.match(schemas.run_command.description, /^Run a PowerShell/);
});
