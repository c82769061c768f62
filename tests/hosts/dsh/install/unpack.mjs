// A plugin that copies the host's files out of its executable, which only the host can read, and exits.

import fs from 'node:fs';
import path from 'node:path';

function copy(from, to) {
  if (!fs.statSync(from).isDirectory()) return fs.writeFileSync(to, fs.readFileSync(from));
  fs.mkdirSync(to, { recursive: true });
  for (const name of fs.readdirSync(from)) copy(path.join(from, name), path.join(to, name));
}

export function apply() {
  copy('/snapshot', process.env.UNPACK_TO);
  process.exit(0);
}
