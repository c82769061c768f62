// The routes behind the panel.

import assert from 'node:assert/strict';
import { bash, eventually, findProcess, test, testOn } from '../harness/index.mjs';
import { callRoute, leaseIdIn, leaseOf, startWithPlugin, UNCONFINED } from '../harness/plugin.mjs';

const request = (host, route, options) => callRoute(host, `/resource-lease/api/${route}`, options);

test('the routes list, pin, release and sweep', async (world) => {
  const { host, session, use } = await startWithPlugin(world, UNCONFINED);
  const id = leaseIdIn(await use(bash('sleep 601 &')));
  const { ok, leases } = await request(host, 'leases?fresh=1');
  assert.deepEqual([ok, leases.filter(({ state }) => state === 'active').map((lease) => lease.id)], [true, [id]]);

  for (const [pinned, policy] of [[true, 'pinned'], [false, 'session'], [true, 'pinned']]) {
    assert.equal((await request(host, 'pin', { body: { id, pinned } })).ok, true);
    assert.equal((await leaseOf(world, 'sleep 601 &')).policy, policy);
  }
  assert.deepEqual(await request(host, 'sweep', { body: '' }), { status: 200, ok: true, leases: [] });
  assert.equal((await request(host, 'release', { body: { id, force: false } })).status, 409);
  await host.archive(session);
  await eventually(async () => assert.ok((await world.ostler('sessions')).sessions.every((it) => it.id !== session)));
  const refusal = await request(host, 'pin', { body: { id, pinned: false, force: false } });
  assert.deepEqual([refusal.status, refusal.code], [409, 'would_end']);
  assert.ok(findProcess('sleep 601'));
  assert.equal((await request(host, 'release', { body: `\ufeff{"id":"${id}"}\r\n` })).ok, true);
  assert.equal(findProcess('sleep 601'), undefined);
});

testOn('rc.8')('where the host has no login, a caller from elsewhere changes nothing', async (world) => {
  const { host, use } = await startWithPlugin(world, UNCONFINED);
  const id = leaseIdIn(await use(bash('sleep 601 &')));
  const statusOf = async (route, options) => (await request(host, route, options)).status;

  for (const headers of [
    { origin: 'https://other.example' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
    { host: 'other.example' },
    { host: '127.0.0.1.other.example', origin: 'http://127.0.0.1.other.example' },
    { 'sec-fetch-site': 'cross-site' },
  ]) {
    assert.equal(await statusOf('leases', { headers }), 403, JSON.stringify(headers));
    assert.equal(await statusOf('release', { headers, body: { id } }), 403);
  }
  for (const headers of [{ origin: host.url }, { origin: 'dsh-app://app' }, { host: `localhost:${host.port}` }]) {
    assert.equal(await statusOf('leases', { headers }), 200, JSON.stringify(headers));
  }
  assert.ok(findProcess('sleep 601'));
});

test('a caller that the host does not trust, or a bad request, changes nothing', async (world) => {
  const { host, use } = await startWithPlugin(world, UNCONFINED);
  const id = leaseIdIn(await use(bash('sleep 601 &')));
  const statusOf = async (route, options) => (await request(host, route, options)).status;

  for (const headers of [{ cookie: '' }, { origin: 'https://other.example' }, { host: 'other.example' }]) {
    assert.equal(await statusOf('leases', { headers }), 403, JSON.stringify(headers));
    assert.equal(await statusOf('release', { headers, body: { id } }), 403);
  }
  for (const body of ['{', '[]', 'null', '', { id: 7 }, { id, force: 'yes' }, { id, more: 'x'.repeat(20_000) }]) {
    assert.equal(await statusOf('release', { body }), 400, JSON.stringify(body).slice(0, 50));
  }
  assert.equal(await statusOf('release', { body: { id: 'zzzzzzzzzzzz' } }), 404);
  assert.deepEqual([await statusOf('output'), await statusOf('output?id=zzzzzzzzzzzz')], [400, 404]);
  assert.equal(await statusOf(`output?id=${id}`, { headers: { cookie: '' } }), 403);
  assert.equal(await statusOf('constructor'), 404);
  assert.equal(await statusOf('release'), 405);
  assert.ok(findProcess('sleep 601'));
});
