// `logs` on what Claude Code's commands write to files.

import assert from 'node:assert/strict';
import { claude, eventually, testOn, told } from './harness/index.mjs';

testOn([claude], 'logs shows the file of a background task, and that of a redirected server', async (agent, world) => {
  await agent.setUp();
  world.write('task.sh', 'echo task-$((6 * 7)); until [ -e done ]; do sleep 0.05; done');
  world.write('api.sh', 'echo api-$((6 * 7)); exec sleep 302');
  const ids = [];
  await agent.run([
    claude.shell('sh task.sh', { run_in_background: true }),
    agent.shell('sh api.sh >api.log 2>&1 &'),
    () =>
      eventually(async () => {
        const { leases } = await world.ostler('list');
        ids.splice(0, 2, ...['task.sh', 'api.sh'].map((name) => leases.find(({ label }) => label.includes(name))?.id));
        const [task, api] = [await world.ostler('logs', ids[0]), await world.ostler('logs', ids[1])];
        assert.match(task.output, /^==> \/\S+\.output <==\ntask-42\n$/);
        assert.equal(api.output, `==> ${world.work}/api.log <==\napi-42\n`);
        world.write('ids', ids.join(' '));
      }),
    agent.shell('for id in $(cat ids); do ostler logs $id --tail 1; done'),
    (request) => assert.match(told(request), /\.output <==\ntask-42\n==> \S+\/api\.log <==\napi-42/),
    // Claude Code does not exit while it has a task.
    () => void world.write('done', ''),
  ]);
});
