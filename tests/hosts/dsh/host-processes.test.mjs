// What DSH starts for itself or for the person, and not for the model.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { bash, call, findProcess, test, waitFor } from '../harness/index.mjs';
import { started, startInWorkspace, UNCONFINED } from '../harness/plugin.mjs';

test("the person's terminal in the sidebar has no lease, and a model cannot end it", async (world) => {
  const { host, session, use, ask } = await startInWorkspace(world, { env: { SHELL: '/bin/bash' } });
  await use(bash('true'));
  world.write(path.join(world.home, '.bashrc'), 'sleep 601\n');
  await host.rpc('terminal.create', undefined, { agentId: session, request: { id: 'mine', cols: 80, rows: 24 } });
  const { pid } = await started('sleep 601');
  assert.doesNotMatch(fs.readFileSync(`/proc/${pid}/environ`, 'utf8'), /OSTLER_LEASE=/);
  assert.deepEqual((await world.ostler('list')).leases, []);
  await ask('lease_sweep', { sessionId: session });
  assert.ok(findProcess('sleep 601'));
});

test("the host's own calls of git and rg are not among the recently closed", async (world) => {
  await world.run(['git', 'init', '--quiet']);
  const git = `#!/bin/sh\necho "$OSTLER_LEASE" >>${world.root}/git-calls\nexec /usr/bin/git "$@"\n`;
  const PATH = `${path.dirname(world.write(path.join(world.root, 'stubs/git'), git, 0o755))}:${world.env.PATH}`;
  const { use, ask } = await startInWorkspace(world, { ...UNCONFINED, env: { PATH } });
  await use(bash('echo needle >notes'));
  assert.match(await use(call('grep', { pattern: 'needle' })), /notes/);
  await waitFor('the host to call git', () => fs.existsSync(`${world.root}/git-calls`));
  assert.match(fs.readFileSync(`${world.root}/git-calls`, 'utf8'), /^\w{12}$/m);

  for (const { leases } of [await ask('lease_list', { all: true }), await world.ostler('list', '--all')]) {
    assert.deepEqual(leases.filter(({ state }) => state === 'closed').map(({ label }) => label), ['echo needle >notes']);
  }
});
