/**
 * `task.log`, which is silent on replay.
 *
 * Results alone do not say how far the code got: a crash or a park may come before or after the lines that follow the
 * last one. So a line outside a step has a position, which is the same on every replay: the last result that the code
 * was given, and a count of the lines since. A `printed` entry records the position of the latest line, and a replay
 * writes only the lines past it. The entry comes after its lines, so a crash in between repeats them and loses none.
 */
import type { PrintedEntry } from '../../../store/entries.js';
import type { Logger } from '../../../util/logger.js';
import type { TaskLogger } from '../../api/task.js';
import { afterMicrotasks, type Host } from '../../replay/host.js';
import type { Replayer } from '../../replay/replayer.js';
import type { TaskContext } from '../../replay/task-context.js';
import type { LazyAbort } from './lazy-abort.js';

type Position = Pick<PrintedEntry, 'after' | 'lines'>;

export const SILENT: TaskLogger = { info: () => undefined, warn: () => undefined, error: () => undefined };

export class LineWriter {
  /** The position of the last line that any execution wrote. */
  printed: Position = { after: 0, lines: 0 };
  readonly logger: TaskLogger = { info: this.method('info'), warn: this.method('warn'), error: this.method('error') };
  private position = this.printed;
  private recording = false;

  constructor(
    private readonly host: Host,
    private readonly context: TaskContext,
    private readonly replayer: Replayer,
    private readonly abort: LazyAbort,
  ) {}

  private method(level: keyof Logger): (first: unknown, second?: unknown) => void {
    return (first, second) => {
      const step = this.context.enclosingStep;
      // A step's body is never replayed: it runs, or it does not.
      if (step === undefined && !this.advance()) return;
      const [fields, message] = lineOf(first, second);
      const logger = this.host.taskLogger ?? this.host.logger;
      logger[level](Object.assign({}, fields, this.context.fields, step !== undefined && { step }), message);
    };
  }

  /** Counts a line, and says whether it is new. */
  private advance(): boolean {
    const { position, printed } = this;
    const after = this.replayer.deliveredThrough;
    const lines = after === position.after ? position.lines + 1 : 1;
    this.position = { after, lines };
    if (after < printed.after || (after === printed.after && lines <= printed.lines)) return false;
    this.printed = this.position;
    if (!this.recording) {
      this.recording = true;
      this.context.runRuntime(() => this.replayer.work(() => this.record()));
    }
    return true;
  }

  /** Lines that come together, or during a write, share an entry. Those that end the task need none. */
  private async record(): Promise<void> {
    await new Promise<void>(afterMicrotasks);
    for (let recorded; recorded !== this.printed && !this.abort.reason;) {
      recorded = this.printed;
      await this.host.append([{ type: 'printed', after: recorded.after, lines: recorded.lines }]);
    }
    this.recording = false;
  }
}

/** Untyped code may put the fields last, as with `console`, or give only an error. That must not fail its task. */
function lineOf(first: unknown, second: unknown): [fields: object, message: string] {
  const [fields, text] = typeof first === 'string' ? [second, first] : [first, second];
  const message = typeof text === 'string' ? text : '';
  if (fields instanceof Error) return [{ err: fields }, message || fields.message];
  if (typeof fields === 'object' && fields !== null && !Array.isArray(fields)) return [fields, message];
  return [fields === undefined ? {} : { value: fields }, message];
}
