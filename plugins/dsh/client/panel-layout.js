// Keeps a click from landing on another lease than the one that it was aimed at.

parts.push(({ React, panel }) => {
  /** Longer than a double click, and than it takes to see a change and hold back a click. */
  const SETTLE_MS = 600;
  /** A pointer may rest on the panel for days. */
  const MAX_CLOSED_IN_PLACE = 100;

  /**
   * Failed leases, and then each project's, the oldest first.
   * @param {Lease} a
   * @param {Lease} b
   */
  function compare(a, b) {
    return (
      Number(b.state === 'failed') - Number(a.state === 'failed') ||
      Number(!a.project) - Number(!b.project) ||
      (a.project ?? '').localeCompare(b.project ?? '') ||
      Date.parse(a.created_at) - Date.parse(b.created_at) ||
      a.id.localeCompare(b.id)
    );
  }

  // While somebody attends to the rows, a lease that closes keeps its place, and a new one comes last.
  panel.arrange = (leases, shown, attention) => {
    const open = leases.filter(({ state }) => state !== 'closed').sort(compare);
    const closed = leases.filter(({ state }) => state === 'closed');
    const byId = new Map(leases.map((lease) => [lease.id, lease]));
    /** @type {(lease: Lease) => Lease} */
    const renew = (lease) => byId.get(lease.id) ?? { ...lease, state: 'closed' };
    const kept = shown.current.map(renew);
    if (attention === 'away' || kept.filter(({ state }) => state === 'closed').length > MAX_CLOSED_IN_PLACE) {
      return { current: open, closed };
    }
    if (attention === 'closed') return { current: kept, closed: shown.closed.map(renew) };
    const placed = new Set(kept.map(({ id }) => id));
    /** @param {Lease} lease */
    const isNew = ({ id }) => !placed.has(id);
    return { current: [...kept, ...open.filter(isNew)], closed: closed.filter(isNew) };
  };

  // All that decides what a lease's buttons do.
  panel.standingOf = ({ state, policy, frozen, pacing }) => [state, policy, frozen, pacing?.state].join();

  // True for a moment after the first render, and after each that changes what `look` gives.
  panel.useSettling = (look) => {
    const [isSettling, setSettling] = React.useState(true);
    const last = React.useRef({ seen: /** @type {string | undefined} */ (undefined), timer: 0 }).current;
    React.useLayoutEffect(() => {
      const seen = look();
      if (seen === last.seen) return;
      window.clearTimeout(last.timer);
      Object.assign(last, { seen, timer: window.setTimeout(() => setSettling(false), SETTLE_MS) });
      setSettling(true);
    });
    return isSettling;
  };
});
