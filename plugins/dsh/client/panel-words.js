// A lease's facts, put into the page's language.

parts.push(({ ctx, panel }) => {
  const t = ctx.locale.bind('ostler.leases');
  /** What a browser would hide or reorder instead of showing. Line feeds and tabs are left to the layout. */
  const UNPRINTABLE = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
  /** @type {Record<number, string | undefined>} A shell or a sandbox reports a child's signal as 128 plus its number. */
  const SIGNALS = { 130: 'SIGINT', 132: 'SIGILL', 134: 'SIGABRT', 136: 'SIGFPE', 137: 'SIGKILL', 139: 'SIGSEGV', 143: 'SIGTERM' };

  /** @type {PanelParts['words']} */
  const words = {
    t,

    printable: (text) => text.replace(UNPRINTABLE, (found) => `\\u{${found.charCodeAt(0).toString(16)}}`),

    // A newer daemon may have kinds and reasons that have no text here.
    nameIn(group, value) {
      const key = `${group}.${value}`;
      return t(key) === key ? words.printable(value) : t(key);
    },

    duration(ms) {
      const seconds = Math.max(0, Math.round(ms / 1000));
      const minutes = Math.floor(seconds / 60);
      const hours = Math.floor(minutes / 60);
      if (hours >= 24) return t('days', { days: Math.floor(hours / 24), hours: hours % 24 });
      if (hours > 0) return t('hours', { hours, minutes: minutes % 60 });
      return minutes > 0 ? t('minutes', { minutes }) : t('seconds', { seconds });
    },

    since: (time) => words.duration(Date.now() - Date.parse(time)),

    project({ project, branch }) {
      if (!project) return '';
      const name = project.split(/[/\\]/).findLast(Boolean) ?? project;
      return words.printable(branch ? `${name} (${branch})` : name);
    },

    outcome({ close_reason: reason, exit_code: code, signal_name: signal, host }) {
      if (reason === null) return t('gone');
      if (reason === 'cancelled' && host === 'dsh') return t('stoppedByDsh');
      if (reason !== 'exited') return words.nameIn('reason', reason);
      if (signal) return t('exit.signal', { signal });
      if (typeof code !== 'number') return t('reason.exited');
      if (SIGNALS[code]) return t('exit.shell', { code, signal: SIGNALS[code] });
      return code === 0 ? t('exit.success') : t('exit.code', { code });
    },

    timeLeft({ state, policy, frozen, pacing, delay, expires_at, expires_if_idle }) {
      if (state !== 'active' || policy !== 'session' || frozen || pacing || delay) return '';
      if (!expires_at) return t('left.session');
      return t(expires_if_idle ? 'left.idle' : 'left.deadline', { time: words.duration(Date.parse(expires_at) - Date.now()) });
    },
  };
  panel.words = words;
});
