// The panel, in Chromium.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertInView } from '../harness/browser.mjs';
import {
  artifactPath,
  bash,
  call,
  eventually,
  findProcess,
  openConversation,
  runCommand,
  startWeb,
  test,
} from '../harness/index.mjs';
import {
  browserPlugin,
  converse,
  ended,
  isFrozen,
  leaseIdIn,
  leaseOf,
  server,
  started,
  startInWorkspace,
  UNCONFINED,
  until,
  withSettings,
} from '../harness/plugin.mjs';

const background = { run_in_background: true };
const AT_ONCE = { patch: withSettings({ waitMsBeforeAsync: 0 }) };
const WIDE = { width: 1360, height: 760 };

async function openPanel(world, host, { tab = 'Leases', ...options } = {}) {
  const page = await openConversation(world, host, { viewport: WIDE, ...options });
  await page.getByRole('tab', { name: tab }).click();
  return page;
}

const rowOf = (page, text) => page.getByRole('row').filter({ hasText: text });
const buttonOf = (within, name) => within.getByRole('button', { name: new RegExp(`^${name}`) });
const press = (within, name) => buttonOf(within, name).click();
const shoot = (page, name) => page.screenshot({ path: artifactPath(`panel-${name}.png`), animations: 'disabled' });
const focusedName = (page) => page.locator(':focus').getAttribute('aria-label');

/** Makes the page ask now, as coming back to its tab does. */
const refresh = (page) => page.evaluate(() => globalThis.document.dispatchEvent(new Event('visibilitychange')));

/** Rests the pointer on a button that is ready, and gives that point. */
async function aimAt(button) {
  await button.click({ trial: true });
  await button.hover();
  const { x, y, width, height } = await button.boundingBox();
  return [x + width / 2, y + height / 2];
}

/**
 * Clicks whatever is at a point at the moment that `selector` first matches. From outside the page, a
 * loaded machine would make that a slow and deliberate click.
 */
function clickOnSight(page, selector, point) {
  return page.evaluate(
    ([wanted, [x, y]]) => {
      const { document, MouseEvent, MutationObserver } = globalThis;
      const observer = new MutationObserver(() => {
        if (!document.querySelector(wanted)) return;
        observer.disconnect();
        const target = document.elementFromPoint(x, y);
        document.body.dataset.clicked = target.ariaLabel ?? '';
        target.dispatchEvent(new MouseEvent('click', { bubbles: true, detail: 1 }));
      });
      observer.observe(document.body, { subtree: true, childList: true, attributes: true });
    },
    [selector, point],
  );
}

