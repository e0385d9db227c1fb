import { storeError } from '../agent/replay/stored-errors.js';
import { AGENT_THREW } from '../agent/replay/thrown.js';
import type { Logger } from '../util/logger.js';
import { printable } from '../util/printable.js';
import type { TestLogLine } from './types.js';

interface Fields {
  err?: unknown;
  operations?: string[];
  reason?: string;
}

/** Turns what a node logs into warnings that a test can assert and that the person who runs it sees. */
export class TestLogger implements Logger {
  readonly warnings: string[] = [];
  /** The last error that an agent's code threw. A test gets it as an outcome, so it is no warning. */
  lastThrown: unknown;
  private readonly seen = new Set<string>();

  info(): void {
    // Normal events are of no use to a test.
  }

  warn({ err, operations, reason }: Fields, message: string): void {
    const details = [operations?.join(', '), reason, err !== undefined && describeError(err)]
      .filter(Boolean)
      .join(': ');
    const warning = details ? `${message} (${details})` : message;
    if (this.seen.has(warning)) return;
    this.seen.add(warning);
    this.warnings.push(warning);
    process.emitWarning(printable(warning), 'BatonWarning');
  }

  error(fields: Fields, message: string): void {
    if (message === AGENT_THREW) this.lastThrown = fields.err;
    else this.warn(fields, message);
  }
}

/** Keeps the lines of `task.log`, which are the agent's own words and no warnings about it. */
export function collectingLogger(lines: TestLogLine[]): Logger {
  const method = (level: keyof Logger) => (fields: object, message: string) =>
    void lines.push({ level, message, fields: fields as TestLogLine['fields'] });
  return { info: method('info'), warn: method('warn'), error: method('error') };
}

function describeError(error: unknown): string {
  const { name, message } = storeError(error);
  return `${name}: ${message}`;
}
