// The lease panel: a tab beside the conversation.

parts.push(({ ctx, React, ui, fetchJson, usePolled, formatBytes, panel }) => {
  const REFRESH_MS = 3000;
  const SWEPT_MS = 8000;
  const COLUMNS = ['label', 'ports', 'activity', 'age', 'cpu', 'memory', 'about', 'actions'];
  const TEXTS = 'ostler.leases';
  const h = React.createElement;
  const t = ctx.locale.bind(TEXTS);
  panel.API = '/resource-lease/api';

  /**
   * @param {HTMLElement | null} root
   * @returns {Attention}
   */
  function attentionIn(root) {
    if (root?.querySelector('.ostler-closed:is(:hover, :has(:focus-visible))')) return 'closed';
    return root?.matches(':hover, :has(table :focus-visible)') ? 'current' : 'away';
  }

  /**
   * Whether a lease has each word of the filter.
   * @param {Lease} lease
   * @param {string} conversation
   * @param {string} filter
   */
  function matches(lease, conversation, filter) {
    const { nameIn, outcome } = panel.words;
    const { id, label, command, project, branch, host, urls, policy, activity } = lease;
    const states = [
      nameIn('kind', lease.kind),
      policy !== 'session' && nameIn('policy', policy),
      activity && nameIn('activity', activity),
      lease.frozen && t('frozen'),
      lease.stalled && t('stalled'),
      lease.state === 'failed' && t('failed'),
      lease.state === 'closed' && outcome(lease),
    ];
    const ports = lease.former_ports.map((port) => `:${port}`);
    const facts = [id, label, command, project, branch, host, conversation, ...urls, ...ports, ...states];
    const text = facts.filter(Boolean).join('\n').toLowerCase();
    return filter.toLowerCase().split(/\s+/).every((word) => text.includes(word));
  }

  /**
   * Up and down move to the same button of the next row.
   * @param {import('react').KeyboardEvent<HTMLElement>} event
   */
  function moveFocus(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const target = /** @type {HTMLElement} */ (event.target);
    if (!step || !target.dataset.place) return;
    event.preventDefault();
    const rows = [...event.currentTarget.querySelectorAll('.ostler-row')];
    const next = rows[rows.findIndex((row) => row.contains(target)) + step];
    const same = next?.querySelector(`[data-place="${target.dataset.place}"]`) ?? next?.querySelector('button');
    if (same instanceof HTMLElement) same.focus();
  }

  /**
   * @param {Lease} lease the first of its group
   * @param {string} group
   */
  function heading(lease, group) {
    const { printable, project } = panel.words;
    const isProject = group === lease.project;
    const name = h('strong', null, isProject ? project(lease) : t(group));
    const title = h('th', { scope: 'rowgroup' }, name, isProject && h('span', null, printable(group)));
    return h('tr', { key: `before ${lease.id}`, className: 'ostler-group' }, title);
  }

  /**
   * The rows to show. They are arranged anew only when the list or the filter changes.
   * @param {Lease[] | undefined} leases
   * @param {string} filter
   * @param {(lease: Lease) => boolean} isWanted
   * @param {() => Attention} attention
   */
  function useLayout(leases, filter, isWanted, attention) {
    const shown = React.useRef({ filter, layout: /** @type {Layout} */ ({ current: [], closed: [] }), failed: new Set() });
    return React.useMemo(() => {
      const last = shown.current;
      const where = filter === last.filter && last.layout.current.length + last.layout.closed.length > 0 ? attention() : 'away';
      // A row that is held stays even if it no longer matches, and keeps its heading.
      const held = new Set(where === 'away' ? [] : [...last.layout.current, ...last.layout.closed].map(({ id }) => id));
      const wanted = (leases ?? []).filter((lease) => held.has(lease.id) || isWanted(lease));
      const layout = panel.arrange(wanted, last.layout, where);
      const onTop = layout.current.filter(({ id, state }) => (held.has(id) ? last.failed.has(id) : state === 'failed'));
      shown.current = { filter, layout, failed: new Set(onTop.map(({ id }) => id)) };
      return shown.current;
    }, [leases, filter]);
  }

  /** @param {() => void} refresh */
  function useSweep(refresh) {
    const [outcome, setOutcome] = React.useState('');
    React.useEffect(() => {
      const timer = window.setTimeout(() => setOutcome(''), SWEPT_MS);
      return () => window.clearTimeout(timer);
    }, [outcome]);
    async function sweep() {
      const answer = await fetchJson(`${panel.API}/sweep`, {}).catch(() => undefined);
      setOutcome(answer ? t('swept', { count: answer.leases.length }) : t('notSwept'));
      refresh();
    }
    return { outcome, sweep };
  }

  /**
   * @param {object} props
   * @param {string} props.sessionId
   * @param {(select: (state: any) => any) => any} props.useSessions
   */
  function Panel({ sessionId, useSessions }) {
    const { data, error, isStale, refresh } = usePolled(`${panel.API}/leases`, () => REFRESH_MS);
    /** @type {Lease[] | undefined} */
    const leases = data?.leases;
    const conversations = useSessions((state) => state.byId);
    const [filter, setFilter] = React.useState('');
    const root = React.useRef(/** @type {HTMLElement | null} */ (null));
    const { question, noteOn, begin, isRecent } = panel.useActions(sessionId, leases, refresh);
    const { outcome, sweep } = useSweep(refresh);

    /** @param {Lease} lease */
    function conversationOf({ session }) {
      const [id] = session.split('@');
      return id === sessionId ? t('thisSession') : panel.words.printable(conversations[id]?.displayTitle ?? session);
    }

    /** @param {Lease} lease */
    const isWanted = (lease) => matches(lease, conversationOf(lease), filter);
    const attention = () => (question || isRecent() ? 'current' : attentionIn(root.current));
    const { layout, failed } = useLayout(leases, filter, isWanted, attention);

    /**
     * @param {Lease} lease
     * @param {boolean} namesProject
     */
    function row(lease, namesProject) {
      return h(panel.Row, {
        key: lease.id,
        lease,
        conversation: conversationOf(lease),
        namesProject,
        isStale,
        isCovered: question !== undefined,
        note: noteOn(lease),
        onAction: (action, button) => begin(action, lease, button),
      });
    }

    function currentTable() {
      const groups = layout.current.map(({ id, project }) => (failed.has(id) ? 'notClosed' : (project ?? 'noProject')));
      const rows = layout.current.flatMap((lease, at) => [
        groups[at] !== groups[at - 1] && heading(lease, groups[at]),
        row(lease, failed.has(lease.id)),
      ]);
      /** @param {string} key */
      const title = (key) => h('th', { key, className: `ostler-${key}` }, t(key === 'about' ? 'session' : key));
      const head = h('thead', null, h('tr', null, COLUMNS.map(title)));
      return h('table', { 'aria-label': t('current') }, head, h('tbody', null, rows));
    }

    function summary() {
      if (isStale) return t('stale');
      if (!leases) return '';
      const open = leases.filter(({ state }) => state !== 'closed');
      const count = open.filter(({ state }) => state === 'active').length;
      const memory = formatBytes(open.reduce((sum, lease) => sum + lease.memory_bytes, 0));
      const placed = new Set(layout.current.map(({ id }) => id));
      const withheld = open.filter((lease) => !placed.has(lease.id) && isWanted(lease)).length;
      return t('summary', { count, memory }) + (withheld > 0 ? ` · ${t('withheld', { count: withheld })}` : '');
    }

    const filterProps = {
      type: 'search',
      value: filter,
      placeholder: t('filter'),
      'aria-label': t('filterBy'),
      onChange: (/** @type {import('react').ChangeEvent<HTMLInputElement>} */ event) => setFilter(event.target.value),
    };
    const header = h(
      'header',
      null,
      h('p', { role: isStale ? 'alert' : undefined, 'data-tone': isStale ? 'warn' : undefined }, !outcome && summary(), h('span', { role: 'status' }, outcome)),
      h('input', filterProps),
      h(ui.Button, { size: 'sm', variant: 'outline', onClick: sweep }, t('sweep')),
    );
    const list = h(
      'div',
      { className: 'ostler-list', onKeyDown: moveFocus },
      layout.current.length > 0 ? currentTable() : leases && !isStale && h('p', null, t(filter.trim() ? 'noMatch' : 'empty')),
      layout.closed.length > 0 &&
        h(
          'div',
          { className: 'ostler-closed' },
          h('h3', null, t('closed')),
          h('table', { 'aria-label': t('closed') }, h('tbody', null, layout.closed.map((lease) => row(lease, true)))),
        ),
      error && h('p', { 'data-tone': 'error' }, t('unavailable', { error })),
    );
    // With this attribute the host leaves the scrolling to us, so the list can end above the composer.
    const section = { ref: root, className: 'ostler-leases', 'aria-label': t('tab'), 'data-conversation-composer-overlay': '' };
    return h(
      React.Fragment,
      null,
      h('section', section, header, list),
      question && h(panel.Confirmation, { question, conversation: conversationOf(question.lease) }),
    );
  }

  const slot = { name: 'conversation.view', id: 'ostler-leases', order: 30, locale: TEXTS };
  ctx.slots.inject(slot.name, () => ctx.slots.register({ ...slot, label: () => t('tab') }, Panel));
});
