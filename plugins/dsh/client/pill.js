// The status pill under the composer, and the panel that it opens.

/** @typedef {Awaited<ReturnType<import('../guard/readings.js').Readings['take']>>} Status */

parts.push(({ ctx, React, ui, fetchJson, usePolled, formatBytes }) => {
  const API = '/rampart/api';
  /** While there is no data, which may be because the pill is turned off. */
  const RETRY_MS = 10_000;
  const MARGIN_PX = 8;
  const TEXTS = 'ostler.pill';
  const h = React.createElement;
  const t = ctx.locale.bind(TEXTS);

  /** @param {number} megabytes */
  const formatSize = (megabytes) => formatBytes(megabytes * 2 ** 20);

  /**
   * DSH is measured apart from the machine, and can seem to use more than all that is in use.
   * @param {number} own
   * @param {number} inUse
   */
  function divide(own, inUse) {
    const dsh = Math.min(own, inUse);
    return { dsh, others: inUse - dsh };
  }

  /**
   * @param {string} name
   * @param {Record<string, number>} amounts
   * @param {(amount: number) => string} [format] for amounts that are not shares already
   */
  function gauge(name, amounts, format) {
    const entries = Object.entries(amounts);
    const total = entries.reduce((sum, [, amount]) => sum + amount, 0);
    const segments = entries
      .filter(([, amount]) => amount > 0)
      .map(([part, amount]) => h('span', { key: part, 'data-part': part, style: { flexGrow: amount } }));
    const rows = entries.map(([part, amount]) =>
      h(
        'li',
        { key: part, 'data-part': part },
        h('span', null, t(part)),
        h('span', null, format?.(amount)),
        h('span', null, `${((100 * amount) / total).toFixed(1)}%`),
      ),
    );
    return h(
      'section',
      { 'aria-label': t(name) },
      h('header', null, h('h4', null, t(name)), format?.(total)),
      h('div', { className: 'ostler-bar', 'aria-hidden': true }, segments),
      h('ul', null, rows),
    );
  }

  /**
   * Moves the pop-up right if the conversation's edge would cut it off.
   * @param {HTMLElement | null} popUp
   */
  function keepInView(popUp) {
    if (!popUp) return;
    const { left, width } = (popUp.closest('[data-conversation-scroll]') ?? document.body).getBoundingClientRect();
    Object.assign(popUp.style, { right: '0', maxWidth: `${width - 2 * MARGIN_PX}px` });
    popUp.style.right = `${Math.min(0, popUp.getBoundingClientRect().left - left - MARGIN_PX)}px`;
  }

  /** @param {{status: Status, refresh: () => void}} props */
  function Gauges({ status: { grade, cpuPercent, guard, heap, tree }, refresh }) {
    const [isBusy, setBusy] = React.useState(false);
    const [outcome, setOutcome] = React.useState('');
    const popUp = React.useRef(/** @type {HTMLDivElement | null} */ (null));
    React.useLayoutEffect(() => {
      const observer = new ResizeObserver(() => keepInView(popUp.current));
      observer.observe(popUp.current?.closest('[data-conversation-scroll]') ?? document.body);
      return () => observer.disconnect();
    }, []);

    async function collect() {
      setBusy(true);
      try {
        const { freedMb } = await fetchJson(`${API}/gc`, {});
        setOutcome(t('collected', { size: formatSize(freedMb) }));
      } catch (failure) {
        setOutcome(/** @type {Error} */ (failure).message);
      }
      setBusy(false);
      refresh();
    }

    const free = Math.min(guard.availPhysMb, guard.totalMb);
    return h(
      'div',
      { ref: popUp, className: 'ostler-gauges', role: 'dialog', 'aria-label': t('panel') },
      h('strong', null, t(`grade.${grade}`)),
      h('p', null, t('calls', { delayed: guard.delayedCalls, denied: guard.deniedCalls })),
      gauge('memory', { ...divide(tree.memoryMb, guard.totalMb - free), free }, formatSize),
      cpuPercent !== null && gauge('cpu', { ...divide(tree.cpuPercent ?? 0, cpuPercent), idle: 100 - cpuPercent }),
      gauge('heap', { used: heap.usedMb, free: heap.limitMb - heap.usedMb }, formatSize),
      h(
        'footer',
        null,
        h(ui.Button, { size: 'sm', variant: 'outline', disabled: isBusy, onClick: collect }, t('collect')),
        h('div', null, h('div', { role: 'status' }, outcome), h('p', null, t('onlyHeap'))),
      ),
    );
  }

  function Pill() {
    const { data, isStale, refresh } = usePolled(`${API}/stats`, (latest) => latest?.intervalMs ?? RETRY_MS);
    const [isOpen, setOpen] = React.useState(false);
    const root = React.useRef(/** @type {HTMLDivElement | null} */ (null));

    React.useEffect(() => {
      if (!isOpen) return undefined;
      const closed = new AbortController();
      const { signal } = closed;
      /** @param {Event} event */
      const isInside = ({ target }) => target instanceof Node && root.current?.contains(target);
      document.addEventListener('pointerdown', (event) => isInside(event) || setOpen(false), { signal });
      document.addEventListener('keydown', ({ key }) => key === 'Escape' && setOpen(false), { signal });
      return () => closed.abort();
    }, [isOpen]);

    if (isStale || !data?.tree) return null;
    /** @type {Status} */
    const { grade, cpuPercent, tree } = data;
    const cpu = cpuPercent === null ? '–' : `${Math.round(cpuPercent)}%`;
    const button = {
      type: 'button',
      className: 'ostler-pill',
      title: t(`grade.${grade}`),
      'aria-haspopup': 'dialog',
      'aria-expanded': isOpen,
      onClick: () => setOpen(!isOpen),
    };
    return h(
      'div',
      { ref: root, className: 'ostler-status', 'data-grade': grade },
      h(
        'button',
        button,
        grade === 'critical' && h('span', { className: 'ostler-dot' }),
        `CPU ${cpu} · DSH ${formatSize(tree.memoryMb)}`,
      ),
      isOpen && h(Gauges, { status: data, refresh }),
    );
  }

  // Next after the host's own figures.
  const slot = { name: 'conversation.composer.dock', id: 'ostler-status', order: 1, locale: TEXTS };
  ctx.slots.inject(slot.name, () => ctx.slots.register(slot, Pill));
});
