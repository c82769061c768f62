// What the guard and the host's process tree look like, for the model and for the pill.

import fs from 'node:fs';
import path from 'node:path';
import v8 from 'node:v8';
import vm from 'node:vm';

export const MEBIBYTE = 2 ** 20;

export class Readings {
  #bridge;
  #rootPid = topOfDesktopApp(isDesktopHost() ? process.ppid : process.pid);

  /** @param {import('../core/bridge.js').Bridge} bridge */
  constructor(bridge) {
    this.#bridge = bridge;
  }

  async take() {
    /** @type {import('../types.js').Stats} */
    const stats = await this.#bridge.request('stats', { root_pid: this.#rootPid });
    const { guard, tree } = stats;
    const heap = v8.getHeapStatistics();
    return {
      grade: stats.grade,
      cpuPercent: stats.cpu_percent,
      guard,
      heap: { usedMb: megabytes(heap.used_heap_size), limitMb: megabytes(heap.heap_size_limit) },
      tree: {
        memoryMb: megabytes(tree.memory_bytes),
        cpuPercent: tree.cpu_percent,
        processCount: tree.process_count,
      },
    };
  }
}

/** Collects the host's JavaScript heap, and gives the megabytes by which that shrank. */
export function collectHeap() {
  // The flag gives `gc` to each context that is made while it is set.
  v8.setFlagsFromString('--expose-gc');
  const collect = vm.runInNewContext('gc');
  if (!globalThis.gc) v8.setFlagsFromString('--no-expose-gc');
  const before = v8.getHeapStatistics().used_heap_size;
  collect();
  return megabytes(Math.max(0, before - v8.getHeapStatistics().used_heap_size));
}

/** @param {number} bytes */
function megabytes(bytes) {
  return Math.round((bytes / MEBIBYTE) * 10) / 10;
}

/** DSH's desktop app starts the host as its child, from a package of this name. */
function isDesktopHost() {
  return process.argv[1]?.split(path.sep).includes('dsh-desktop-host');
}

/**
 * On Linux, climbs through the parents that are Electron, which has Chromium's resources beside it.
 * @param {number} pid
 * @returns {number}
 */
function topOfDesktopApp(pid) {
  try {
    const parent = Number(/^PPid:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
    fs.accessSync(path.join(fs.readlinkSync(`/proc/${parent}/exe`), '../resources.pak'));
    return topOfDesktopApp(parent);
  } catch {
    return pid;
  }
}
