import type { Host } from '../../replay/host.js';
import type { Replayer } from '../../replay/replayer.js';
import { reviveError } from '../../replay/stored-errors.js';
import type { OperationPromise } from './operation-promise.js';

/** How many operations a warning names, and how much of each key. */
const MAX_NAMED = { operations: 10, characters: 200 };
/** Matches the key of a step or a call. Timers and questions that are left open lose no work. */
const DOES_WORK = /(?:^|\/)(?:step|call)(?::[^/#]*)?#\d+/;

interface Failure {
  op: string;
  error: unknown;
}

/** Warns of the operations that a task's code did not await or reach, once it is too late for the code to do so. */
export class Unawaited {
  private failures: (Failure & { promise: OperationPromise<unknown> })[] = [];

  constructor(
    private readonly host: Host,
    private readonly replayer: Replayer,
  ) {}

  noteFailure(op: string, error: unknown, promise: OperationPromise<unknown>): void {
    if (!promise.awaited) this.failures.push({ op, error, promise });
  }

  /** `returned` says that `run` returned. A task that fails or is cancelled is expected to leave work unfinished. */
  warn(returned: boolean): void {
    const failures: Failure[] = this.failures.filter(({ promise }) => !promise.awaited);
    this.failures = [];
    if (returned) {
      for (const entry of this.replayer.undelivered()) {
        if (entry.type === 'result' && entry.error) failures.push({ op: entry.op, error: reviveError(entry.error) });
      }
      const unfinished = this.replayer.unfinished().filter((op) => DOES_WORK.test(op));
      if (unfinished.length > 0) {
        this.host.warn(named(unfinished), 'run returned before these operations had finished. Is an await missing?');
      }
    }
    if (!failures[0]) return;
    this.host.warn(
      { err: failures[0].error, ...named(failures.map(({ op }) => op)) },
      'These operations failed, and nothing awaited them.',
    );
  }

  /** Warns of recorded steps and calls that a replay passed by. A renamed one has then done its work twice. */
  warnOfUnreached(unreached: Set<string>): void {
    const ops = unreached.size > 0 ? [...unreached].filter((op) => DOES_WORK.test(op)) : [];
    if (ops.length === 0) return;
    this.host.warn(
      named(ops),
      'The code did not reach these recorded operations, so it has changed. Give the agent a version, to pause such tasks.',
    );
  }
}

function named(ops: string[]): { operations: string[]; count: number } {
  const operations = ops.slice(0, MAX_NAMED.operations).map((op) => op.slice(0, MAX_NAMED.characters));
  return { operations, count: ops.length };
}