test('the panel freezes, pins, closes and sweeps, and follows changes by itself', async (world) => {
  const { host, use, ask } = await startInWorkspace(world, UNCONFINED);
  await use(bash('sleep 601 &'));
  const page = await openPanel(world, host);
  const [sleeper, web] = [rowOf(page, 'sleep 601'), rowOf(page, 'http.server')];

  await use(bash('python3 -m http.server --bind 127.0.0.2 8001', background));
  assert.equal(await web.getByRole('link', { name: '127.0.0.2:8001' }).getAttribute('href'), 'http://127.0.0.2:8001');
  await web.getByText('serving').waitFor();
  assert.match(await web.innerText(), /serving\s+\d+[sm]\s+(\d+%\s+)?[\d.]+ MB\s+dsh\s*This session\s*(5h 59m|6h 0m) left/);

  const { pid } = findProcess('sleep 601');
  await press(sleeper, 'Freeze');
  await press(sleeper, 'Pin');
  await sleeper.getByText('Pinned').waitFor();
  await sleeper.getByText('Frozen').waitFor();
  assert.ok(isFrozen(pid));
  await press(sleeper, 'Resume');
  await eventually(() => assert.ok(!isFrozen(pid)));
  await press(sleeper, 'Unpin');
  await buttonOf(sleeper, 'Pin').waitFor();
  await press(sleeper, 'Close');
  await sleeper.getByText('Released').waitFor();
  assert.equal(findProcess('sleep 601'), undefined);

  await press(web, 'Pin');
  await web.getByText('Pinned').waitFor();
  const dialog = page.getByRole('dialog', { name: 'Close a pinned lease?' });
  await press(web, 'Close');
  await shoot(page, 'confirmation');
  await press(dialog, 'Cancel');
  await press(page, 'Sweep expired');
  await page.getByText('Expired leases reclaimed: 0').waitFor();
  assert.ok(findProcess(/http\.server/));
  await press(web, 'Close');
  await press(dialog, 'Close');
  await ended(/http\.server/);
  await page.mouse.move(0, 0);
  await page.getByText('Nothing is running').waitFor();
  await rowOf(page.getByRole('table', { name: 'Recently closed' }), 'sleep 601').waitFor();

  await world.start(['ostler', 'start', '--session=other', '--wait=0s', '--', ...server(8002).split(' ')]).exited();
  const others = rowOf(page, '127.0.0.1 8002');
  await others.getByRole('link').waitFor();
  const client = net.connect(8002, '127.0.0.1').on('error', () => {});
  await once(client, 'connect');
  await world.run(['python3', '-c', 'import urllib.request as web; web.urlopen("http://127.0.0.1:8002")']);
  await world.ostler('end', 'other');
  await others.getByText('Lingers', { exact: true }).waitFor();
  await press(others, 'Close');
  const question = page.getByRole('dialog', { name: "Close a lease that is not this conversation's?" });
  await question.waitFor();
  assert.ok(findProcess(server(8002)));
  await press(question, 'Close');
  await ended(server(8002));
  client.destroy();

  const markup = '<img src=x onerror="document.title=1">';
  await ask('lease_register', { label: `${markup}\x1b[2J\x1b]0;title\x07 \u202eend \ud83d` });
  const label = await rowOf(page, markup).locator('code').textContent();
  assert.equal(label, `${markup}\\u{1b}[2J\\u{1b}]0;title\\u{7} \\u{202e}end \ufffd`);
  assert.equal(await page.locator('.ostler-leases img').count(), 0);
  assert.equal((await world.run(['ostler', 'list'])).includes('\x1b'), false);
});

test('a click acts once, and on the row that it was aimed at', async (world) => {
  const { host, use } = await startInWorkspace(world, UNCONFINED);
  await use(bash('sleep 601 &'));
  const other = await converse(world, host);
  await other.use(bash('sleep 602 &'));
  const title = 'Move the checkout to the new payment service, and then update the guide';
  await host.rpc('session.rename', { sessionId: other.session, title });
  await use(bash('sleep 603 &'));
  await use(bash('sleep 604 &'));
  const page = await openPanel(world, host);
  const sent = [];
  page.on('request', (request) => sent.push(...(request.url().match(/(?<=lease\/api\/)(release|pin|freeze)/g) ?? [])));
  // Each project sorts before those that are there already.
  const startIn = (project, seconds) => world.run(['sh', '-c', `cd ${project} && ostler exec --session other -- sh -c 'sleep ${seconds} &'`]);

  const close = buttonOf(rowOf(page, 'sleep 601'), 'Close');
  const point = await aimAt(close);
  const below = await rowOf(page, 'sleep 602').boundingBox();
  await startIn('/usr', 605);
  await refresh(page);
  await rowOf(page, 'sleep 605').waitFor();
  assert.deepEqual(await rowOf(page, 'sleep 602').boundingBox(), below);
  await page.mouse.click(...point);
  await sleep(160);
  await page.mouse.click(...point);
  await rowOf(page, 'sleep 601').getByText('Released').waitFor();
  await page.mouse.click(...point);
  assert.deepEqual(await rowOf(page, 'sleep 602').boundingBox(), below);
  assert.deepEqual([sent.splice(0), await page.getByRole('dialog').count()], [['release'], 0]);

  for (const [action, opposite] of [['Pin', 'Unpin'], ['Freeze', 'Resume']]) {
    const at = await aimAt(buttonOf(rowOf(page, 'sleep 603'), action));
    await clickOnSight(page, `[aria-label^="${opposite} sleep 603"]`, at);
    await page.mouse.click(...at);
    await page.locator(`body[data-clicked^="${opposite}"]`).waitFor();
  }

  // The second half of a double click neither answers the question nor takes it away.
  const theirs = await aimAt(buttonOf(rowOf(page, 'sleep 602'), 'Close'));
  await clickOnSight(page, '[role=dialog]', theirs);
  await page.mouse.click(...theirs);
  await page.getByRole('dialog').getByText(title).waitFor();
  await press(page.getByRole('dialog'), 'Cancel');

  // The rows move while the pointer is on its way.
  await page.mouse.move(0, 0);
  await page.getByRole('table', { name: 'Recently closed' }).waitFor();
  const { x, y, width, height } = await buttonOf(rowOf(page, 'sleep 605'), 'Freeze').boundingBox();
  await clickOnSight(page, '[aria-label^="Close sleep 606"]', [x + width / 2, y + height / 2]);
  await startIn('/etc', 606);
  await refresh(page);
  await page.locator('body[data-clicked^="Freeze sleep 606"]').waitFor();
  await aimAt(buttonOf(rowOf(page, 'sleep 606'), 'Freeze'));

  assert.deepEqual(sent, ['pin', 'freeze']);
  const { policy, frozen } = await leaseOf(world, 'sleep 603 &');
  assert.deepEqual([policy, frozen], ['pinned', true]);
  assert.deepEqual([601, 602, 604].map((it) => Boolean(findProcess(`sleep ${it}`))), [false, true, true]);
});

