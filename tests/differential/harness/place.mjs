// The folder in which a script runs, and what it leaves there.

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

const RECORD = '.environment';
const SHOWN_CHARACTERS = 3000;
const GIT_SETTINGS = `[user]
name = a
email = a@example.invalid
[init]
defaultBranch = main
[maintenance]
auto = false
`;
const DATE = '2020-01-01T00:00:00Z';

/**
 * Keeps the tools offline, and their output the same from run to run.
 * @param {import('../../hosts/harness/world.mjs').World} world
 */
export function prepare(world) {
  world.write(path.join(world.home, '.gitconfig'), GIT_SETTINGS);
  Object.assign(world.env, {
    PATH: `${world.env.PATH}:${process.env.OSTLER_TOOLS}/rust/bin`,
    LANG: 'C.UTF-8',
    TERM: 'dumb',
    PAGER: 'cat',
    GIT_AUTHOR_DATE: DATE,
    GIT_COMMITTER_DATE: DATE,
    CARGO_HOME: '.cargo-home',
    CARGO_NET_OFFLINE: 'true',
    CARGO_TARGET_DIR: '.target',
    CARGO_TERM_PROGRESS_WHEN: 'never',
    PYTHONDONTWRITEBYTECODE: '1',
    npm_config_offline: 'true',
    npm_config_progress: 'false',
    npm_config_update_notifier: 'false',
    'spring.profiles.active': 'test',
    'API-URL': 'a b',
    EMPTY: '',
    MULTILINE: 'one\ntwo\n',
  });
}

export class Place {
  /** @param {string} root Every way of running a script uses the same one, so that paths are equal. */
  constructor(root) {
    this.root = root;
    this.work = path.join(root, 'work');
    this.seen = path.join(root, 'seen');
    fs.rmSync(root, { recursive: true, force: true });
    for (const folder of [this.work, this.seen, path.join(root, 'tmp')]) fs.mkdirSync(folder, { recursive: true });
  }

  /**
   * The script, made to run here and to record its environment.
   * @param {import('./corpus.mjs').Entry} script
   */
  around({ text }) {
    return `cd ${this.work}; export TMPDIR=${this.root}/tmp; env -0 >${RECORD}; ${text}`;
  }

  /**
   * It is empty if the script never ran.
   * @param {RegExp} ignored names
   */
  environment(ignored) {
    const file = path.join(this.work, RECORD);
    const entries = fs.existsSync(file) ? fs.readFileSync(file, 'utf8').split('\0') : [];
    return entries.filter((entry) => entry && !ignored.test(entry.split('=')[0])).sort();
  }

  /** Each file's mode and contents, without the hidden ones. */
  files() {
    const names = fs.readdirSync(this.work, { recursive: true }).filter((name) => !/(^|\/)\.|\ufffd/.test(name));
    return Object.fromEntries(names.sort().map((name) => [name, describe(path.join(this.work, name))]));
  }
}

/** @param {string} file */
function describe(file) {
  const found = fs.lstatSync(file);
  const contents = found.isFile() ? comparable(fs.readFileSync(file, 'latin1')) : '';
  return `${found.mode.toString(8)} ${found.isSymbolicLink() ? fs.readlinkSync(file) : contents}`;
}

/**
 * Without the times that tools report, and short enough to show.
 * @param {string} output
 */
export function comparable(output) {
  const text = output.replace(/ in \d+\.\d+s\b|_logs\/[\dTZ_-]+/g, ' [time]');
  if (text.length <= SHOWN_CHARACTERS) return text;
  const digest = createHash('sha256').update(text).digest('hex');
  return `${text.slice(0, 200)}\n[${text.length} bytes, ${digest}]\n${text.slice(-200)}`;
}
