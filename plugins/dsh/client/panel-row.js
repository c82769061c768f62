// One lease's row. Nothing that changes by itself changes its height, so the rows below stay where they are.

parts.push(({ React, ui, formatBytes, panel }) => {
  const h = React.createElement;
  const MAX_LINKS = 2;
  /** What a link's text can do without. */
  const USUAL_START = /^http:\/\/((localhost|127\.0\.0\.1|\[::1\])(?=:))?/;

  /**
   * @param {string} name
   * @param {import('react').ReactNode[]} children
   */
  const cell = (name, ...children) => h('td', { key: name, className: `ostler-${name}` }, ...children);

  /** @param {Lease} lease */
  function tags({ state, policy, frozen, pacing, delay, stalled }) {
    const { t } = panel.words;
    const all = [
      state === 'failed' && ['error', t('failed')],
      policy !== 'session' && ['kept', t(`policy.${policy}`)],
      pacing ? ['warn', t(`pacing.${pacing.state}`, { place: pacing.place })] : frozen && ['warn', t('frozen')],
      Boolean(delay) && ['warn', t('lingers')],
      stalled && ['warn', t('stalled')],
    ];
    return all.map((tag) => tag && h('span', { key: tag[1], className: 'ostler-tag', 'data-tone': tag[0] }, tag[1]));
  }

  /** @param {Lease} lease */
  function links({ urls }) {
    const shown = urls.slice(0, MAX_LINKS).map((href) => {
      return h('a', { key: href, href, target: '_blank', rel: 'noreferrer' }, h('bdi', null, href.replace(USUAL_START, '')));
    });
    return [...shown, urls.length > MAX_LINKS && h('span', { key: 'more' }, `+${urls.length - MAX_LINKS}`)];
  }

  /** @param {RowProps} props */
  function figures({ lease, isStale }) {
    const { nameIn, since } = panel.words;
    const { activity, cpu_percent: cpu, memory_bytes: memory } = lease;
    /** @param {import('react').ReactNode} figure */
    const ifCurrent = (figure) => (isStale ? '–' : figure);
    return [
      cell('ports', links(lease)),
      cell('activity', ifCurrent(activity && h('span', { 'data-activity': activity }, nameIn('activity', activity)))),
      cell('age', ifCurrent(since(lease.created_at))),
      cell('cpu', ifCurrent(typeof cpu === 'number' && `${Math.round(cpu)}%`)),
      cell('memory', ifCurrent(memory > 0 && formatBytes(memory))),
    ];
  }

  /** @param {RowProps} props */
  function ending({ lease }) {
    const { t, outcome, since } = panel.words;
    const { close_reason: reason, exit_code: code, signal_name: signal, closed_at: at } = lease;
    const isBad = reason === 'exited' ? Boolean(code || signal) : reason?.startsWith('memory');
    return [
      cell('why', h('span', { 'data-tone': isBad ? 'error' : undefined }, outcome(lease))),
      cell('when', at && t('ago', { time: since(at) })),
    ];
  }

  /** @param {RowProps} props */
  function about({ lease, conversation, namesProject, note, isStale }) {
    const { t, printable, nameIn, project, since, timeLeft } = panel.words;
    if (note) {
      const kind = note.kind === 'unanswered' && !isStale ? 'unchanged' : note.kind;
      const text = t(`note.${kind}`, { action: t(note.action), why: printable(note.why ?? '') });
      const tone = { pending: undefined, warning: 'warn', unanswered: 'warn', refused: 'error' }[note.kind];
      return h('div', { key: kind, role: tone ? 'alert' : 'status', className: 'ostler-note', 'data-tone': tone }, text);
    }
    const lost = lease.lost_ports.map(({ port, at }) => t('lostPort', { port, time: since(at) })).at(-1);
    const trouble = lease.failure ?? lease.pacing?.reason ?? lease.delay ?? lease.waiting_for ?? lost;
    const isTroubled = lease.state !== 'closed' && !isStale && trouble;
    const tone = lease.failure ? 'error' : lease.stalled || trouble === lost ? 'warn' : undefined;
    const isDescribed = lease.command && !lease.command.includes(lease.label.replace(/…$/, ''));
    // The line is cut at its end, so what matters least comes last.
    const pieces = [
      h('span', null, lease.former_ports.map((port) => `:${port}`).join(' ')),
      namesProject && h('span', null, project(lease)),
      !lease.command && h('span', null, nameIn('kind', lease.kind)),
      h('span', null, lease.host),
      h('span', { className: 'ostler-conversation', title: conversation }, conversation),
      isTroubled && h('span', { 'data-tone': tone }, printable(trouble)),
      isDescribed && h('code', null, printable(lease.command ?? '')),
      !isStale && h('span', null, timeLeft(lease)),
    ];
    return h('div', { className: 'ostler-pieces' }, ...pieces);
  }

  /**
   * Each button has a place of its own, which stays empty where it does not apply.
   * @param {Lease} lease
   * @returns {Record<string, Action | false>}
   */
  function actionsOf({ state, policy, frozen, pacing, processes }) {
    const isPlain = state === 'active' && policy !== 'system';
    return {
      freeze: pacing?.state === 'waiting' ? 'start' : isPlain && processes.length > 0 && (frozen ? 'thaw' : 'freeze'),
      pin: isPlain && (policy === 'session' ? 'pin' : 'unpin'),
      close: 'close',
    };
  }

  panel.Row = function Row(props) {
    const { t, printable } = panel.words;
    const { lease, note, isCovered, onAction } = props;
    const [isOpen, setOpen] = React.useState(false);
    const row = React.useRef(/** @type {HTMLTableRowElement | null} */ (null));
    const isSettling = panel.useSettling(() => [row.current?.offsetTop, panel.standingOf(lease), isCovered].join());

    // The button that had the focus may be gone after this render.
    const hadFocus = row.current?.contains(document.activeElement);
    React.useLayoutEffect(() => {
      if (hadFocus && document.activeElement === document.body) row.current?.querySelector('button')?.focus({ preventScroll: true });
    });

    const label = printable(lease.label);
    const name = `${label} (${lease.id.slice(0, 6)})`;
    // A button that is `disabled` would lose the focus.
    const isInert = isSettling || note?.kind === 'pending';
    /** @param {[string, Action | false]} entry */
    const button = ([place, action]) =>
      action &&
      h(
        ui.Button,
        {
          key: place,
          size: 'sm',
          variant: 'ghost',
          'data-place': place,
          'aria-label': `${t(action)} ${name}`,
          'aria-disabled': isInert,
          onClick: (/** @type {import('react').MouseEvent<HTMLElement>} */ event) => isInert || onAction(action, event.currentTarget),
        },
        t(action),
      );
    const disclosure = {
      type: 'button',
      'data-place': 'details',
      'aria-label': `${t('details')} ${name}`,
      'aria-expanded': isOpen,
      onClick: () => setOpen(!isOpen),
    };
    const isClosed = lease.state === 'closed';
    return h(
      'tr',
      { ref: row, className: 'ostler-row', 'data-state': lease.state },
      [
        cell('label', h('button', disclosure, h('code', { title: label }, label)), !isClosed && tags(lease)),
        ...(isClosed ? ending(props) : figures(props)),
        cell('about', about(props)),
        cell('actions', !isClosed && Object.entries(actionsOf(lease)).map(button)),
        isOpen && cell('details', h(panel.Details, props)),
      ],
    );
  };
});