test("the panel and DSH's own list show a command and its output, and the panel says how each job ended", async (world) => {
  const { host, use } = await startInWorkspace(world, AT_ONCE);
  world.write('build.sh', `printf '\\033[31m<img src=x> red\\033[0m PGPASSWORD=hunter2\\n'; ${until('go')}; echo late; sleep 601`);
  const id = leaseIdIn(await use(runCommand('TOKEN=hunter3 sh build.sh', { description: 'Build' })));
  const jobs = {
    Passes: until('go'),
    Fails: `${until('go')}; exit 3`,
    Crashes: `${until('go')}; python3 -c 'import ctypes; ctypes.string_at(0)'`,
    Counts: 'mkfifo orders; wc -l orders',
  };
  for (const [description, command] of Object.entries(jobs)) await use(runCommand(command, { description }));
  await use(bash('sleep 603', background));

  const page = await openPanel(world, host);
  const build = rowOf(page, 'Build');
  await eventually(async () => assert.match(await build.innerText(), /\d+[sm]\s+\d+%\s+[\d.]+ MB.*TOKEN=\*\*\* sh build\.sh/s));
  await press(build, 'Details');
  const output = build.getByRole('region', { name: 'Output of Build' });
  assert.equal(await output.textContent(), '<img src=x> red PGPASSWORD=***\n');
  await build.getByText(id, { exact: true }).waitFor();
  world.write('go', '');
  await output.getByText('late').waitFor();
  assert.equal(await page.locator('.ostler-leases img').count(), 0);
  await shoot(page, 'details');

  await page.getByRole('button', { name: /background job/i }).first().click();
  const list = page.getByRole('list', { name: 'Background jobs' });
  await press(list, 'Show live output of Build');
  await list.getByText('$ TOKEN=*** sh build.sh').waitFor();
  await list.getByText('late').waitFor();
  for (const label of ['Build', 'sleep 603']) {
    await eventually(async () => {
      const stop = buttonOf(list, `Stop task ${label}`);
      // The button may go while this waits for it.
      if (await stop.count()) await stop.dblclick({ timeout: 2000 }).catch(() => {});
      assert.equal(await stop.count(), 0);
    });
    await rowOf(page, label).getByText('Stopped by DSH').waitFor();
  }
  for (const [label, outcome] of [['Passes', 'Finished (exit 0)'], ['Fails', 'Failed (exit 3)'], ['Crashes', 'SIGSEGV']]) {
    await rowOf(page, label).getByText(outcome).waitFor();
  }
  await eventually(async () => assert.match(await rowOf(page, 'Counts').innerText(), /blocked.*FIFO .*orders/s));
});

