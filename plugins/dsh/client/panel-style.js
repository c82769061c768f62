// The lease panel's look, in the host's theme tokens.

parts.push(({ addStyle }) => {
  addStyle(`
    .ostler-leases {
      container: ostler / inline-size; display: flex; flex-direction: column; box-sizing: border-box;
      width: 100%; height: 100%; min-height: 0; padding-bottom: var(--dsh-composer-height, 152px);
      color: var(--dsw-alias-label-secondary); font-size: 13px; line-height: 20px; font-variant-numeric: tabular-nums;
    }
    .ostler-leases > * { padding-inline: max(24px, (100cqw - 1100px) / 2); }
    .ostler-leases :focus-visible { outline: 2px solid var(--dsw-alias-state-business-primary); outline-offset: -2px; }
    .ostler-leases p { margin: 0; }
    .ostler-leases a { padding: 0 2px; border-radius: 4px; color: var(--dsw-alias-state-business-primary); text-decoration: none; }
    .ostler-leases a:hover { text-decoration: underline; }
    .ostler-leases :is(code, pre), .ostler-quoted code { font: 12px/20px var(--ds-font-family-code); }
    .ostler-leases pre { font-family: ui-monospace, monospace; }

    .ostler-leases > header { display: flex; flex: none; align-items: center; gap: 4px 8px; padding-block: 12px 4px; }
    .ostler-leases > header p { flex: 1; min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
    .ostler-leases > header button { flex: none; }
    .ostler-leases input {
      box-sizing: border-box; width: 180px; min-width: 0; height: 28px; padding: 0 10px; background: none; font: inherit;
      border: 1px solid var(--dsw-alias-border-l2); border-radius: var(--dsw-radius-sm, 14px); color: var(--dsw-alias-label-primary);
    }
    .ostler-leases input::placeholder { color: var(--dsw-alias-label-tertiary); }

    .ostler-list { position: relative; flex: 1; min-height: 0; overflow: hidden auto; scroll-padding-block: 56px 32px; }
    .ostler-list > p { margin: 12px 0; }
    .ostler-list h3 { margin: 0; padding: 24px 0 4px; color: var(--dsw-alias-label-primary); font-size: 13px; font-weight: 500; }
    .ostler-list :is(table, tbody) { display: block; }
    .ostler-list thead { display: block; position: sticky; top: 0; z-index: 1; background: var(--dsw-alias-bg-base); }
    .ostler-list tr {
      display: grid; column-gap: 8px; padding: 6px 0; border-bottom: 1px solid var(--dsw-alias-border-l2);
      grid-template-columns: minmax(0, 1fr) 116px 72px 64px 44px 64px 212px;
      grid-template-areas: "label ports activity age cpu memory actions" "about about about about about about actions";
    }
    .ostler-list :is(th, td) { min-width: 0; padding: 0; overflow: hidden; text-align: left; text-overflow: ellipsis; white-space: nowrap; }
    .ostler-list th { color: var(--dsw-alias-label-tertiary); font-size: 12px; font-weight: 400; }
    .ostler-list th:is(.ostler-about, .ostler-actions) { position: absolute; width: 1px; height: 1px; clip-path: inset(50%); }
    .ostler-list .ostler-group { display: block; padding: 14px 0 4px; }
    .ostler-group th { display: block; }
    .ostler-group strong { margin-right: 8px; color: var(--dsw-alias-label-primary); font-size: 13px; font-weight: 500; }

    .ostler-label { grid-area: label; }
    .ostler-ports { grid-area: ports; }
    .ostler-activity { grid-area: activity; }
    .ostler-age { grid-area: age; }
    .ostler-cpu { grid-area: cpu; }
    .ostler-memory { grid-area: memory; }
    .ostler-why { grid-area: ports / ports / age / age; }
    .ostler-when { grid-area: cpu / cpu / memory / memory; }
    .ostler-about { grid-area: about; }
    .ostler-actions { grid-area: actions; }
    .ostler-details { grid-column: 1 / -1; }
    .ostler-list :is(.ostler-age, .ostler-cpu, .ostler-memory, .ostler-when) { text-align: right; }

    .ostler-row :is(.ostler-label, .ostler-ports) { display: flex; align-items: center; gap: 4px; height: 20px; }
    .ostler-row :is(.ostler-ports a, .ostler-label code) { min-width: 0; overflow: hidden; text-overflow: ellipsis; }
    /* An address that is too long loses its start, and keeps its port. */
    .ostler-ports a { direction: rtl; }
    .ostler-label button {
      display: flex; align-items: center; min-width: 0; padding: 0 4px 0 0; border: 0; border-radius: 4px;
      background: none; color: var(--dsw-alias-label-primary); white-space: nowrap; cursor: pointer;
    }
    .ostler-label button::before {
      content: ''; flex: none; width: 5px; height: 5px; margin: 0 8px 0 4px; transform: rotate(-45deg);
      border: solid var(--dsw-alias-label-tertiary); border-width: 0 1px 1px 0;
    }
    .ostler-label button[aria-expanded="true"]::before { transform: translateY(-1px) rotate(45deg); }
    .ostler-label button:hover { color: var(--dsw-alias-state-business-primary); }
    .ostler-row[data-state="closed"] .ostler-label button:not(:hover) { color: var(--dsw-alias-label-secondary); }
    .ostler-tag {
      flex: none; padding: 0 6px; border-radius: 9px; font-size: 11px; line-height: 18px;
      background: color-mix(in srgb, currentColor 12%, transparent);
    }
    .ostler-row .ostler-about { min-height: 20px; padding-left: 18px; color: var(--dsw-alias-label-tertiary); font-size: 12px; }
    .ostler-pieces { height: 20px; overflow: hidden; text-overflow: ellipsis; }
    .ostler-pieces > :empty { display: none; }
    .ostler-pieces > :not(:empty) ~ ::before { content: '·'; margin: 0 6px; color: var(--dsw-alias-label-tertiary); }
    .ostler-conversation { display: inline-block; max-width: 60%; overflow: hidden; text-overflow: ellipsis; vertical-align: top; }
    .ostler-note { white-space: normal; overflow-wrap: anywhere; }
    .ostler-row .ostler-actions { display: grid; grid-template-columns: 68px 76px 56px; justify-content: end; align-items: center; height: 40px; }
    .ostler-actions button { padding: 0; }
    .ostler-actions [data-place="pin"] { grid-column: 2; }
    .ostler-actions [data-place="close"] { grid-column: 3; }

    .ostler-details dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 2px 16px; margin: 6px 0 6px 18px; font-size: 12px; }
    .ostler-details dt, .ostler-details p { color: var(--dsw-alias-label-tertiary); }
    .ostler-details :is(dd, pre) { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
    .ostler-details a { display: inline-block; margin: 0 8px 0 -2px; }
    .ostler-details pre {
      box-sizing: border-box; height: 176px; margin-top: 4px; padding: 8px 12px; overflow-y: auto; border-radius: 8px;
      background: var(--dsw-alias-markdown-code-block); color: var(--dsw-alias-label-primary);
    }

    .ostler-leases [data-tone="error"] { color: var(--dsw-alias-state-error-primary); }
    .ostler-leases :is([data-tone="warn"], [data-activity="blocked"]) { color: var(--dsw-alias-state-warn-label); }
    .ostler-leases [data-tone="kept"] { color: var(--dsw-alias-state-business-primary); }
    .ostler-leases [data-activity="idle"] { color: var(--dsw-alias-label-tertiary); }
    .ostler-quoted { overflow-wrap: anywhere; color: var(--dsw-alias-label-tertiary); font-size: 12px; line-height: 20px; }
    .ostler-quoted code { display: block; max-height: 30vh; overflow-y: auto; color: var(--dsw-alias-label-primary); }

    @container ostler (width < 960px) {
      .ostler-list tr {
        grid-template-columns: minmax(0, 1fr) 116px 64px 68px 52px 64px;
        grid-template-areas: "label ports activity age cpu memory" "about about about actions actions actions";
      }
      .ostler-list .ostler-row { padding-bottom: 2px; }
      .ostler-row .ostler-about { padding-top: 4px; }
      .ostler-row .ostler-actions { height: 28px; }
    }
    @container ostler (width < 620px) {
      .ostler-leases > * { padding-inline: 12px; }
      .ostler-leases > header { flex-wrap: wrap; }
      .ostler-leases > header p { flex-basis: 100%; }
      .ostler-leases input { flex: 1; width: 0; }
      .ostler-list tr {
        column-gap: 4px; font-size: 12px; grid-template-columns: minmax(0, 1fr) 56px 56px 36px 56px;
        grid-template-areas:
          "label label label label label" "ports activity age cpu memory"
          "about about about about about" "actions actions actions actions actions";
      }
      .ostler-list th.ostler-label { position: absolute; width: 1px; height: 1px; clip-path: inset(50%); }
      .ostler-list :is(.ostler-ports, .ostler-why) { padding-left: 17px; }
      .ostler-row .ostler-about { padding-top: 0; }
      .ostler-closed .ostler-actions { height: 4px; }
      .ostler-details :is(dt:last-of-type, dd:last-child) { grid-column: 1 / -1; }
    }
  `);
});
