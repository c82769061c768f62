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
