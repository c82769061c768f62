// The status pill and its panel, in Chromium, and the routes behind them.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { assertInView } from '../harness/browser.mjs';
import { artifactPath, bash, call, eventually, openConversation, openPage, startWeb, test } from '../harness/index.mjs';
import {
  callRoute,
  GRADES,
  setUp,
  started,
  startInWorkspace,
  startWithPlugin,
  UNCONFINED,
  withSettings,
} from '../harness/plugin.mjs';

const caller = new URL('fixtures/caller.mjs', import.meta.url);
const request = (host, route, options) => callRoute(host, `/rampart/api/${route}`, options);
const pillOf = (page) => page.getByRole('button', { name: /^CPU .* · DSH / });
const styleOf = (locator, name) => locator.evaluate((node, key) => globalThis.getComputedStyle(node)[key], name);
const rowsOf = async (page, name) =>
  (await page.getByRole('region', { name, exact: true }).getByRole('listitem').allInnerTexts()).map((row) =>
    row.replace(/\s+/g, ' '),
  );

const openHost = (world, host, options) =>
  openConversation(world, host, { viewport: { width: 1200, height: 700 }, ...options });

/** What a theme token comes to on this page. */
function colourOf(page, token) {
  return page.locator('body').evaluate((body, name) => {
    const probe = body.appendChild(body.ownerDocument.createElement('span'));
    probe.style.color = `var(${name})`;
    const { color } = globalThis.getComputedStyle(probe);
    probe.remove();
    return color;
  }, token);
}

for (const [grade, settings] of Object.entries(GRADES)) {
  test(`the pill and its panel at ${grade}, in light and dark`, async (world) => {
    const { host, use } = await startInWorkspace(world, { patch: withSettings(settings) });
    await use(bash('true'));
    const page = await openHost(world, host);
    const [pill, panel] = [pillOf(page), page.getByRole('dialog', { name: 'Machine resources' })];
    await eventually(async () => assert.match(await pill.innerText(), /^CPU \d+% · DSH [\d.]+ [MG]B$/));
    assert.equal(await pill.locator('.ostler-dot').count(), grade === 'critical' ? 1 : 0);

    const figures = await page.locator(':has(+ .ostler-status)').boundingBox();
    const box = await pill.boundingBox();
    assert.ok(box.x >= figures.x + figures.width, 'it is right of the figures');
    assert.ok(Math.abs(box.y + box.height - (figures.y + figures.height)) < 2, 'it is on their line');

    await pill.click();
    const backgrounds = new Set();
    for (const colorScheme of ['light', 'dark']) {
      await page.emulateMedia({ colorScheme });
      await page.locator(`body${colorScheme === 'dark' ? '[data-ds-dark-theme]' : ':not([data-ds-dark-theme])'}`).waitFor();
      const token = grade === 'normal' ? '--dsw-alias-label-tertiary' : '--dsw-alias-state-warn-label';
      assert.equal(await styleOf(pill, 'color'), await colourOf(page, token));
      assert.equal(await styleOf(panel, 'backgroundColor'), await colourOf(page, '--dsw-specific-menu'));
      assert.match(await styleOf(panel, 'backdropFilter'), /^blur/);
      backgrounds.add(await styleOf(panel, 'backgroundColor'));
      await page.screenshot({ path: artifactPath(`pill-${grade}-${colorScheme}.png`), animations: 'disabled' });
    }
    assert.equal(backgrounds.size, 2);
    for (const name of ['Memory', 'CPU', 'JavaScript heap']) {
      const shares = (await rowsOf(page, name)).map((row) => Number(/ (\d+\.\d)%$/.exec(row)[1]));
      assert.ok(Math.abs(shares.reduce((sum, share) => sum + share) - 100) < 0.2, `${name}: ${shares}`);
    }
    await page.keyboard.press('Escape');
    await panel.waitFor({ state: 'detached' });
  });
}

test('a small share shows, others are never negative, and with no data there is no pill', async (world) => {
  const { host, use } = await startInWorkspace(world, { patch: withSettings({ statusPillIntervalMs: 1 }) });
  await use(bash('true'));
  const real = await request(host, 'stats');
  assert.equal(real.intervalMs, 500);
  const page = await openHost(world, host, { locale: 'zh-CN' });
  // No machine can be made to give these readings.
  let answer;
  await page.route('**/rampart/api/stats', (route) => route.fulfill(answer));
  const report = (memoryMb, cpuPercent) => {
    const guard = { ...real.guard, totalMb: 10240, availPhysMb: 9216 };
    answer = { json: { ...real, guard, cpuPercent: 12, tree: { memoryMb, cpuPercent } } };
  };
  const shows = (name, rows) => eventually(async () => assert.deepEqual(await rowsOf(page, name), rows));

  report(41, 0.4);
  await pillOf(page).click();
  await shows('内存', ['DSH 41 MB 0.4%', '其他程序 983 MB 9.6%', '可用 9.0 GB 90.0%']);
  await shows('CPU', ['DSH 0.4%', '其他程序 11.6%', '空闲 88.0%']);
  assert.ok((await page.locator('.ostler-bar [data-part=dsh]').first().boundingBox()).width >= 2);
  await page.screenshot({ path: artifactPath('pill-zh.png') });

  report(1229, 30);
  await shows('内存', ['DSH 1.0 GB 10.0%', '其他程序 0.0 MB 0.0%', '可用 9.0 GB 90.0%']);
  await shows('CPU', ['DSH 12.0%', '其他程序 0.0%', '空闲 88.0%']);
  assert.equal(await pillOf(page).innerText(), 'CPU 12% · DSH 1.2 GB');

  for (const [width, height] of [[520, 700], [390, 700], [800, 420]]) {
    await page.setViewportSize({ width, height });
    await eventually(() => assertInView(page.getByRole('dialog')));
    await page.screenshot({ path: artifactPath(`pill-${width}.png`), animations: 'disabled' });
  }

  answer = { status: 503, json: { ok: false, error: 'the daemon does not answer' } };
  await page.locator('.ostler-status').waitFor({ state: 'detached' });
});

