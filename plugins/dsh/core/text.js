// What the plugin says to people and to the model.

/**
 * Tells the user. The host's logger prints nothing unless a profile adds an exporter.
 * @param {string} message
 */
export function warn(message) {
  console.warn(`ostler: ${message}`);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {string} note for the model, set apart from what a command printed */
export function remark(note) {
  return `[ostler: ${note}]`;
}

/** @param {import('../types.js').Summary | undefined} summary of the command behind a job that has ended */
export function whyEnded(summary) {
  if (summary?.explanation) return [summary.explanation];
  return summary?.status === 'running' ? [`the job has ended, but its command runs on as lease ${summary.id}.`] : [];
}

/**
 * Puts output in a Markdown fence that nothing in it can close. Gives nothing for no output.
 * @param {string} output
 * @returns {string[]}
 */
export function fenced(output) {
  if (output === '') return [];
  /** @param {RegExp} run */
  const longest = (run) => (output.match(run) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const [backticks, tildes] = [longest(/`+/g), longest(/~+/g)];
  const fence = tildes < backticks ? '~'.repeat(tildes + 1) : '`'.repeat(backticks + 1);
  return [`${fence}\n${output.replace(/\n$/, '')}\n${fence}`];
}

/**
 * Tells the model when a lease ends, and how to keep it.
 * @param {import('../types.js').Lease} lease
 */
export function termsOf({ id, policy, expires_at }) {
  if (policy !== 'session') return `Lease ${id} is ${policy}, and outlives this session.`;
  const deadline = expires_at ? `, or at ${expires_at.replace(/\.\d+/, '')}` : '';
  return (
    `Lease ${id} is reclaimed when this session ends${deadline}. ` +
    `If the user wants it kept, call lease_pin {"leaseId":"${id}"}.`
  );
}
