// Reads the scripts and the destinations, and says which go together.

import fs from 'node:fs';
import path from 'node:path';
import { generate } from './generator.mjs';

const GENERATED = 160;
/** Besides those about streams, a script goes to this many destinations. */
const DESTINATIONS_EACH = 3;
/** The tags that a destination must have too. */
const DEMANDS = ['filter', 'large', 'endless'];

/**
 * @typedef {object} Entry a script or a destination
 * @property {string} name
 * @property {string[]} tags
 * @property {string} text
 */

/**
 * @param {string} file
 * @returns {Entry[]}
 */
function read(file) {
  const entries = fs.readFileSync(path.join(import.meta.dirname, '..', file), 'utf8').split(/^=== /m).slice(1);
  return entries.map((entry) => {
    const [, name, tags = '', text] = /^(.*?)(?: \[(.*?)\])?\n([^]*)\n$/.exec(entry);
    return { name, tags: tags.split(' ').filter(Boolean), text };
  });
}

const destinations = read('destinations.txt');
const aboutStreams = read('corpus/streams.txt');

export const scripts = [
  ...aboutStreams,
  ...read('corpus/shell.txt'),
  ...read('corpus/tools.txt'),
  ...Array.from({ length: GENERATED }, (_, seed) => generate(seed)),
];

/**
 * Each script starts at another place in the list, so that all destinations are used alike.
 * @param {Entry} script
 * @param {number} [most]
 */
export function destinationsOf(script, most = aboutStreams.includes(script) ? Infinity : DESTINATIONS_EACH) {
  const suits = ({ tags }) =>
    DEMANDS.every((tag) => !script.tags.includes(tag) || tags.includes(tag)) &&
    (!tags.includes('only') || script.tags.includes('endless'));
  const suitable = destinations.filter(suits);
  const start = (scripts.indexOf(script) * DESTINATIONS_EACH) % suitable.length;
  return [...suitable.slice(start), ...suitable.slice(0, start)].slice(0, most);
}
