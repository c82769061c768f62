// What an opened row shows: all that the row cuts short, and the end of the output.

parts.push(({ React, usePolled, panel }) => {
  const h = React.createElement;
  const REFRESH_MS = { running: 1000, closed: 30_000 };
  const MAX_PROCESSES = 12;

  /** @param {{lease: Lease}} props */
  function Output({ lease: { id, label, state } }) {
    const { t, printable } = panel.words;
    const path = `${panel.API}/output?id=${id}`;
    const { data, isStale, refresh } = usePolled(path, (answer) => REFRESH_MS[answer && state === 'closed' ? 'closed' : 'running']);
    React.useEffect(() => void (state === 'closed' && refresh()), [state, refresh]);
    const box = React.useRef(/** @type {HTMLPreElement | null} */ (null));
    const follows = React.useRef(true);
    React.useLayoutEffect(() => {
      if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
    });
    /** @param {import('react').UIEvent} event */
    const onScroll = ({ currentTarget: it }) => (follows.current = it.scrollHeight - it.scrollTop - it.clientHeight < 4);
    const remark = isStale ? t('outputUnavailable') : data && (data.output ? printable(data.log_path) : t('noOutput'));
    const name = t('outputOf', { name: printable(label) });
    return h(
      React.Fragment,
      null,
      h('p', null, remark),
      data?.output && h('pre', { ref: box, onScroll, tabIndex: 0, role: 'region', 'aria-label': name }, printable(data.output)),
    );
  }

  panel.Details = function Details({ lease, conversation, note, isStale }) {
    const { t, printable, nameIn, duration, since, timeLeft } = panel.words;
    const isLive = lease.state !== 'closed' && !isStale;
    const processes = lease.processes.slice(0, MAX_PROCESSES).map(({ pid, name }) => `${name} ${pid}`);
    const remarks = [
      note?.why,
      lease.failure,
      lease.explanation,
      lease.pacing?.reason,
      lease.delay,
      isLive && lease.waiting_for,
      ...lease.lost_ports.map(({ port, at }) => t('lostPort', { port, time: since(at) })),
    ];
    /** @param {string} href */
    const link = (href) => h('a', { key: href, href, target: '_blank', rel: 'noreferrer' }, href);
    const facts = {
      label: lease.label !== lease.command && lease.label,
      command: lease.command && h('code', null, printable(lease.command)),
      directory: lease.directory && h('code', null, printable(lease.directory)),
      addresses: lease.urls.length > 0 && lease.urls.map(link),
      session: conversation,
      id: h('span', null, h('code', null, lease.id), ` · ${nameIn('kind', lease.kind)}`),
      processes: isLive && processes.join(', ') + (lease.processes.length > MAX_PROCESSES ? ', …' : ''),
      quiet: isLive && typeof lease.quiet_ms === 'number' && duration(lease.quiet_ms),
      left: isLive && timeLeft(lease),
      closedBy: lease.close_reason !== 'exited' && lease.closed_by,
      remarks: remarks.filter(Boolean).join('\n'),
      output: h(Output, { lease }),
    };
    const known = Object.entries(facts).filter(([, fact]) => fact);
    return h(
      'dl',
      null,
      known.flatMap(([key, fact]) => [
        h('dt', { key }, t(key)),
        h('dd', { key: `${key}:` }, typeof fact === 'string' ? printable(fact) : fact),
      ]),
    );
  };
});
