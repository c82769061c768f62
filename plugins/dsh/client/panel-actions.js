// What the panel's buttons do, what they ask first, and what they leave on their row.

parts.push(({ React, ui, fetchJson, panel }) => {
  const h = React.createElement;
  /** The pointer counts as being on the panel for this long after an action, whose dialog hid it. */
  const RECENT_MS = 2000;
  /** @type {Record<Action, [string, object]>} */
  const REQUESTS = {
    start: ['freeze', { frozen: false }],
    freeze: ['freeze', { frozen: true }],
    thaw: ['freeze', { frozen: false }],
    pin: ['pin', { pinned: true }],
    unpin: ['pin', { pinned: false }],
    close: ['release', {}],
  };

  panel.useActions = (sessionId, leases, refresh) => {
    const [notes, setNotes] = React.useState(/** @type {Record<string, Note | undefined>} */ ({}));
    const [question, setQuestion] = React.useState(/** @type {ReturnType<PanelParts['useActions']>['question']} */ (undefined));
    const lastAt = React.useRef(-Infinity);

    /** @param {(note: Note, id: string) => boolean} isKept */
    const keepNotes = (isKept) =>
      setNotes((all) => Object.fromEntries(Object.entries(all).filter(([id, note]) => note && isKept(note, id))));

    React.useEffect(() => {
      const standings = new Map(leases?.map((lease) => [lease.id, panel.standingOf(lease)]));
      keepNotes((note, id) => !note.isDone && note.standing === standings.get(id));
    }, [leases]);

    /** @type {ReturnType<PanelParts['useActions']>['begin']} */
    function ask(action, lease, button) {
      /** @param {boolean} isYes */
      const answer = (isYes) => {
        setQuestion(undefined);
        lastAt.current = performance.now();
        if (isYes) void send(action, lease, button, lease.policy !== 'session');
      };
      // A late reply must not change a question that is being answered.
      setQuestion((open) => open ?? { action, lease, button, answer });
    }

    /**
     * @param {Action} action
     * @param {Lease} lease
     * @param {HTMLElement} button
     * @param {boolean} force only once the user has been asked, since the row may be out of date
     */
    async function send(action, lease, button, force) {
      const [route, body] = REQUESTS[action];
      const standing = panel.standingOf(lease);
      /** @param {Note} [note] */
      const leave = (note) => setNotes((all) => ({ ...all, [lease.id]: note }));
      keepNotes(({ kind }) => kind === 'pending');
      /** @type {Note} */
      const pending = { kind: 'pending', action, standing };
      leave(pending);
      try {
        const { lease: changed, warnings = [] } = await fetchJson(`${panel.API}/${route}`, { id: lease.id, force, ...body });
        const why = warnings.join(' ');
        leave(why ? { kind: 'warning', action, why, standing: panel.standingOf(changed) } : { ...pending, isDone: true });
      } catch (failure) {
        const { code, message: why } = /** @type {Error & {code?: unknown}} */ (failure);
        const wasPinnedMeanwhile = action === 'close' && code === 'refused' && !force;
        if (wasPinnedMeanwhile || code === 'would_end') {
          leave(undefined);
          ask(action, { ...lease, policy: 'pinned' }, button);
        } else {
          const isAnswer = typeof code === 'string' && code !== 'daemon_unavailable';
          leave({ kind: isAnswer ? 'refused' : 'unanswered', action, why, standing });
        }
      }
      refresh();
    }

    return {
      question,
      isRecent: () => performance.now() - lastAt.current < RECENT_MS,
      noteOn: (lease) => (notes[lease.id]?.standing === panel.standingOf(lease) ? notes[lease.id] : undefined),
      begin(action, lease, button) {
        lastAt.current = performance.now();
        const isPlainlyOurs = lease.policy === 'session' && lease.session.split('@')[0] === sessionId;
        if (action === 'close' && !isPlainlyOurs) ask(action, lease, button);
        else void send(action, lease, button, false);
      },
    };
  };

  panel.Confirmation = function Confirmation({ question: { action, lease, button, answer }, conversation }) {
    const { t, printable, project } = panel.words;
    // The second half of a double click lands on this dialog, or on its backdrop.
    const isSettling = panel.useSettling(() => lease.id);
    React.useEffect(() => () => button.focus({ preventScroll: true }), [button]);
    /** @param {import('react').MouseEvent} [event] */
    const cancel = (event) => (isSettling && event?.detail) || answer(false);
    const yes = { variant: 'primary', 'aria-disabled': isSettling, onClick: () => isSettling || answer(true) };
    const footer = h(
      React.Fragment,
      null,
      h(ui.Button, { variant: 'outline', autoFocus: true, 'aria-disabled': isSettling, onClick: cancel }, t('cancel')),
      h(ui.Button, yes, t('close')),
    );
    const topic = action === 'unpin' ? action : lease.policy;
    const texts = { title: t(`confirm.${topic}`), description: t(`warn.${topic}`), closeLabel: t('dismiss') };
    const whose = [...lease.ports.map((port) => `:${port}`), project(lease), lease.host, conversation];
    return h(
      ui.Modal,
      { open: true, onClose: cancel, footer, ...texts },
      h('div', { className: 'ostler-quoted' }, h('code', null, printable(lease.label)), whose.filter(Boolean).join(' · ')),
    );
  };
});
