// The scripted model of dsh.test.sh. The guest has no Node but DSH's own, so it is a plugin.

import { bash, call, Model } from '../../hosts/harness/model.mjs';

export const inject = ['subprocess'];

const sleeper = (name) => `sh -c 'echo $$ >${name}.pid; exec sleep 900'`;
const untilStarted = (name) => `until [ -s ${name}.pid ]; do sleep 0.1; done`;
const pin = ({ result }) => call('lease_pin', { leaseId: /"leaseId":"(\w+)"/.exec(result)[1] });
const background = { run_in_background: true };

export async function apply(ctx) {
  const model = new Model();
  let jobId;
  model.script([
    // Marked as a person's terminal, it is left to the host.
    () => {
      const argv = ['sh', '-c', 'cat /proc/self/cgroup >unleased.cgroup'];
      const stdio = { stdin: 'ignore', stdout: 'pipe', stderr: 'pipe' };
      return ctx.subprocess.spawn({ argv, cwd: process.cwd(), stdio, graceMs: 1000, shellActivity: true }).done;
    },
    bash(`setsid ${sleeper('unpinned')} & ${untilStarted('unpinned')}`),
    bash(`setsid ${sleeper('leftover')} & ${untilStarted('leftover')}`),
    pin,
    bash(sleeper('job'), background),
    pin,
    bash(sleeper('stopped-job'), background),
    ({ result }) => void ([jobId] = /bash-\w+/.exec(result)),
    pin,
    bash(`${untilStarted('job')}; ${untilStarted('stopped-job')}`),
    () => call('job_kill', { job_id: jobId }),
    () => call('job_output', { job_id: jobId, wait: true }),
  ]);
  await model.listen(8000);
  ctx.effect(() => () => model.close());
}
