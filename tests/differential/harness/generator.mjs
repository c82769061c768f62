// Makes up scripts. The same seed gives the same script, and a script gives the same result at every run.

import { createHash } from 'node:crypto';

/** Around the sizes of a page and of a pipe. */
const SMALL_SIZES = [1, 2, 100, 2049, 4095, 4096, 4097];
const LARGE_SIZES = [65_535, 65_536, 65_537, 131_073, 300_000];
const TRANSFORMS = ['cat', 'tr 0-9 a-j', 'sort -r', 'gzip -n | gzip -d', 'sed s/1/one/', 'tail -n 7', 'wc -c', 'tac'];
const ENDINGS = ['', '', 'exit 1', 'exit 42', 'exit 141', 'false', 'kill -TERM $$', 'kill -KILL $$', 'exec seq 3'];

class Dice {
  #seed;
  #throws = 0;

  /** @param {number} seed */
  constructor(seed) {
    this.#seed = seed;
  }

  /** @param {number} count */
  below(count) {
    return createHash('sha256').update(`${this.#seed} ${this.#throws++}`).digest().readUInt32LE() % count;
  }

  /**
   * @template T
   * @param {T[]} choices
   */
  pick(choices) {
    return choices[this.below(choices.length)];
  }
}

/**
 * @param {number} seed
 * @returns {import('./corpus.mjs').Entry}
 */
export function generate(seed) {
  const dice = new Dice(seed);
  const [isLarge, hasFilter] = [dice.below(4) === 0, dice.below(5) === 0];
  const sizes = isLarge ? [...SMALL_SIZES, ...LARGE_SIZES] : SMALL_SIZES;
  const lines = Array.from({ length: 2 + dice.below(3) }, () => statement(dice, sizes, isLarge ? 3 : 2));
  // Both streams go through it, since their order would otherwise be a matter of chance.
  if (hasFilter) lines.unshift(`exec > >(${dice.pick(['', 'sleep .3; '])}tee log | ${dice.pick(TRANSFORMS)}) 2>&1`);
  const ending = dice.pick(hasFilter ? ENDINGS.filter((it) => !it.includes('KILL')) : ENDINGS);
  const tags = [...(isLarge ? ['large'] : []), ...(hasFilter ? ['filter'] : [])];
  return { name: `generated ${seed}`, tags, text: [...lines, ending].join('\n') };
}

/**
 * @param {Dice} dice
 * @param {number[]} sizes
 * @param {number} depth
 * @returns {string}
 */
function statement(dice, sizes, depth) {
  const inner = () => statement(dice, sizes, depth - 1);
  const simple = [
    () => `echo word${dice.below(100)}`,
    () => `echo error${dice.below(100)} >&2`,
    () => `seq ${dice.below(600)}`,
    () => `printf '%0${dice.pick(sizes)}d' ${dice.below(10)}`,
    () => `dd if=/dev/zero bs=${dice.pick(sizes)} count=1 status=none`,
    () => `for n in $(seq ${dice.below(20)}); do echo $n; sleep .002; done`,
    () => `sh -c 'exit ${dice.below(4)}'`,
    () => `ls no-such-file-${dice.below(10)}`,
  ];
  const compound = [
    () => `{ ${inner()}; ${inner()}; }`,
    () => `( ${inner()} )`,
    () => `{ ${inner()}; } >&2`,
    () => `{ ${inner()}; } 2>&1`,
    () => `{ ${inner()}; } 3>&1 1>&2 2>&3`,
    () => `{ ${inner()}; } >>file${dice.below(3)}`,
    () => `{ ${inner()}; } 2>&1 | cat >"$TMPDIR/piped"; { ${dice.pick(TRANSFORMS)}; } <"$TMPDIR/piped"`,
    () => `{ ${inner()}; } & wait $!`,
    () => `{ ${inner()}; } && { ${inner()}; } || echo "failed with $?"`,
    () => `for _ in 1 2; do ${inner()}; done`,
    () => `echo "$({ ${inner()}; } | tr -d '\\0')"`,
    () => `setsid --wait bash -c '${inner().replaceAll("'", "'\\''")}'`,
  ];
  return dice.pick(depth > 0 && dice.below(3) > 0 ? compound : simple)();
}
