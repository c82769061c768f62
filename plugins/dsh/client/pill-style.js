// The status pill's look, in the host's theme tokens.

parts.push(({ addStyle }) => {
  // The host stacks what is in this slot. The first two rules put the pill beside its figures.
  addStyle(`
    [data-slot="conversation.composer.dock"]:has(> .ostler-status) {
      display: flex !important; flex-wrap: wrap; justify-content: center; column-gap: 8px;
      width: 100%; max-width: var(--dsh-composer-card-max-width);
    }
    [data-slot="conversation.composer.dock"] > :has(+ .ostler-status) {
      flex: 1 1 0; min-width: 0; max-width: max-content; margin: 0; padding-inline: 0;
    }
    .ostler-status {
      position: relative; padding-top: 4px; font-size: 12px; line-height: 20px;
      font-variant-numeric: tabular-nums; --ostler-grade: var(--dsw-alias-state-warn-label);
    }
    .ostler-status[data-grade="normal"] { --ostler-grade: var(--dsw-alias-label-tertiary); }
    .ostler-pill {
      display: flex; align-items: center; gap: 6px; padding: 0 8px; border: none; border-radius: 999px;
      background: none; color: var(--ostler-grade); font: inherit; white-space: nowrap; cursor: pointer;
    }
    .ostler-pill:hover, .ostler-pill[aria-expanded="true"] { background: var(--dsw-alias-interactive-bg-hover); }
    .ostler-dot { width: 6px; height: 6px; border-radius: 50%; background: var(--dsw-alias-state-error-primary); }
    .ostler-gauges {
      position: absolute; right: 0; bottom: calc(100% + 4px); z-index: 100; box-sizing: border-box;
      max-height: calc(100vh - 140px); overflow-y: auto;
      width: 288px; padding: 12px; border: 1px solid var(--dsw-alias-border-inverted); border-radius: 12px;
      background: var(--dsw-specific-menu); box-shadow: var(--dsw-shadow-lv3);
      backdrop-filter: var(--dsw-menu-backdrop-filter, var(--dsw-mask-blur));
      color: var(--dsw-alias-label-secondary);
    }
    .ostler-gauges p { margin: 0; color: var(--dsw-alias-label-tertiary); }
    .ostler-gauges strong, .ostler-gauges h4 { margin: 0; font: inherit; font-weight: 500; color: var(--dsw-alias-label-primary); }
    .ostler-status:not([data-grade="normal"]) strong { color: var(--ostler-grade); }
    .ostler-gauges section, .ostler-gauges footer { margin-top: 12px; }
    .ostler-gauges header, .ostler-gauges li { display: flex; justify-content: space-between; gap: 6px; }
    .ostler-gauges ul { margin: 0; padding: 0; list-style: none; }
    .ostler-gauges li { align-items: center; }
    .ostler-gauges li::before { content: ''; width: 8px; height: 8px; border-radius: 2px; background: var(--ostler-tint); }
    .ostler-gauges li :first-child { flex: 1; }
    .ostler-gauges li :last-child { width: 44px; text-align: right; color: var(--dsw-alias-label-primary); }
    .ostler-gauges footer { display: flex; align-items: center; gap: 12px; line-height: 16px; }
    .ostler-gauges footer button { flex: none; }
    .ostler-bar { display: flex; gap: 1px; height: 6px; margin: 4px 0; border-radius: 3px; overflow: hidden; }
    .ostler-bar span { flex-basis: 0; min-width: 2px; background: var(--ostler-tint); }
    .ostler-gauges [data-part] { --ostler-tint: var(--dsw-alias-border-l3); }
    .ostler-gauges [data-part="others"] { --ostler-tint: var(--dsw-alias-label-tertiary); }
    .ostler-gauges :is([data-part="dsh"], [data-part="used"]) { --ostler-tint: var(--dsw-alias-state-business-primary); }
  `);
});
