import { toParts } from '../../../protocol/content.js';
import { progressMessage, type TaskIds } from '../../../protocol/messages.js';
import type { Json } from '../../../protocol/types.js';
import type { AttemptEntry, Entry, InheritedEntry, ResultEntry, TokenUsage } from '../../../store/entries.js';
import type { RunningStep } from '../../../store/node-report.js';
import { backoff, type RetryPolicy } from '../../../util/backoff.js';
import { digest } from '../../../util/ids.js';
import { throughJson } from '../../../util/json.js';
import type { LimitKey } from '../../api/limit.js';
import { isDeliberate } from '../../api/outcomes.js';
import type { StepContext } from '../../api/task.js';
import { STOP_REASONS, type Host, type PermitHandle } from '../../replay/host.js';
import type { Replayer } from '../../replay/replayer.js';
import { storeError } from '../../replay/stored-errors.js';
import type { TaskContext } from '../../replay/task-context.js';
import { endSpan, inSpan } from '../../spans.js';
import { Attempt } from './attempt.js';
import { warnOfChanges } from './changed-results.js';
import { ChunkWriter, type StreamTarget } from './chunk-writer.js';
import { withSignal } from './lazy-abort.js';
import type { Permits } from './permits.js';
import type { Questions } from './questions.js';
import { readFile, streamFile } from './read-file.js';
import { saveFile } from './save-file.js';

/** What a step that calls a model knows of its own errors and results. */
export interface StepPolicy {
  /** The least wait before another attempt, in milliseconds. Undefined says that none would help. */
  leastWait(error: unknown): number | undefined;
  usageOf(value: unknown): TokenUsage;
}

export interface Step extends StreamTarget {
  body: (context: StepContext) => unknown;
  retry: RetryPolicy | undefined;
  timeout: number | undefined;
  limits?: LimitKey[] | undefined;
  policy?: StepPolicy | undefined;
}

/**
 * Runs an execution's steps, and logs the outcome of each attempt. A step's retry is durable: a failed attempt's entry
 * says when the next is due.
 */
export class StepRunner {
  /** Set in a retry, some of whose steps keep the idempotency keys that they had in an earlier task. */
  inherited: InheritedEntry | undefined;
  private readonly running = new Map<Attempt, RunningStep>();
  private readonly lastFailure = new Map<string, AttemptEntry>();
  /** The keys of the unfinished steps that have emitted text into the log. */
  private readonly emitted = new Set<string>();
  private readonly streaming = new Set<string>();
  private stopped = false;

  constructor(
    private readonly task: TaskIds & { agent: string },
    private readonly host: Host,
    private readonly taskContext: TaskContext,
    private readonly replayer: Replayer,
    private readonly questions: Questions,
    private readonly permits: () => Permits,
  ) {}

  noteFailedAttempt(entry: AttemptEntry): void {
    this.lastFailure.set(entry.op, entry);
  }

  noteEmitted(op: string): void {
    this.emitted.add(op);
  }

  noteFinished(op: string): void {
    this.lastFailure.delete(op);
    this.emitted.delete(op);
  }

  /** Starts a step's next attempt: at once, or after the backoff that its last failed attempt logged. */
  start(step: Step): void {
    const failure = this.lastFailure.get(step.op);
    const { op, limits } = step;
    if (step.retry || limits) this.replayer.waitsMayFollow = true;
    const job = (permit?: PermitHandle): Promise<void> => this.attempt(step, (failure?.attempt ?? 0) + 1, permit);
    const attempt = (): void =>
      limits ? this.permits().run({ op, limits, continuing: false }, job) : this.replayer.work(job);
    if (failure) this.replayer.wait(failure.until, attempt);
    else attempt();
  }

  runningSteps(): RunningStep[] {
    return [...this.running.values()];
  }

  stop(reason: Error): void {
    this.stopped = true;
    for (const attempt of this.running.keys()) attempt.abort(reason);
  }

