// The lease panel's look, in the host's theme tokens.

parts.push(({ addStyle }) => {
  addStyle(`
    .ostler-leases {
      box-sizing: border-box; width: 100%; max-width: 1100px; margin: 0 auto; padding: 16px 24px;
      color: var(--dsw-alias-label-primary); font-size: 13px; line-height: 20px;
    }
    .ostler-leases header { display: flex; align-items: center; justify-content: space-between; }
    .ostler-leases h3 { margin: 24px 0 0; font-size: 13px; font-weight: 500; }
    .ostler-leases p { margin: 8px 0; color: var(--dsw-alias-label-secondary); }
    .ostler-leases .ostler-scroll { overflow-x: auto; }
    .ostler-leases table { width: 100%; min-width: 830px; border-collapse: collapse; table-layout: fixed; }
    .ostler-leases th, .ostler-leases td {
      padding: 6px 12px 6px 0; border-bottom: 1px solid var(--dsw-alias-border-l2); text-align: left;
      overflow: hidden; text-overflow: ellipsis; white-space: nowrap; font-variant-numeric: tabular-nums;
    }
    .ostler-leases th { color: var(--dsw-alias-label-tertiary); font-size: 12px; font-weight: 400; }
    .ostler-leases td { color: var(--dsw-alias-label-secondary); }
    .ostler-leases a { margin-right: 8px; color: var(--dsw-alias-state-business-primary); text-decoration: none; }
    .ostler-leases a:hover { text-decoration: underline; }
    .ostler-leases code, .ostler-quoted { font: 12px/20px var(--ds-font-family-code); }
    .ostler-leases code { color: var(--dsw-alias-label-primary); }
    .ostler-leases .ostler-kind { width: 88px; }
    .ostler-leases .ostler-session { width: 120px; }
    .ostler-leases .ostler-ports { width: 64px; white-space: normal; }
    .ostler-leases .ostler-memory { width: 60px; }
    .ostler-leases .ostler-left { width: 104px; }
    .ostler-leases .ostler-why { width: 244px; }
    .ostler-leases .ostler-actions, .ostler-leases .ostler-when { width: 200px; padding-right: 0; text-align: right; }
    .ostler-leases .ostler-error { color: var(--dsw-alias-state-error-primary); white-space: normal; }
    .ostler-leases .ostler-kept { color: var(--dsw-alias-state-business-primary); }
    .ostler-leases .ostler-frozen { color: var(--dsw-alias-state-warn-label); }
    .ostler-leases .ostler-paced { color: var(--dsw-alias-label-tertiary); white-space: normal; }
    .ostler-quoted { overflow-wrap: anywhere; color: var(--dsw-alias-label-primary); }
  `);
});
