import { rootOf } from '../../replay/recorded-operations.js';

const MAX_CAUSE_DEPTH = 5;

/** Remembers which operation each error came from, so that failures can be grouped by it. */
export class ErrorOrigins {
  private keys: WeakMap<object, string> | undefined;

  note(op: string, error: unknown): void {
    if (error instanceof Error) (this.keys ??= new WeakMap()).set(error, op);
  }

  /** Names the operation that this error came from, or one of its causes did. */
  of(thrown: unknown): string | undefined {
    try {
      for (let [error, depth] = [thrown, 0]; error instanceof Error && depth <= MAX_CAUSE_DEPTH; depth++) {
        const op = this.keys?.get(error);
        if (op !== undefined) return operationName(op);
        error = error.cause;
      }
    } catch {
      // A thrown value may be a proxy, or have a getter, that throws.
    }
    return undefined;
  }
}

/** Leaves out what differs between the turns of a loop: `items/3/step:fetch#2` becomes `items/step:fetch`. */
function operationName(op: string): string {
  return rootOf(op)
    .replace(/#\d+$/, '')
    .replace(/(?<=^|\/)\d+\//g, '');
}
