// A stop gives each program one TERM and the time to save.

import assert from 'node:assert/strict';
import path from 'node:path';
import { appears, exists, findProcess, read, session, sh, test, waitFor } from './harness.mjs';

test('Redis finishes a save that outlasts the grace period, and the launcher does not wait for it', async (world) => {
  const agent = await session(
    world,
    `redis-server --port 7001 --daemonize yes --enable-debug-command yes --rdb-key-save-delay 5000 --rdbcompression no
    until redis-cli -p 7001 debug populate 1200 key 20000; do sleep 0.05; done`,
  );
  assert.match(await agent.end(), /redis-server \(pid \d+\) is still saving/);
  assert.ok(!exists(world, 'dump.rdb'));
  await waitFor('Redis to end', () => !findProcess(/^\S*redis-server /));
  assert.match(await sh(world, 'redis-check-rdb dump.rdb'), /1200 keys read/);
});

test('a save that computes with its file open is not cut short', async (world) => {
  world.write(
    'app.py',
    `import signal, time
def save(*_):
    with open('saved', 'w') as file:
        end = time.monotonic() + 6
        while time.monotonic() < end: pass
        file.write('whole')
    exit()
signal.signal(signal.SIGTERM, save)
open('up', 'w').close()
signal.pause()`,
  );
  await (await session(world, 'python3 app.py & until [ -e up ]; do sleep 0.05; done')).end();
  await waitFor('the app to end', () => !findProcess('python3 app.py'));
  assert.equal(read(world, 'saved'), 'whole');
});

const SAVES_ON_FIRST_TERM = `const fs = require('fs');
let isSaving = false;
process.on('SIGTERM', () => {
  if (isSaving) process.exit(1);
  isSaving = true;
  setTimeout(() => { fs.appendFileSync('saves', 'saved\\n'); process.exit(); }, 400);
});
setInterval(() => {}, 1000);
fs.writeFileSync('up', '');`;

for (const runner of [
  'npm --script-shell bash start',
  'npm --script-shell dash start',
  'timeout 300 node app.js',
  'node --watch app.js',
]) {
  test(`an app that quits on a second TERM saves beneath ${runner}`, async (world) => {
    world.write('app.js', SAVES_ON_FIRST_TERM);
    world.write('package.json', '{"scripts": {"start": "node app.js"}}');
    for (let round = 0; round < 4; round++) {
      const { id } = JSON.parse(await sh(world, `rm -f up; ostler start --json --wait 0s -- ${runner} || true`));
      await waitFor('the app', () => exists(world, 'up'));
      await world.ostler('release', id);
    }
    assert.equal(read(world, 'saves'), 'saved\n'.repeat(4));
  });
}

const HOG = `#!/bin/sh\npython3 -c "import time; held = [b'x' * 2 ** 20 for _ in range(400)]; time.sleep(60)"\n`;

test('git drops its lock when its hook goes over the memory cap', async (world) => {
  await sh(world, 'git init -q; git config user.name a; git config user.email a@b; echo 1 >file; git add file');
  await sh(world, 'git commit -qm first; echo 2 >file');
  world.write('.git/hooks/pre-commit', HOG, 0o755);
  const result = JSON.parse(await sh(world, 'ostler start --json --memory 100M -- git commit -am second || true'));
  assert.equal(result.stopped_by, 'memory_cap');
  await waitFor('git to end', () => !findProcess(/^git commit/));
  assert.ok(!exists(world, '.git/index.lock'));
});

test('a script whose step goes over the cap runs its trap, and not its next step', async (world) => {
  world.write('hog', HOG.replace('python3', 'exec python3'), 0o755);
  await sh(world, `ostler start --memory 100M -- bash -c 'trap "touch tidied" EXIT; ./hog; touch next' || true`);
  await waitFor('its trap', () => exists(world, 'tidied'));
  assert.ok(!exists(world, 'next'));
});

const server = (text) =>
  `require('http').createServer((_, reply) => { console.log('asked'); reply.end('${text}'); }).listen(7001);`;

// As honcho does, it gives its server a process session of its own.
const DETACHING_RUNNER = `const app = require('child_process').spawn('node', ['app.js'], { detached: true });
process.on('SIGTERM', () => app.kill());`;

function answers(text) {
  const ask = () => fetch('http://127.0.0.1:7001', { headers: { connection: 'close' } }).then((reply) => reply.text());
  return waitFor(`the answer ${text}`, async () => (await ask().catch(() => '')) === text);
}

for (const [runner, reloads] of [
  ['nodemon app.js', true],
  ['npm run dev', true],
  ['tsx watch app.js', true],
  ['echo app.js | entr -nr node app.js', true],
  ['concurrently "node app.js"', false],
  ['node app.js | tee app.log', false],
  ['supervisord -c supervisord.conf --nodaemon', false],
  ['node detaching-runner.js', false],
]) {
  test(`a person's pin on the port of \`${runner}\` holds${reloads ? ', across reloads' : ''}`, async (world) => {
    world.write('app.js', server('first'));
    world.write('package.json', '{"scripts": {"dev": "nodemon app.js"}}');
    world.write('supervisord.conf', '[supervisord]\n[program:app]\ncommand=node app.js\nautorestart=false\n');
    world.write('detaching-runner.js', DETACHING_RUNNER);
    const reload = async (text) => {
      if (!reloads) return;
      const save = () => world.write(path.join(world.work, 'app.js'), server(text));
      save();
      // A runner may start its program before it watches the files.
      const again = setInterval(save, 8000);
      await answers(text).finally(() => clearInterval(again));
    };
    const agent = await session(world, `setsid -f sh -c 'sleep 301 & ${runner}' >log 2>&1`);
    await answers('first');
    await appears('sleep 301');
    const pin = await world.ostler('register', '--port', '7001', '--pin');
    await reload('second');

    assert.match(await agent.end(), /spared|reclaimed/);
    assert.equal(findProcess('sleep 301'), undefined);
    await reload('third');
    for (let round = 0; round < 3; round++) await answers(reloads ? 'third' : 'first');
    await world.ostler('release', '--force', pin.id);
    await waitFor('all of it to end', async () => (await world.ostler('list')).leases.length === 0);
    assert.deepEqual(world.ports(), []);
  });
}
