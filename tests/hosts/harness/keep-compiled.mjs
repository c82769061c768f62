// A plugin that saves Node's compiled code for the next host. Node does that on exit, and tests kill web hosts.

import { flushCompileCache } from 'node:module';

export function apply(ctx) {
  ctx.get('loader').await().then(flushCompileCache, () => {});
}
