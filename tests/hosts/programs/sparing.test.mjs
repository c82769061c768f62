// What holds a person's state, or serves their other programs, outlives the agent that happened to start it.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import { once } from 'node:events';
import { appears, eventually, findProcess, PACKAGES, session, sh, test, waitFor } from './harness.mjs';

const SUPERVISOR = `[supervisord]
[unix_http_server]
file=%(here)s/socket
[supervisorctl]
serverurl=unix://%(here)s/socket
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
[program:app]
command=sh app.sh
autostart=false
`;

for (const [name, byAgent, byPerson] of [
  ['pm2', 'pm2 list', 'pm2 start app.sh'],
  ['pueue', 'pueued -d; until pueue status; do sleep 0.1; done', 'pueue add sh app.sh'],
  ['zellij', 'zellij attach --create-background work', 'until zellij --session work run -- sh app.sh; do sleep 0.1; done'],
  ['supervisord', 'supervisord -c supervisord.conf', 'until supervisorctl -c supervisord.conf start app; do sleep 0.1; done'],
  ['dtach', 'dtach -n socket sh', 'echo sh app.sh | dtach -p socket'],
]) {
  test(`${name}: what the person runs in it outlives the session`, async (world) => {
    world.write('supervisord.conf', SUPERVISOR);
    // dtach gives its commands no variable by which an orphan could be known.
    world.write('app.sh', `${name === 'dtach' ? '' : 'setsid -f '}sleep 302 & exec sleep 301`);
    const agent = await session(world, byAgent);
    await sh(world, byPerson);
    const before = [await appears('sleep 301'), await appears('sleep 302')];

    assert.match(await agent.end(), /spared .*, which others may be using/);
    assert.deepEqual([301, 302].map((seconds) => findProcess(`sleep ${seconds}`)?.pid), before.map(({ pid }) => pid));
    assert.match(await sh(world, 'ostler list'), /system: spared/);
  });
}

for (const [copy, paste] of [
  ['xclip -selection clipboard', 'xclip -selection clipboard -o'],
  ['xsel --clipboard --input', 'xsel --clipboard --output'],
]) {
  test(`what the agent copies with ${copy} can be pasted after it has exited`, async (world) => {
    const screen = world.start(['Xvfb', '-displayfd', '1', '-nolisten', 'unix', '-nolock']);
    world.env.DISPLAY = `:${await waitFor('a display', () => screen.stdout.trim())}`;
    await (await session(world, `echo copied | ${copy} >/dev/null 2>&1`)).end();
    assert.equal(await sh(world, paste), 'copied\n');
  });
}

test("Nx's daemon lingers for the person's watcher, and a release ends it", async (world) => {
  world.write('package.json', '{"name": "root", "workspaces": ["app"]}');
  world.write('nx.json', '{}');
  world.write('.gitignore', 'seen\nnode_modules\n.nx\n');
  world.write('app/package.json', '{"name": "app"}');
  fs.symlinkSync(PACKAGES, `${world.work}/node_modules`);
  Object.assign(world.env, { NX_DAEMON: 'true', NX_SOCKET_DIR: `${world.root}/nx`, NX_NO_CLOUD: 'true' });
  const agent = await session(world, 'nx show projects');
  const daemon = await appears(/daemon\/server\/start\.js/);
  world.start(['nx', 'watch', '--all', '--', 'touch', 'seen']);
  // It may not be watching yet, and it waits for a pause between changes.
  const noticesAChange = () =>
    sh(world, 'for try in $(seq 50); do date +%N >app/index.js; sleep 2; [ -e seen ] && exit; done; false');
  await noticesAChange();

  assert.match(await agent.end(), new RegExp(`left for now .*\\(pid ${daemon.pid}\\) serves`));
  fs.rmSync(`${world.work}/seen`);
  await noticesAChange();
  const [lease] = (await world.ostler('list')).leases;
  assert.match(await sh(world, 'ostler list'), /lingers: .* serves /);
  assert.equal((await world.ostler('release', lease.id)).state, 'closed');
  assert.notEqual(findProcess(/daemon\/server\/start\.js/)?.pid, daemon.pid);
});

