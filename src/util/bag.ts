/** An object that a `Bag` can hold, one bag at a time. */
export interface Bagged {
  bagIndex: number;
}

/**
 * An unordered set for objects that come and go quickly. A long-lived `Set` leaves its outgrown tables in the old heap,
 * where they keep deleted members alive until a full collection.
 */
export class Bag<T extends Bagged> {
  private readonly members: (T | undefined)[] = [];
  size = 0;

  add(member: T): void {
    member.bagIndex = this.size;
    this.members[this.size++] = member;
  }

  delete(member: T): void {
    if (this.members[member.bagIndex] !== member) return;
    const last = this.members[--this.size] as T;
    last.bagIndex = member.bagIndex;
    this.members[last.bagIndex] = last;
    this.members[this.size] = undefined;
  }

  /** Goes over a copy, so members may be deleted meanwhile. */
  [Symbol.iterator](): Iterator<T> {
    return (this.members.slice(0, this.size) as T[]).values();
  }
}
