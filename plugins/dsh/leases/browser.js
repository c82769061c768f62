// Leases the tabs of a browser plugin, and closes that browser once it is idle and empty.

import z from '@deepseek-ai/schemastery';
import { callTool, isOwnCall } from '../core/host.js';
import { milliseconds, minutes } from '../core/settings.js';
import { messageOf, warn } from '../core/text.js';
import { DEFAULTS } from '../definitions.js';

const KIND = 'browser-tab';
const ALREADY_GONE = /not found|no such|no tab|already (closed|finished)/i;

const SETTINGS = {
  tabTtlMinutes: minutes(DEFAULTS.tabTtlMinutes),
  autoCloseBrowser: z.boolean().default(true),
  browserIdleCloseMs: milliseconds(600_000),
  sweepIntervalMs: milliseconds(60_000, 100),
  browserTools: z.object({
    prefix: z.string().default('browser_'),
    newTab: z.string().default('browser_tab_new'),
    closeTab: z.string().default('browser_tab_close'),
    listTabs: z.string().default('browser_tab_list'),
    close: z.string().default('browser_close'),
  }),
};

/** @typedef {import('../types.js').SettingsOf<typeof SETTINGS>} Config */

/** @param {import('../plugin.js').Plugin} plugin */
export function apply(plugin) {
  const { ctx, part, settings, calls, resources } = plugin;
  const browser = new Browser(plugin);
  settings.follow(part, SETTINGS, (config) => browser.configure(config), { tabTtlMinutes: 0, autoCloseBrowser: false });
  ctx.on('tools/execute', (exec, next) => (part.attempt(() => browser.isUsedBy(exec)) ? browser.use(next) : next()));
  calls.observe(part, ({ exec }, result) => browser.isUsedBy(exec) && browser.observe(exec, result));
  resources.closeWith(KIND, (reference) => browser.closeTab(reference));
  ctx.effect(() => () => browser.stopSweeping());
}

/** A tab's reference is its id as JSON, since the tools may want a number or a string back. */
class Browser {
  #plugin;
  #config = z.object(SETTINGS)({});
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  /** @type {Set<string>} the references of leased tabs */
  #tabs = new Set();
  /** @type {number | undefined} Unset while the browser is not known to be open. */
  #lastUsedAt;
  #useCount = 0;
  /** @type {Promise<void> | undefined} */
  #sweeping;

  /** @param {import('../plugin.js').Plugin} plugin */
  constructor(plugin) {
    this.#plugin = plugin;
  }

  get #tools() {
    return this.#config.browserTools;
  }

  /** @param {Config} config */
  configure(config) {
    this.#config = config;
    this.stopSweeping();
    this.#timer = setInterval(() => this.sweep(), config.sweepIntervalMs).unref();
  }

  stopSweeping() {
    clearInterval(this.#timer);
  }

  /** @param {import('../types.js').ToolExecution} exec */
  isUsedBy(exec) {
    const { prefix, ...named } = this.#tools;
    const isBrowserTool = exec.name.startsWith(prefix) || Object.values(named).includes(exec.name);
    return isBrowserTool && !isOwnCall(exec);
  }

  /**
   * Runs a model's call, and never during a sweep, which could close the browser under it.
   * @template T
   * @param {() => Promise<T>} call
   */
  async use(call) {
    this.#useCount += 1;
    try {
      await this.#sweeping;
      return await call();
    } finally {
      this.#useCount -= 1;
      this.#lastUsedAt = performance.now();
    }
  }

  /**
   * @param {import('../types.js').ToolExecution} exec
   * @param {import('../types.js').ToolExecutionResult} result
   */
  async observe(exec, result) {
    if (result.isError) return;
    // A call does not always say which tab it has used.
    if (this.#tabs.size > 0) void this.#plugin.resources.used(KIND, this.#plugin.sessions.nameOf(exec.agent?.id));
    const args = Object(exec.arguments);
    const { tabId, url, title } = Object(result.value);
    if (exec.name === this.#tools.newTab && tabId !== undefined) {
      const reference = JSON.stringify(tabId);
      // A browser that was restarted counts from the beginning.
      if (this.#tabs.has(reference)) void this.#forget(reference);
      this.#tabs.add(reference);
      await this.#plugin.resources.offer({
        kind: KIND,
        reference,
        session: this.#plugin.sessions.nameOf(exec.agent?.id),
        label: String(args.url || url || title || `tab ${tabId}`),
        ttlMinutes: this.#config.tabTtlMinutes,
      });
    } else if (exec.name === this.#tools.closeTab) {
      const reference = JSON.stringify(args.id);
      // Without an id it closed the current tab, whichever that was.
      if (this.#tabs.has(reference)) await this.#forget(reference, exec.name);
      else await this.#look(exec.name);
    } else if (exec.name === this.#tools.close) {
      this.#lastUsedAt = undefined;
      this.#tabs.clear();
      await this.#plugin.resources.gone(KIND, undefined, exec.name);
    }
  }

  /** @param {string} reference */
  async closeTab(reference) {
    const { error } = await this.#call(this.#tools.closeTab, { id: JSON.parse(reference) });
    if (error && (error.info?.code === 'UNKNOWN_TOOL' || !ALREADY_GONE.test(error.message))) {
      throw new Error(error.message);
    }
    this.#tabs.delete(reference);
  }

  sweep() {
    if (this.#useCount > 0) return;
    this.#sweeping ??= this.#sweep()
      .catch((error) => warn(`cannot check the browser: ${messageOf(error)}`))
      .finally(() => (this.#sweeping = undefined));
  }

  async #sweep() {
    const { autoCloseBrowser, browserIdleCloseMs } = this.#config;
    const idleMs = performance.now() - (this.#lastUsedAt ?? Infinity);
    const mayClose = autoCloseBrowser && idleMs >= browserIdleCloseMs;
    // A look may start a browser, so there is none without a reason.
    if (!mayClose && this.#tabs.size === 0) return;
    const open = await this.#look();
    if (!mayClose || open?.length !== 0 || this.#useCount > 0) return;
    const { isError } = await this.#call(this.#tools.close, {});
    if (!isError) this.#lastUsedAt = undefined;
  }

  /**
   * Asks which tabs are open, and closes the leases of the others.
   * @param {string} [by]
   * @returns {Promise<string[] | undefined>} nothing if the look failed
   */
  async #look(by) {
    const leased = [...this.#tabs];
    const { tabs } = Object((await this.#call(this.#tools.listTabs, {})).value);
    if (!Array.isArray(tabs) || tabs.some((tab) => tab?.id === undefined)) return undefined;
    const open = tabs.map(({ id }) => JSON.stringify(id));
    const closed = leased.filter((reference) => !open.includes(reference));
    await Promise.all(closed.map((reference) => this.#forget(reference, by)));
    return open;
  }

  /**
   * @param {string} reference
   * @param {string} [by]
   */
  #forget(reference, by) {
    this.#tabs.delete(reference);
    return this.#plugin.resources.gone(KIND, reference, by);
  }

  /**
   * @param {string} tool
   * @param {object} args
   */
  #call(tool, args) {
    return callTool(this.#plugin.ctx, tool, args);
  }
}
