// The host's subprocess provider, with ostler in front of each process. The arguments already
// begin with the sandbox's wrapper, so ostler runs outside the sandbox.

import { LocalSubprocessRuntime } from '@deepseek-ai/dsh-subprocess-local';
import { prefixed } from './core/spawns.js';

export default class OstlerSubprocessRuntime extends LocalSubprocessRuntime {
  /** @param {import('@deepseek-ai/dsh-subprocess').SubprocessSpawnSpec} spec */
  spawn(spec) {
    return super.spawn(prefixed(spec, { isTerminal: false }));
  }

  /** @param {import('@deepseek-ai/dsh-subprocess').SubprocessTerminalSpawnSpec} spec */
  spawnTerminal(spec) {
    return super.spawnTerminal(prefixed(spec, { isTerminal: true }));
  }
}