test('the button collects the heap and says so, and the page spends no tokens', async (world) => {
  const { host, use } = await startInWorkspace(world, { plugins: [caller] });
  await use(call('hold_heap', { megabytes: 80 }));
  const page = await openHost(world, host);
  const urls = new Set();
  page.on('request', (sent) => sent.url().includes('rampart') && urls.add(sent.url()));
  await pillOf(page).click();
  const held = (await request(host, 'stats')).heap.usedMb;
  await use(call('hold_heap', { megabytes: 0 }));
  const turns = world.model.requests.length;

  const panel = page.getByRole('dialog', { name: 'Machine resources' });
  const reply = page.waitForResponse('**/gc');
  await panel.getByRole('button', { name: 'Free memory' }).click();
  const { freedMb } = await (await reply).json();
  const shown = Number(/^Freed ([\d.]+) MB of heap\.$/.exec(await panel.getByText(/^Freed/).innerText())[1]);
  assert.ok(Math.abs(shown - freedMb) <= 0.5);
  assert.ok((await request(host, 'stats')).heap.usedMb < held - 60);
  await panel.getByText('Nothing else is freed').waitFor();

  await eventually(() => assert.deepEqual([...urls].sort(), ['gc', 'stats'].map((it) => `${host.url}/rampart/api/${it}`)));
  assert.equal(world.model.requests.length, turns);
  await page.mouse.click(700, 150);
  await panel.waitFor({ state: 'detached' });
});

test("the routes give the host's whole tree, and refuse what they should", async (world) => {
  const { host, use } = await startWithPlugin(world, UNCONFINED);
  await use(bash('true'));
  const before = await request(host, 'stats');
  assert.deepEqual([before.grade, before.guard.grade, before.intervalMs], ['normal', 'normal', 2000]);
  assert.ok(before.heap.usedMb > 0 && before.heap.usedMb < before.heap.limitMb);
  await use(bash(`setsid python3 -c 'held = b"x" * (200 << 20)\nwhile True: pass' &`));
  await eventually(async () => {
    const { tree, cpuPercent } = await request(host, 'stats');
    assert.ok(tree.processCount > before.tree.processCount && tree.memoryMb > before.tree.memoryMb + 100);
    assert.ok(tree.cpuPercent > 0 && tree.cpuPercent <= cpuPercent);
  });
  assert.ok((await request(host, 'gc', { body: '' })).freedMb >= 0);

  const foreign = [{ origin: 'https://other.example' }, { host: 'other.example' }];
  for (const [route, options, status] of [
    ['other', {}, 404],
    ['gc', {}, 405],
    ['stats', { body: {} }, 405],
    ['gc', { body: '{' }, 400],
    ...foreign.flatMap((headers) => [['stats', { headers }, 403], ['gc', { headers, body: {} }, 403]]),
  ]) {
    assert.equal((await request(host, route, options)).status, status, `${route} ${JSON.stringify(options)}`);
  }
});

test("the tree includes a parent that is Electron's, and no other", async (world) => {
  await setUp(world, 'web');
  // A shell with Chromium's resources beside it stands in for the desktop app.
  const app = world.write(path.join(world.root, 'app/desktop'), '', 0o755);
  fs.copyFileSync('/bin/sh', app);
  async function processCount(seconds, start = '"$@"') {
    const host = await startWeb(world, { launcher: [app, '-c', `sleep ${seconds} & ${start}; exit`, 'desktop'] });
    await started(`sleep ${seconds}`);
    let count;
    await eventually(async () => (count = (await request(host, 'stats')).tree.processCount));
    return count;
  }
  const alone = await processCount(601);
  const desktopHost = path.join(world.root, 'app/dsh-desktop-host');
  fs.symlinkSync(`${process.env.DSH_HOSTS}/files/node`, desktopHost);
  assert.equal(await processCount(602, `shift; node ${desktopHost}/runtime-bootstrap.mjs "$@"`), alone + 2);
  world.write(path.join(world.root, 'app/resources.pak'), '');
  assert.equal(await processCount(603), alone + 2);
});

test('showStatusPill false removes the pill and its routes', async (world) => {
  const { host, use, ask } = await startInWorkspace(world, { patch: withSettings({ showStatusPill: false }) });
  await use(bash('true'));
  assert.equal((await ask('resource_guard')).grade, 'normal');
  assert.equal((await request(host, 'stats')).guard, undefined);
  assert.equal((await request(host, 'gc', { body: {} })).freedMb, undefined);
  const page = await openPage(world, host);
  const asked = page.waitForResponse('**/rampart/api/stats');
  await page.getByText('Scripted session').first().click();
  await (await asked).finished();
  await page.getByRole('tab', { name: 'Leases' }).click();
  await page.getByText('Nothing is running').waitFor();
  assert.equal(await page.locator('.ostler-status, [data-slot-error]').count(), 0);
});
