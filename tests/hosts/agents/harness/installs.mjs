// Copies of ostler that a test may upgrade or damage.

import fs from 'node:fs';
import path from 'node:path';

/** A name that has to be quoted. */
const FOLDER = "it's a cellar";

/**
 * Installs a release as a package manager does: in a folder of its own, with a link that stays.
 * @param {import('./index.mjs').World} world
 * @param {string} program on the PATH
 */
export async function install(world, program) {
  const source = (await world.run(['sh', '-c', `command -v ${program}`])).trim();
  const file = path.join(world.uniquePath(FOLDER), 'ostler');
  const link = path.join(world.root, FOLDER, 'ostler');
  fs.cpSync(source, file, { dereference: true });
  fs.mkdirSync(path.dirname(link), { recursive: true });
  fs.rmSync(link, { force: true });
  fs.symlinkSync(file, link);
  return { file, link };
}

/**
 * @param {string} file a program
 * @param {string | Buffer} contents
 */
export function replace(file, contents) {
  fs.rmSync(file, { force: true });
  fs.writeFileSync(file, contents, { mode: 0o755 });
}
