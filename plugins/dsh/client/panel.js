// The lease panel: a tab beside the conversation.

/** @typedef {import('../types.js').Lease} Lease */

parts.push(({ ctx, React, ui, fetchJson, usePolled, formatBytes }) => {
  const API = '/resource-lease/api';
  const REFRESH_MS = 3000;
  const TEXTS = 'ostler.leases';
  const h = React.createElement;
  const t = ctx.locale.bind(TEXTS);

  /**
   * A newer daemon may have kinds and reasons that have no text here.
   * @param {string} group
   * @param {string | null} value
   */
  function nameIn(group, value) {
    const key = `${group}.${value}`;
    return t(key) === key ? value : t(key);
  }

  /** @param {number} ms */
  function formatDuration(ms) {
    const seconds = Math.max(0, Math.round(ms / 1000));
    const minutes = Math.floor(seconds / 60);
    if (minutes >= 60) return t('hours', { hours: Math.floor(minutes / 60), minutes: minutes % 60 });
    return minutes > 0 ? t('minutes', { minutes }) : t('seconds', { seconds });
  }

  /** @param {Lease} lease */
  function labelCell({ label, failure, pacing, delay }) {
    return h(
      React.Fragment,
      null,
      h('code', { title: label }, label),
      failure && h('div', { className: 'ostler-error' }, failure),
      pacing && h('div', { className: 'ostler-paced' }, pacing.reason),
      delay && h('div', { className: 'ostler-paced' }, delay),
    );
  }

  /** @param {Lease} lease */
  function portsCell({ ports }) {
    return ports.map((port) => {
      const href = `http://localhost:${port}/`;
      return h('a', { key: port, href, target: '_blank', rel: 'noreferrer' }, `${port} `);
    });
  }

  /** @param {Lease} lease */
  function timeLeftCell({ state, policy, frozen, pacing, delay, expires_at }) {
    if (state === 'failed') return h('span', { className: 'ostler-error' }, t('failed'));
    if (delay) return h('span', { className: 'ostler-frozen' }, t('lingers'));
    if (pacing) return h('span', { className: 'ostler-frozen' }, t(`pacing.${pacing.state}`, { place: pacing.place }));
    if (frozen) return h('span', { className: 'ostler-frozen' }, t('frozen'));
    if (policy !== 'session') return h('span', { className: 'ostler-kept' }, t(`policy.${policy}`));
    return expires_at ? formatDuration(Date.parse(expires_at) - Date.now()) : t('noDeadline');
  }

  /**
   * @param {string} name
   * @param {Lease[]} leases
   * @param {Record<string, (lease: Lease) => import('react').ReactNode>} columns
   */
  function table(name, leases, columns) {
    const keys = Object.keys(columns);
    /** @param {string} key */
    const cellProps = (key) => ({ key, className: `ostler-${key}` });
    const head = h('tr', null, keys.map((key) => h('th', cellProps(key), t(key))));
    const rows = leases.map((lease) =>
      h('tr', { key: lease.id }, keys.map((key) => h('td', cellProps(key), columns[key](lease)))),
    );
    return h(
      'div',
      { className: 'ostler-scroll' },
      h('table', { 'aria-label': t(name) }, h('thead', null, head), h('tbody', null, rows)),
    );
  }

  /** @param {{lease: Lease, onCancel: () => void, onConfirm: () => void}} props */
  function Confirmation({ lease, onCancel, onConfirm }) {
    const footer = h(
      React.Fragment,
      null,
      h(ui.Button, { variant: 'outline', autoFocus: true, onClick: onCancel }, t('cancel')),
      h(ui.Button, { variant: 'primary', onClick: onConfirm }, t('close')),
    );
    const texts = {
      title: t(`confirm.${lease.policy}`),
      description: t(lease.policy === 'session' ? 'confirm.others' : 'confirm.body'),
      closeLabel: t('dismiss'),
    };
    return h(
      ui.Modal,
      { open: true, onClose: onCancel, footer, ...texts },
      h('div', { className: 'ostler-quoted' }, lease.label),
    );
  }

  /**
   * @param {object} props
   * @param {string} props.sessionId
   * @param {(select: (state: any) => any) => any} props.useSessions
   */
  function Panel({ sessionId, useSessions }) {
    const { data, error, refresh } = usePolled(`${API}/leases`, () => REFRESH_MS);
    const conversations = useSessions((state) => state.byId);
    const [isBusy, setBusy] = React.useState(false);
    const [notice, setNotice] = React.useState({ text: '', isError: false });
    const [toConfirm, setToConfirm] = React.useState(/** @type {Lease | null} */ (null));

    /**
     * @param {string} route
     * @param {object} body
     */
    async function act(route, body) {
      setBusy(true);
      setToConfirm(null);
      try {
        const { leases, warnings = [] } = await fetchJson(`${API}/${route}`, body);
        const text = leases ? t('swept', { count: leases.length }) : warnings.join(' ');
        setNotice({ text, isError: false });
      } catch (failure) {
        setNotice({ text: /** @type {Error} */ (failure).message, isError: true });
      }
      setBusy(false);
      refresh();
    }

    /**
     * @param {string} text
     * @param {() => void} onClick
     */
    function button(text, onClick, variant = 'ghost') {
      return h(ui.Button, { key: text, size: 'sm', variant, disabled: isBusy, onClick }, t(text));
    }

    /** @param {Lease} lease */
    function actionsCell(lease) {
      const { id, policy, state, frozen, pacing, processes } = lease;
      const isPlain = policy === 'session';
      const canPin = state === 'active' && policy !== 'system';
      const canFreeze = state === 'active' && processes.length > 0;
      const isOwn = lease.session.split('@')[0] === sessionId;
      // Not forced, in case it was pinned since the last refresh.
      const close = () => (isPlain && isOwn ? act('release', { id, force: false }) : setToConfirm(lease));
      return [
        pacing?.state === 'waiting' && button('start', () => act('freeze', { id, frozen: false })),
        canFreeze && button(frozen ? 'thaw' : 'freeze', () => act('freeze', { id, frozen: !frozen })),
        canPin && button(isPlain ? 'pin' : 'unpin', () => act('pin', { id, pinned: isPlain })),
        button('close', close),
      ];
    }

    /** @param {Lease} lease */
    function sessionCell({ session }) {
      const [id] = session.split('@');
      const name = id === sessionId ? t('thisSession') : (conversations[id]?.displayTitle ?? session);
      return h('span', { title: session }, name);
    }

    /** @type {Lease[]} */
    const leases = data?.leases ?? [];
    const current = leases.filter(({ state }) => state !== 'closed');
    const closed = leases.filter(({ state }) => state === 'closed');
    const summary = t('summary', {
      count: current.filter(({ state }) => state === 'active').length,
      memory: formatBytes(current.reduce((sum, lease) => sum + lease.memory_bytes, 0)),
    });
    /** @type {Parameters<typeof table>[2]} */
    const identity = { label: labelCell, kind: ({ kind }) => nameIn('kind', kind), session: sessionCell };

    return h(
      'section',
      { className: 'ostler-leases', 'aria-label': t('tab') },
      data && h('header', null, h('p', null, summary), button('sweep', () => act('sweep', {}), 'outline')),
      error && h('p', { role: 'alert', className: 'ostler-error' }, t('unavailable', { error })),
      notice.text && h('p', { role: 'status', className: notice.isError ? 'ostler-error' : '' }, notice.text),
      data && current.length === 0 && h('p', null, t('empty')),
      current.length > 0 &&
        table('current', current, {
          ...identity,
          ports: portsCell,
          memory: (lease) => lease.memory_bytes > 0 && formatBytes(lease.memory_bytes),
          left: timeLeftCell,
          actions: actionsCell,
        }),
      closed.length > 0 && h('h3', null, t('closed')),
      closed.length > 0 &&
        table('closed', closed, {
          ...identity,
          why: (lease) => h('span', { title: lease.explanation ?? lease.closed_by }, nameIn('reason', lease.close_reason)),
          when: (lease) => t('ago', { time: formatDuration(Date.now() - Date.parse(lease.closed_at ?? '')) }),
        }),
      toConfirm &&
        h(Confirmation, {
          lease: toConfirm,
          onCancel: () => setToConfirm(null),
          onConfirm: () => act('release', { id: toConfirm.id, force: toConfirm.policy !== 'session' }),
        }),
    );
  }

  const slot = { name: 'conversation.view', id: 'ostler-leases', order: 30, locale: TEXTS };
  ctx.slots.inject(slot.name, () => ctx.slots.register({ ...slot, label: () => t('tab') }, Panel));
});
