// The plugin's script in the host's page. The host serves one file per package, so
// `ostler setup dsh` puts each script of client/ before this one, where it adds itself to `parts`.

window.__ModuleLoader__.load({
  id: 'dsh-ostler',
  factory: (hostModule) => ({
    inject: ['locale', 'slots'],
    apply(ctx) {
      /** @type {Kit['React']} */
      const React = hostModule('react');
      /** An answer that takes longer leaves the last one stale. */
      const OVERDUE_MS = 5000;
      const GIVE_UP_MS = 90_000;

      /** @type {Kit['fetchJson']} */
      async function fetchJson(path, body) {
        const post = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
        const response = await fetch(path, { signal: AbortSignal.timeout(GIVE_UP_MS), ...(body && post) });
        if (response.ok) return response.json();
        const { error = `HTTP ${response.status}`, code } = await response.json().catch(() => ({}));
        throw Object.assign(new Error(error), { code });
      }

      /** @type {Kit['usePolled']} */
      function usePolled(path, intervalAfter) {
        const [latest, setLatest] = React.useState(/** @type {Polled} */ ({ isStale: false }));
        const [round, setRound] = React.useState(0);
        const refresh = React.useCallback(() => setRound((count) => count + 1), []);
        React.useEffect(() => {
          let isCurrent = true;
          let timer = window.setTimeout(() => setLatest((last) => ({ ...last, isStale: true })), OVERDUE_MS);
          fetchJson(path)
            .then(
              (data) => ({ data, error: undefined, isStale: false }),
              (error) => ({ error: error.message, isStale: true }),
            )
            .then((outcome) => {
              if (!isCurrent) return;
              setLatest((last) => ({ ...last, ...outcome }));
              window.clearTimeout(timer);
              const intervalMs = intervalAfter('data' in outcome ? outcome.data : undefined);
              timer = window.setTimeout(() => document.hidden || refresh(), intervalMs);
            });
          document.addEventListener('visibilitychange', refresh);
          return () => {
            isCurrent = false;
            window.clearTimeout(timer);
            document.removeEventListener('visibilitychange', refresh);
          };
        }, [path, round, refresh]);
        return { ...latest, refresh };
      }

      /** @type {Kit['addStyle']} */
      function addStyle(css) {
        ctx.effect(() => {
          const style = document.createElement('style');
          style.dataset.plugin = 'dsh-ostler';
          style.textContent = css;
          document.head.append(style);
          return () => style.remove();
        });
      }

      /** @type {Kit['formatBytes']} */
      function formatBytes(bytes) {
        const megabytes = bytes / 2 ** 20;
        if (megabytes >= 1000) return `${(megabytes / 1024).toFixed(1)} GB`;
        return `${megabytes.toFixed(megabytes < 10 ? 1 : 0)} MB`;
      }

      const ui = hostModule('@deepseek-ai/dsh-client-ui-primitives');
      const panel = /** @type {PanelParts} */ ({});
      for (const part of parts) part({ ctx, React, ui, fetchJson, usePolled, addStyle, formatBytes, panel });
    },
  }),
});
