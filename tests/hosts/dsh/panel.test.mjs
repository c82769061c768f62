// The panel, in Chromium, and the routes behind it.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import {
  artifactPath,
  bash,
  call,
  eventually,
  findProcess,
  openConversation,
  runCommand,
  test,
  testOn,
} from '../harness/index.mjs';
import {
  browserPlugin,
  callRoute,
  ended,
  isFrozen,
  jobId,
  leaseIdIn,
  leaseOf,
  server,
  startInWorkspace,
  startWithPlugin,
  UNCONFINED,
  until,
  withSettings,
} from '../harness/plugin.mjs';

const background = { run_in_background: true };

const request = (host, route, options) => callRoute(host, `/resource-lease/api/${route}`, options);

async function openPanel(world, host, { tab = 'Leases', ...options } = {}) {
  const page = await openConversation(world, host, { viewport: { width: 1360, height: 760 }, ...options });
  await page.getByRole('tab', { name: tab }).click();
  return page;
}

test('the routes list, pin, release and sweep', async (world) => {
  const { host, use } = await startWithPlugin(world, UNCONFINED);
  const id = leaseIdIn(await use(bash('sleep 601 &')));
  const { ok, leases } = await request(host, 'leases?fresh=1');
  assert.deepEqual([ok, leases.filter(({ state }) => state === 'active').map((lease) => lease.id)], [true, [id]]);

  for (const [pinned, policy] of [[true, 'pinned'], [false, 'session'], [true, 'pinned']]) {
    assert.equal((await request(host, 'pin', { body: { id, pinned } })).ok, true);
    assert.equal((await leaseOf(world, 'sleep 601 &')).policy, policy);
  }
  assert.deepEqual(await request(host, 'sweep', { body: '' }), { status: 200, ok: true, leases: [] });
  assert.equal((await request(host, 'release', { body: { id, force: false } })).status, 409);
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
  assert.equal(await statusOf('constructor'), 404);
  assert.equal(await statusOf('release'), 405);
  assert.ok(findProcess('sleep 601'));
});

test('the panel freezes, pins, closes and sweeps, and follows changes by itself', async (world) => {
  const { host, use, ask } = await startInWorkspace(world, UNCONFINED);
  await use(bash('sleep 601 &'));
  const page = await openPanel(world, host);
  const row = (table, text) => page.getByRole('table', { name: table }).getByRole('row').filter({ hasText: text });
  const press = (within, name) => within.getByRole('button', { name, exact: true }).click();

  await use(bash(server(8001), background));
  const link = row('Current leases', 'http.server').getByRole('link', { name: '8001' });
  assert.equal(await link.getAttribute('href'), 'http://localhost:8001/');
  assert.match(await row('Current leases', 'http.server').innerText(), /Job\s+This session\s+8001\s+[\d.]+ MB\s+(5h 59m|6h 0m)/);

  const { pid } = findProcess('sleep 601');
  await press(row('Current leases', 'sleep 601'), 'Freeze');
  await row('Current leases', 'sleep 601').getByText('Frozen').waitFor();
  await eventually(() => assert.ok(isFrozen(pid)));
  await press(row('Current leases', 'sleep 601'), 'Resume');
  await eventually(() => assert.ok(!isFrozen(pid)));

  await press(row('Current leases', 'sleep 601'), 'Close');
  await row('Recently closed', 'sleep 601').getByText('Released').waitFor();
  assert.equal(findProcess('sleep 601'), undefined);

  await press(row('Current leases', 'http.server'), 'Pin');
  await row('Current leases', 'http.server').getByText('Pinned').waitFor();
  const dialog = page.getByRole('dialog', { name: 'Close a pinned lease?' });
  await press(row('Current leases', 'http.server'), 'Close');
  await page.screenshot({ path: artifactPath('panel-confirmation.png') });
  await press(dialog, 'Cancel');
  await press(page, 'Sweep expired');
  await page.getByText('Expired leases reclaimed: 0').waitFor();
  assert.ok(findProcess(server(8001)));
  await press(row('Current leases', 'http.server'), 'Close');
  await press(dialog, 'Close');
  await ended(server(8001));
  await page.getByText('Nothing is running').waitFor();

  await world.start(['ostler', 'start', '--session=other', '--wait=0s', '--', ...server(8002).split(' ')]).exited();
  await row('Current leases', '8002').getByRole('link').waitFor();
  const client = net.connect(8002, '127.0.0.1').on('error', () => {});
  await once(client, 'connect');
  await world.run(['python3', '-c', 'import urllib.request as web; web.urlopen("http://127.0.0.1:8002")']);
  await world.ostler('end', 'other');
  await row('Current leases', '8002').getByText('Lingers').waitFor();
  await press(row('Current leases', '8002'), 'Close');
  const question = page.getByRole('dialog', { name: "Close a lease that is not this conversation's?" });
  await question.waitFor();
  assert.ok(findProcess(server(8002)));
  await press(question, 'Close');
  await ended(server(8002));
  client.destroy();

  const markup = '<img src=x onerror="document.title=1">';
  await ask('lease_register', { label: `${markup}\x1b[2J\x1b]0;title\x07 end \ud83d` });
  const label = await row('Current leases', markup).locator('code').textContent();
  assert.equal(label, `${markup}\x1b[2J\x1b]0;title\x07 end \ufffd`);
  assert.equal(await page.locator('.ostler-leases img').count(), 0);
  assert.equal((await world.run(['ostler', 'list'])).includes('\x1b'), false);
});