  private async attempt(step: Step, number: number, permit: PermitHandle | undefined): Promise<void> {
    if (this.stopped) return;
    if (this.host.stopping) {
      permit?.end('offered');
      this.replayer.unload();
      return;
    }
    const { op, retry, policy } = step;
    const startedAt = this.host.clock.now();
    const attempt = new Attempt(step.name);
    const chunks = new ChunkWriter(this.host, step, this.streaming);
    const context = this.context(op, number, attempt, chunks);

    const span = this.host.spans.step(step.name, number);
    const body = (): unknown => inSpan(span, () => step.body(context));

    let failure: string | undefined;
    let entries: Entry[];
    let kept: string[] | undefined;
    this.running.set(attempt, { op, attempt: number, startedAt });
    try {
      const run = (): Promise<unknown> => attempt.run(step.timeout, () => this.taskContext.runStep(step.name, body));
      const returned = await this.host.watchStep(step.name, run);
      const outcome = outcomeOf(step, returned);
      if (!outcome.error) warnOfChanges(this.host, this.task.agent, step.name, returned, outcome.value);
      failure = outcome.error?.name;
      const result: ResultEntry = { type: 'result', op, ...outcome, startedAt };
      if (policy && !outcome.error) result.usage = policy.usageOf(returned);
      if (attempt.files && !outcome.error)
        result.files = kept = [...attempt.files].flatMap(([id, whole]) => (whole ? id : []));
      entries = [...chunks.finish(this.emitted.has(op)), result];
    } catch (thrown) {
      const error = storeError(thrown);
      failure = error.name;
      const leastWait = policy ? policy.leastWait(thrown) : 0;
      if (retry && number < retry.attempts && !isDeliberate(thrown) && leastWait !== undefined) {
        const until = this.host.clock.now() + Math.max(backoff(retry, number), leastWait);
        entries = [{ type: 'attempt', op, attempt: number, error, startedAt, until }];
      } else {
        entries = [{ type: 'result', op, error, startedAt }];
      }
    }
    this.running.delete(attempt);
    // A step that will run again on the next node does not go to the back of the queue.
    const again = (this.stopped as boolean) && attempt.reason !== STOP_REASONS.ended;
    if (attempt.reason) permit?.endAfter(attempt.body, again ? 'offered' : 'free');
    else permit?.end('free');
    chunks.release();
    endSpan(span, (this.stopped as boolean) ? undefined : failure);

    // The outcome of a step that was stopped reflects the stop and not its work, so it is not logged.
    if (this.stopped as boolean) return;
    // What a failed attempt saved goes first, because it may be what has filled the disk.
    if (attempt.files)
      this.host.settleFiles(
        [],
        [...attempt.files.keys()].filter((id) => !kept?.includes(id)),
      );
    await this.host.append(entries);
    if (kept) this.host.settleFiles(kept, []);
    if (entries[0]?.type === 'attempt') this.start(step);
  }

  private context(op: string, number: number, attempt: Attempt, chunks: ChunkWriter): StepContext {
    const context: Omit<StepContext, 'signal'> = {
      idempotencyKey: digest(
        JSON.stringify([this.inherited?.keyedBy[op] ?? this.inherited?.keyedByDefault ?? this.task.id, op]),
      ),
      attempt: number,
      emit: (text) => attempt.write(() => chunks.emit(text)),
      progress: (content) =>
        attempt.write(() => this.questions.reportProgress(progressMessage(this.task, toParts(content)))),
      read: (part) => readFile(part, this.host, attempt.signal),
      readStream: (part) => streamFile(part, this.host, attempt.signal),
      save: (source, options) => saveFile(this.host, attempt, source, options),
    };
    return withSignal(context, attempt);
  }
}

/** A value that is not JSON fails the step with no retry, because the body has already done its work. */
function outcomeOf({ name }: Step, returned: unknown): Pick<ResultEntry, 'value' | 'error'> {
  try {
    return { value: throughJson(returned) as Json };
  } catch (cause) {
    return { error: storeError(new TypeError(`The step "${name}" returned a value that is not JSON.`, { cause })) };
  }
}
