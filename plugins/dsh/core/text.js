// What the plugin says to people.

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
