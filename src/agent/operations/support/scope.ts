import type { Operations } from '../operations.js';

/**
 * Gives each operation the key under which the log records it. A key is made of the scope, the kind of operation, its
 * name and a count, as in `reviews/step:fetch#2`. Code that makes the same calls in the same order gets the same keys,
 * which is what deterministic replay relies on.
 */
export class Scope {
  constructor(
    readonly operations: Operations,
    private readonly prefix = '',
    /** All the scopes of an execution share the counts, so a second `task.scope` with the same key counts on. */
    private readonly counts = new Map<string, number>(),
    private readonly signalPrefix = prefix,
  ) {}

  /** Takes the next key for `task[method]`. Check the arguments first, so that a refused call uses up no key. */
  nextKey(method: string, name?: string): string {
    this.refuseInsideStep(method);
    const stem = name === undefined ? this.prefix + method : `${this.prefix}${method}:${escapeName(name)}`;
    const count = (this.counts.get(stem) ?? 0) + 1;
    this.counts.set(stem, count);
    return `${stem}#${count}`;
  }

  artifactId(name: string): string {
    return this.prefix + escapeName(name);
  }

  /** The name under which a signal is sent to this scope. */
  signalName(name: string): string {
    return this.signalPrefix + name;
  }

  /** The names of the signals that this scope may receive: its own, and those sent to a scope around it. */
  signalNames(name: string): string[] {
    return this.signalPrefix.split('/').map((_, depth, keys) => [...keys.slice(0, depth), name].join('/'));
  }

  /** With `sameSignals`, the child has keys of its own, but its signals are named as this scope's are. */
  child(key: string | number, sameSignals = false): Scope {
    if (typeof key !== 'string' && typeof key !== 'number') throw new TypeError('A scope is a string or a number.');
    const prefix = `${this.prefix}${escapeName(key)}/`;
    return new Scope(this.operations, prefix, this.counts, sameSignals ? this.signalPrefix : prefix);
  }

  /** A finished step's body does not run on replay, so an operation inside it would never be reached again. */
  refuseInsideStep(method: string): void {
    const step = this.operations.context.enclosingStep;
    if (step === undefined) return;
    throw new Error(
      `task.${method}() was called inside the step "${step}", where durable operations are not allowed. ` +
        `Call it before or after the step${method === 'progress' ? ", or use the step's own progress()" : ''}.`,
    );
  }
}

/** Escapes the separators of a key, so that no part of a name is mistaken for a scope or a count. */
function escapeName(name: string | number): string {
  return String(name).replace(/[%/#]/g, encodeURIComponent);
}
