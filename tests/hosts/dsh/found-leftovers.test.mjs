// `ostler leftovers` on what DSH leaves with no ostler there.

import { bash, controls, startHeadless, test, testOn } from '../harness/index.mjs';
import { tryLeftovers } from '../harness/leftovers.mjs';

const BUILDS = { '0.2.1': test, executable: controls(testOn('executable')), 'rc.8': controls(testOn('rc.8')) };

for (const [build, declare] of Object.entries(BUILDS)) {
  declare(`${build}: what it leaves is listed once it has ended, and nothing of the person's`, async (world, context) => {
    const start = (steps) => {
      const host = startHeadless(world, steps, { mode: 'danger-full-access' });
      return { kill: () => host.kill('SIGKILL'), exited: () => host.exited() };
    };
    context.diagnostic(await tryLeftovers(world, { name: 'dsh', shell: bash, start }));
  });
}
