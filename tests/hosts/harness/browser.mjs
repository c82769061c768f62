// Opens the web host's page in the system's Chromium.

import assert from 'node:assert/strict';

/**
 * Opens the page. The browser ends with the world.
 * @param {import('./world.mjs').World} world
 * @param {{pageUrl: string}} host
 * @param {import('playwright-core').BrowserContextOptions} [options] such as `colorScheme`
 */
export async function openPage(world, host, options = {}) {
  // Slow to load, and most tests do without it.
  const { chromium } = await import('playwright-core');
  const executablePath = (await world.run(['sh', '-c', 'command -v chromium'])).trim();
  const browser = await chromium.launch({ executablePath, env: world.env });
  const page = await browser.newPage({ locale: 'en-US', ...options });
  // With only loopback the browser counts as offline, and the page would not connect.
  await page.addInitScript(() => Object.defineProperty(navigator, 'onLine', { value: true }));
  await page.goto(host.pageUrl);
  return page;
}

/**
 * The same, showing the first conversation that the page lists.
 * @param {Parameters<typeof openPage>} args
 */
export async function openConversation(...args) {
  const page = await openPage(...args);
  await page.getByText('Scripted session').first().click();
  return page;
}

/**
 * Asserts that no side of an element is off the screen, cut off or covered.
 * @param {import('playwright-core').Locator} locator
 */
export async function assertInView(locator) {
  const hidden = await locator.evaluate((element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    const sides = { left: [left + 2, y], right: [right - 2, y], top: [x, top + 2], bottom: [x, bottom - 2] };
    return Object.keys(sides).filter((side) => !element.contains(element.ownerDocument.elementFromPoint(...sides[side])));
  });
  assert.deepEqual(hidden, [], `sides of ${locator} that cannot be seen`);
}
