// Opens the web host's page in the system's Chromium.

/**
 * Opens a page, past DSH's first-run notice. The browser ends with the world.
 * @param {import('./world.mjs').World} world
 * @param {string} url
 * @param {import('playwright-core').BrowserContextOptions} [options] such as `colorScheme`
 */
export async function openPage(world, url, options = {}) {
  // Slow to load, and most tests do without it.
  const { chromium } = await import('playwright-core');
  const executablePath = (await world.run(['sh', '-c', 'command -v chromium'])).trim();
  const browser = await chromium.launch({ executablePath, env: world.env });
  const page = await browser.newPage({ locale: 'en-US', ...options });
  const dismiss = page.getByRole('button', { name: /^(Continue|继续)$/ });
  await page.addLocatorHandler(dismiss, () => dismiss.click());
  await page.goto(url);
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
