// Puts ostler in front of each process that the host starts. The arguments already begin with the
// sandbox's wrapper, so ostler runs outside the sandbox.

import { symbols } from '@deepseek-ai/cordis';
import { LocalSubprocessRuntime } from '@deepseek-ai/dsh-subprocess-local';
import { withoutHostContainment } from '../core/host.js';

/**
 * The host's own provider is wrapped and not replaced, so that a plugin that cannot load takes
 * nothing away, and so that unloading it does not kill the host's processes.
 * @param {import('../plugin.js').Plugin} plugin
 */
export function apply({ ctx, part, spawns }) {
  /**
   * @param {LocalSubprocessRuntime} provider
   * @param {'spawn' | 'spawnTerminal'} method
   */
  function wrap(provider, method) {
    const own = Object.getOwnPropertyDescriptor(provider, method);
    const spawn = provider[method];
    if (typeof spawn !== 'function') throw new Error(`its subprocess service has no ${method}`);
    let isWrapped = true;
    /**
     * @this {LocalSubprocessRuntime}
     * @param {import('../core/spawns.js').Spec} spec
     * @param {unknown[]} rest
     */
    function prefixing(spec, ...rest) {
      const argv = isWrapped && part.attempt(() => spawns.argvFor(spec, { isTerminal: method === 'spawnTerminal' }));
      if (!argv) return Reflect.apply(spawn, this, [spec, ...rest]);
      return withoutHostContainment(provider, () => Reflect.apply(spawn, this, [{ ...spec, argv }, ...rest]));
    }
    Object.assign(provider, { [method]: prefixing });
    return () => {
      isWrapped = false;
      // Another plugin may have wrapped it since.
      if (provider[method] !== prefixing) return;
      if (own) Object.defineProperty(provider, method, own);
      else Reflect.deleteProperty(provider, method);
    };
  }

  ctx.inject(['subprocess'], (scope) => {
    part.attempt(() => {
      const provider = Reflect.get(scope.subprocess, symbols.original);
      if (!(provider instanceof LocalSubprocessRuntime)) throw new Error('it may run its commands on another machine');
      scope.effect(() => wrap(provider, 'spawn'));
      scope.effect(() => wrap(provider, 'spawnTerminal'));
    });
  });
}