test('after DSH has quit, its jobs say so, and an unpin that would end a server asks first', async (world) => {
  const first = await startInWorkspace(world, { ...AT_ONCE, ...UNCONFINED });
  await first.ask('lease_pin', { leaseId: leaseIdIn(await first.use(runCommand(server(8001)))) });
  await first.use(runCommand('sleep 601'));
  await first.use(bash('sleep 602', background));
  await started('sleep 602');
  first.host.kill('SIGINT');
  await first.host.exited();

  const page = await openPanel(world, await startWeb(world, UNCONFINED));
  // DSH signals its commands while the plugin ends their session, and either may come first.
  for (const label of ['sleep 601', 'sleep 602']) {
    await eventually(async () => assert.match(await rowOf(page, label).innerText(), /Stopped by DSH|Session ended/));
  }
  const dialog = page.getByRole('dialog', { name: 'Unpin it, and so close it?' });
  await press(rowOf(page, 'http.server'), 'Unpin');
  await press(dialog, 'Cancel');
  assert.equal((await leaseOf(world, server(8001))).policy, 'pinned');
  await press(rowOf(page, 'http.server'), 'Unpin');
  await press(dialog, 'Close');
  await ended(server(8001));
});

test('while the daemon or DSH is stopped no figure looks current, and afterwards no error stays', async (world) => {
  const { host, use } = await startInWorkspace(world, UNCONFINED);
  await use(bash('sleep 601 &'));
  await use(bash('sleep 602 &'));
  const page = await openPanel(world, host);
  const [panel, closing, staying] = [page.getByRole('region', { name: 'Leases' }), rowOf(page, 'sleep 601'), rowOf(page, 'sleep 602')];
  const { daemon_pid: daemon } = await world.ostler('status');

  const point = await aimAt(buttonOf(closing, 'Close'));
  process.kill(daemon, 'SIGSTOP');
  await page.mouse.click(...point);
  await closing.getByText('may still take effect').waitFor();
  assert.doesNotMatch(await staying.innerText(), /MB/);
  await shoot(page, 'stale');
  process.kill(daemon, 'SIGCONT');
  await closing.getByText('Released').waitFor();
  assert.deepEqual([await panel.getByRole('alert').count(), findProcess('sleep 601')], [0, undefined]);
  assert.doesNotMatch(await panel.innerText(), /answer/);

  const pill = page.getByRole('button', { name: /^CPU .* · DSH / });
  await pill.waitFor();
  host.kill('SIGSTOP');
  await refresh(page);
  await panel.getByText('may be out of date').waitFor();
  await pill.waitFor({ state: 'detached' });
  assert.doesNotMatch(await panel.innerText(), /MB/);
  host.kill('SIGCONT');
  await staying.getByText('MB').waitFor();
  assert.equal(await panel.getByRole('alert').count(), 0);
});

