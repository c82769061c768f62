// Everyday programs in a session of `ostler run`, beside a person who uses them too.

import fs from 'node:fs';
import path from 'node:path';
import { findProcess } from '../harness/processes.mjs';
import { waitFor } from '../harness/wait.mjs';
import { test as testInWorld } from '../harness/world.mjs';

export { findProcess, processes } from '../harness/processes.mjs';
export { eventually, waitFor } from '../harness/wait.mjs';

const { EVERYDAY_PROGRAMS } = process.env;
if (!EVERYDAY_PROGRAMS) throw new Error('run these tests with `scripts/test programs`');

export const PACKAGES = path.dirname(EVERYDAY_PROGRAMS);

export function test(name, body) {
  testInWorld(name, (world) => {
    Object.assign(world.env, { PATH: `${EVERYDAY_PROGRAMS}:${world.env.PATH}`, SHELL: '/bin/sh', TMPDIR: world.root });
    return body(world);
  });
}

export const sh = (world, script) => world.run(['bash', '-c', script]);
export const exists = (world, name) => fs.existsSync(path.join(world.work, name));
export const read = (world, name) => fs.readFileSync(path.join(world.work, name), 'utf8');
export const appears = (command) => waitFor(`${command} to run`, () => findProcess(command));

/** An agent that runs a script, leaves an ordinary leftover, and waits. `end` gives what the launcher said. */
export async function session(world, script) {
  const [ready, done] = ['ready', 'done'].map((name) => world.uniquePath(name));
  const agent = `${script}\nsetsid -f sleep 299\ntouch ${ready}\nuntil [ -e ${done} ]; do sleep 0.05; done`;
  const launcher = world.start(['ostler', 'run', '--', 'bash', '-ec', agent]);
  await waitFor('the script to end', () => fs.existsSync(ready) || !launcher.running, { timeoutMs: 90_000 });
  if (!launcher.running) throw new Error(`the script failed: ${launcher.stderr}`);
  return {
    async end() {
      fs.writeFileSync(done, '');
      const { stderr } = await launcher.exited();
      if (findProcess('sleep 299')) throw new Error('an ordinary leftover has outlived its session');
      return stderr;
    },
  };
}
