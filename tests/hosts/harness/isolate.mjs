// Preloaded by `node --test` before each test file. It runs a copy of that file in its own
// namespaces instead, and exits as the copy did, so the original is never loaded.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';

const NOBODY = 65534;
const SYSTEM_PATH = '/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin';
const checkout = path.resolve(import.meta.dirname, '../../..');
const isRoot = process.getuid() === 0;

/**
 * Copies what the tests need out of the checkout, which the test user may be unable to read.
 * @param {string} stage
 */
function fillStage(stage) {
  const { OSTLER_BIN } = process.env;
  if (!OSTLER_BIN) throw new Error('run the host tests with `scripts/test hosts`');
  const copy = path.join(stage, 'checkout');
  for (const folder of ['tests/hosts', 'tests/differential', 'plugins']) {
    const source = path.join(checkout, folder);
    if (fs.existsSync(source)) fs.cpSync(source, path.join(copy, folder), { recursive: true });
  }
  for (const folder of ['artifacts', 'bin', 'worlds']) fs.mkdirSync(path.join(stage, folder));
  fs.copyFileSync(OSTLER_BIN, path.join(stage, 'bin/ostler'));
  if (isRoot) {
    for (const entry of [...fs.readdirSync(stage, { recursive: true }), '.']) {
      fs.lchownSync(path.join(stage, entry), NOBODY, NOBODY);
    }
  }
}

/**
 * @param {string} stage
 * @param {string} testFile relative to the checkout
 * @returns {Promise<number>} the exit code
 */
async function runIsolated(stage, testFile) {
  const { AGENT_HOSTS, DSH_HOSTS, EVERYDAY_PROGRAMS, OSTLER_TOOLS, OSTLER_TEST_CONTROLS, NODE_TEST_CONTEXT } = process.env;
  const copy = path.join(stage, 'checkout');
  const packages = fs.realpathSync(path.join(checkout, 'node_modules'));
  fs.symlinkSync(packages, path.join(copy, 'node_modules'));

  const namespaces = ['--net', '--pid', '--mount-proc', '--kill-child'];
  if (!isRoot) namespaces.push('--map-current-user', '--keep-caps');
  const dropPrivileges = isRoot
    ? [`--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups']
    : ['--inh-caps=-all', '--ambient-caps=-all'];
  // Only filters are passed on: the other options name files outside the stage.
  const filters = process.execArgv.filter((option) => /^--test-(only$|\w+-pattern=)/.test(option));

  const child = spawn(
    'setpriv',
    [
      // With --kill-child, this ends the namespaces even if we are killed.
      ...['--pdeathsig=KILL', 'unshare', ...namespaces],
      ...['bash', path.join(import.meta.dirname, 'init.sh')],
      ...['setpriv', ...dropPrivileges, 'node', ...filters, path.join(copy, testFile)],
    ],
    {
      cwd: copy,
      stdio: ['ignore', 'inherit', 'inherit'],
      env: {
        PATH: [`${stage}/bin`, `${OSTLER_TOOLS}/bin`, `${packages}/.bin`, SYSTEM_PATH].join(':'),
        HOME: stage,
        AGENT_HOSTS,
        DSH_HOSTS,
        EVERYDAY_PROGRAMS,
        OSTLER_TOOLS,
        OSTLER_TEST_CONTROLS,
        NODE_TEST_CONTEXT,
        OSTLER_TEST_STAGE: stage,
      },
    },
  );
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) {
    process.on(signal, () => child.kill('SIGKILL'));
  }
  const [code] = await once(child, 'exit');
  return code ?? 1;
}

// Not /tmp: bubblewrap hides it from commands, and both sandboxes let them write there.
const stageFolder = fs.mkdtempSync('/var/tmp/ostler-test-');
try {
  fillStage(stageFolder);
  process.exitCode = await runIsolated(stageFolder, path.relative(checkout, process.argv[1]));
  fs.cpSync(path.join(stageFolder, 'artifacts'), path.join(checkout, 'target/host-tests'), {
    recursive: true,
  });
} finally {
  fs.rmSync(stageFolder, { recursive: true, force: true, maxRetries: 5 });
}
process.exit();
