// Every script through DSH's plugin, which puts `ostler exec` before each command.

import { scripts } from './harness/corpus.mjs';
import { suitsHosts, testDsh } from './harness/hosts.mjs';

testDsh(scripts.filter(suitsHosts));