test("DSH's own list of jobs shows the live output of a command", async (world) => {
  const { host, use } = await startInWorkspace(world, { patch: withSettings({ waitMsBeforeAsync: 0 }) });
  await use(runCommand(`echo early-$((1+1)); ${until('go')}; echo late-$((2+2)); sleep 601`, { description: 'Build' }));
  const page = await openConversation(world, host);
  await page.getByRole('button', { name: /background job/i }).first().click();
  await page.getByRole('button', { name: 'Show live output of Build' }).click();
  await page.getByText('early-2').last().waitFor();
  world.write('go', '');
  await page.getByText('late-4').waitFor();
  await use(call('job_kill', { job_id: jobId(world) }));
  await ended(/ostler logs/);
});

test('failed leases come first, in light and dark, English and Chinese', async (world) => {
  const { host, use, ask } = await startInWorkspace(world, { ...UNCONFINED, plugins: [await browserPlugin(world)] });
  await use(call('browser_tab_new', { url: 'data:text/html,Checkout' }));
  await ask('lease_release', { leaseId: leaseIdIn(await use(bash('sleep 600 &'))) });
  await ask('lease_pin', { leaseId: leaseIdIn(await use(bash('python3 -m http.server -b 127.0.0.1 8000', background))) });
  await use(bash('nohup python3 -m http.server -b 127.0.0.1 5173 &'));
  await use(bash('tail -F build.log', background));
  await use(call('browser_tab_new', { url: 'http://localhost:8000/' }));
  world.write('break-tab_close', 'the page did not respond');
  await use(call('lease_release', { leaseId: (await leaseOf(world, 'data:text/html,Checkout')).id }));

  const colours = new Set();
  for (const [name, options, failed] of [
    ['light-en', { colorScheme: 'light' }, 'Failed'],
    ['dark-zh', { colorScheme: 'dark', locale: 'zh-CN', tab: '资源租约' }, '回收失败'],
  ]) {
    const page = await openPanel(world, host, options);
    const first = page.locator('.ostler-leases tbody tr').first();
    assert.match(await first.innerText(), new RegExp(`Checkout.*the page did not respond.*${failed}`, 's'));
    colours.add(await first.locator('code').evaluate((code) => globalThis.getComputedStyle(code).color));
    await page.screenshot({ path: artifactPath(`panel-${name}.png`) });
    await page.context().browser().close();
  }
  assert.equal(colours.size, 2);
});