const REDIS = 'redis-server --port 7001 --daemonize yes; until redis-cli -p 7001 ping; do sleep 0.05; done';

test('Redis lingers for a client outside the session, and ends by itself once that has gone', async (world) => {
  const agent = await session(world, REDIS);
  const client = net.connect(7001, '127.0.0.1');
  const ping = async () => String((await Promise.all([once(client, 'data'), client.write('PING\r\n')]))[0][0]);
  await ping();
  await agent.end();
  assert.equal(await ping(), '+PONG\r\n');

  client.destroy();
  await waitFor('Redis to end', () => !findProcess(/^\S*redis-server /), { timeoutMs: 90_000 });
  await eventually(async () => assert.deepEqual((await world.ostler('list')).leases, []));
});

test('Postgres lingers whole for one client, and shuts down cleanly when it is released', async (world) => {
  const agent = await session(world, 'initdb --no-sync -A trust data; pg_ctl -D data -o "-p 7001 -k ." -l log -w start');
  const ask = 'echo "select 1;"; until [ -e again ]; do sleep 0.05; done; echo "select 42;"';
  const client = world.start(['bash', '-c', `(${ask}) | psql -At -h 127.0.0.1 -p 7001 postgres`]);
  await waitFor('the first answer', () => client.stdout);
  await agent.end();
  world.write('again', '');
  assert.equal((await client.exited()).stdout, '1\n42\n');
  await sh(world, 'psql -h 127.0.0.1 -p 7001 -c "select 1" postgres');

  await world.ostler('release', (await world.ostler('list')).leases[0].id);
  await eventually(async () => assert.match(await sh(world, 'pg_controldata data'), /state: +shut down/));
});

test('a server that forks for each connection keeps its listener', async (world) => {
  const server = `import socketserver as s
class Echo(s.StreamRequestHandler):
    def handle(self): self.wfile.write(b'hello'); self.rfile.read()
s.ForkingTCPServer(('127.0.0.1', 7004), Echo).serve_forever()`;
  world.write('server.py', server);
  const agent = await session(world, 'python3 server.py & until : </dev/tcp/127.0.0.1/7004; do sleep 0.05; done');
  const greeting = async () => String(await once(net.connect(7004, '127.0.0.1').on('error', () => {}).unref(), 'data'));
  await greeting();
  await agent.end();
  assert.equal(await greeting(), 'hello');
});

test("servers whose only clients are the session's own end with it, and so does a headless browser", async (world) => {
  const agent = await session(
    world,
    `${REDIS}
    ostler start --wait 0s -- redis-cli -p 7001 monitor || true
    node -e "http.createServer((_, reply) => reply.write('<p>' + ' '.repeat(9999), () => fs.writeFileSync('asked', ''))).listen(7002)" &
    until : </dev/tcp/127.0.0.1/7002; do sleep 0.05; done
    setsid -f chromium --headless --no-sandbox --remote-debugging-port=7003 http://127.0.0.1:7002
    until [ -e asked ]; do sleep 0.05; done`,
  );
  assert.doesNotMatch(await agent.end(), /left for now .* serves/);
  await eventually(() => assert.deepEqual([world.ports(), findProcess(/chromium/)], [[], undefined]));
});

test("OpenCode 2: the launcher's conversation gets a server of its own, and the shared one is spared", async (world) => {
  const dryRun = async (...words) => (await world.ostler('run', '--dry-run', '--', 'opencode', ...words)).command;
  assert.equal(await dryRun('run', 'hello'), 'opencode run --standalone hello');
  assert.equal(await dryRun('--continue'), 'opencode --standalone --continue');
  assert.equal(await dryRun('models'), 'opencode models');

  const agent = await session(world, 'opencode service start');
  const service = await appears(/opencode\S* serve --service/);
  await agent.end();
  assert.equal(findProcess(/opencode\S* serve --service/)?.pid, service.pid);
});
