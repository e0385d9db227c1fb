/**
 * Counts what tasks read beyond their own logs against the memory budget.
 *
 * The size of a read is known only afterwards. So reads start in order: together while their estimates fit, and otherwise
 * one at a time. If a read takes its task past the budget, no other task's read starts until that task fits or has been
 * evicted. An evicted task waits as a row, whose size then includes what it read.
 */
import { SMALL_BYTES } from '../store/read-task.js';
import type { Allocation } from './memory-pool.js';

interface Read {
  memory: Allocation;
  estimate: number;
  start: () => void;
}

export class ReadQueue {
  private readonly waiting = new Set<Read>();
  /** The sum of the estimates of the reads in progress. */
  private reading = 0;
  private readonly outgrown = new Set<Allocation>();

  constructor(private readonly hasOutgrown: (memory: Allocation) => boolean) {}

  /** Calls `load` in its turn, and adds the `bytes` of its result to `memory`. It never settles if the task leaves first. */
  async read<T extends { bytes: number }>(memory: Allocation, estimate: number, load: () => Promise<T>): Promise<T> {
    if (estimate <= SMALL_BYTES) return load();
    await new Promise<void>((start) => {
      this.waiting.add({ memory, estimate, start });
      this.advance();
    });
    try {
      const result = await load();
      memory.growTo(memory.bytes + result.bytes);
      this.outgrown.add(memory);
      return result;
    } finally {
      this.reading -= estimate;
      this.advance();
    }
  }

  /** Starts the reads whose turn has come. Call it whenever memory is released. */
  advance(): void {
    for (const memory of this.outgrown) if (!this.hasOutgrown(memory)) this.outgrown.delete(memory);
    for (const read of this.waiting) {
      const { memory, estimate } = read;
      if (memory.bytes === 0) {
        this.waiting.delete(read);
        continue;
      }
      // A task that has outgrown the budget cannot be evicted in the middle of a read, so it must not wait for itself.
      if (this.outgrown.size > 0 && !this.outgrown.has(memory)) continue;
      if (this.reading > 0 && this.reading + estimate > memory.pool.free) return;
      this.waiting.delete(read);
      this.reading += estimate;
      read.start();
    }
  }
}