test('100 leases can be managed with the keyboard alone, and in a narrow window', async (world) => {
  const { host, use } = await startInWorkspace(world, UNCONFINED);
  await use(bash('sleep 601 &'));
  await world.run(['sh', '-c', 'for n in $(seq 700 798); do ostler exec --session other -- sh -c "sleep $n &" >/dev/null 2>&1; done']);
  const page = await openPanel(world, host);
  const panel = page.getByRole('region', { name: 'Leases' });
  await panel.getByText('100 active').waitFor();
  const names = await panel.getByRole('button').evaluateAll((all) => all.map((it) => it.ariaLabel ?? it.textContent));
  assert.deepEqual([names.length, new Set(names).size], [401, 401]);
  const focus = page.locator(':focus');
  const keys = async (...all) => {
    for (const key of all) await page.keyboard.press(key);
  };
  const enter = async () => {
    await page.locator(':focus:not([aria-disabled=true])').waitFor();
    await keys('Enter');
  };

  await panel.getByRole('searchbox').focus();
  await keys('Tab', 'Tab', 'Tab', 'Tab');
  for (let n = 700; n < 716; n += 1) {
    await keys('ArrowDown');
    assert.match(await focusedName(page), new RegExp(`^Pin sleep ${n}`));
    await assertInView(focus);
  }
  assert.equal(await focus.evaluate((it) => globalThis.getComputedStyle(it).outlineStyle), 'solid');
  await enter();
  await page.locator('[aria-label^="Unpin sleep 715"]:focus').waitFor();
  await shoot(page, 'keyboard');
  await keys('Tab');
  await enter();
  await page.getByRole('dialog').waitFor();
  await keys('Escape');
  await page.locator('[aria-label^="Close sleep 715"]:focus').waitFor();
  await enter();
  await page.getByRole('dialog').waitFor();
  await keys('Tab');
  await enter();
  await ended('sleep 715');
  await page.locator('[aria-label^="Details of sleep 715"]:focus').waitFor();

  await panel.getByRole('searchbox').fill('THIS session 601');
  const own = rowOf(page, 'sleep');
  await eventually(async () => assert.equal(await own.count(), 1));
  // The page gets no newer list, so it acts on a row that is out of date.
  const list = await (await page.request.get(`${host.url}/resource-lease/api/leases`)).json();
  await page.route('**/api/leases', (route) => route.fulfill({ json: list }));
  const { id } = await leaseOf(world, 'sleep 601 &');
  await world.ostler('pin', id);
  await press(own, 'Close');
  await press(page.getByRole('dialog', { name: 'Close a pinned lease?' }), 'Cancel');
  await world.ostler('release', '--force', id);
  await press(own, 'Pin');
  await own.getByRole('alert').getByText(/^Pin failed: .* is closed$/).waitFor();
  await page.unroute('**/api/leases');

  await panel.getByRole('searchbox').fill('sleep 79');
  for (const width of [1024, 800, 390]) {
    await page.setViewportSize({ width, height: 760 });
    for (const name of ['Details', 'Freeze', 'Pin', 'Close']) {
      await eventually(() => assertInView(buttonOf(panel, name).first()));
    }
    await assertInView(buttonOf(panel, 'Sweep'));
  }
});

test('failed leases come first and the rest by project, in light and dark, English and Chinese', async (world) => {
  const { host, use, ask } = await startInWorkspace(world, { ...UNCONFINED, plugins: [await browserPlugin(world)] });
  const blog = `${world.home}/blog`;
  await world.run(['sh', '-c', `git init -q -b main . && git init -q -b drafts ${blog}`]);
  await use(call('browser_tab_new', { url: 'data:text/html,Checkout' }));
  await ask('lease_release', { leaseId: leaseIdIn(await use(bash('sleep 600 &'))) });
  await ask('lease_pin', { leaseId: leaseIdIn(await use(bash('python3 -m http.server -b 127.0.0.1 8000', background))) });
  await use(bash(`cd ${world.work} && tail -F build.log`, background));
  await world.run(['sh', '-c', `cd ${blog} && ostler start --session claude-4121 --wait 0s -- ${server(5173)}; :`]);
  await use(call('browser_tab_new', { url: 'http://localhost:8000/' }));
  world.write('break-tab_close', 'the page did not respond');
  await use(call('lease_release', { leaseId: (await leaseOf(world, 'data:text/html,Checkout')).id }));

  const colours = new Set();
  for (const [name, options, failed, serving] of [
    ['light-en', { colorScheme: 'light' }, 'Failed', 'serving'],
    ['dark-zh', { colorScheme: 'dark', locale: 'zh-CN', tab: '资源租约' }, '回收失败', '服务中'],
  ]) {
    const page = await openPanel(world, host, options);
    const first = page.locator('.ostler-row').first();
    assert.match(await first.innerText(), new RegExp(`Checkout.*${failed}.*the page did not respond`, 's'));
    const order = new RegExp(`blog \\(drafts\\).*:5173\\s+${serving}.*claude.*work \\(main\\).*:8000.*\\ntail -F build\\.log`, 's');
    await eventually(async () => assert.match(await page.getByRole('table').first().innerText(), order));
    colours.add(await first.locator('code').evaluate((code) => globalThis.getComputedStyle(code).color));
    await shoot(page, name);
    for (const width of [800, 390]) {
      await page.setViewportSize({ width, height: 760 });
      await eventually(() => assertInView(first.getByRole('button').last()));
      await shoot(page, `${name}-${width}`);
    }
    await page.context().browser().close();
  }
  assert.equal(colours.size, 2);
});
