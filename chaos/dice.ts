import { createHash } from 'node:crypto';

/** Random choices that the seed and the name decide. Each user has its own, so that timing does not change them. */
export class Dice {
  private throws = 0;

  constructor(
    private readonly seed: number,
    private readonly name: string,
  ) {}

  /** A whole number, with both ends included. */
  between(least: number, most: number): number {
    const hash = createHash('sha256').update(`${this.seed} ${this.name} ${this.throws++}`).digest();
    return least + (hash.readUInt32BE() % (most - least + 1));
  }

  oneIn(times: number): boolean {
    return this.between(1, times) === 1;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)] as T;
  }

  shuffle<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.between(0, left.length - 1), 1));
  }
}
