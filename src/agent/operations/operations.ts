/**
 * The core that all durable operations share. Each operation has a file of its own in this folder.
 *
 * To add an operation:
 *
 * 1. Write its file here. Check the arguments, take a key from `Scope.nextKey`, and pass that to `record` if the
 *    operation is one write (see `artifact.ts`) or to `perform` if it waits (see `sleep.ts`).
 * 2. Declare its method on `TaskHandle` in `../api/agent.ts`, and add its line to `../replay/handle.ts`.
 * 3. If it needs a new type of log entry, add that to `store/entries.ts`. The compiler then asks for a case in `apply`.
 *
 * A rule that holds for every operation belongs in `perform`, through which they all pass.
 */
import type { TaskIds } from '../../protocol/messages.js';
import type { CallEntry } from '../../store/call-entries.js';
import type { Entry, Logged, QuestionEntry, Tags, TimerEntry } from '../../store/entries.js';
import type { ApprovalEntry, ReceivingEntry } from '../../store/incoming-entries.js';
import { TaskFailed } from '../api/outcomes.js';
import { receivedAnswer } from '../api/received.js';
import type { TaskLogger } from '../api/task.js';
import { ReplayGate, type ReplayMode } from '../replay/gate.js';
import { never, type Host } from '../replay/host.js';
import { describeChange } from '../replay/misfits.js';
import { rootOf, withKeys } from '../replay/recorded-operations.js';
import { withoutRedone } from '../replay/redo.js';
import { Replayer } from '../replay/replayer.js';
import { reviveFailure } from '../replay/stored-errors.js';
import type { TaskContext } from '../replay/task-context.js';
import { ErrorOrigins } from './support/error-origins.js';
import { Inbox } from './support/inbox.js';
import { LazyAbort } from './support/lazy-abort.js';
import { OperationPromise, type Deferred } from './support/operation-promise.js';
import { Permits } from './support/permits.js';
import { Questions } from './support/questions.js';
import { StepRunner } from './support/step-runner.js';
import { TagWriter } from './support/tag-writer.js';
import { LineWriter, SILENT } from './support/task-logger.js';
import { Unawaited } from './support/unawaited.js';

/** Work in progress that must stop with its execution. `taskEnded` is false if the task will be replayed later. */
interface Stoppable {
  stop(taskEnded: boolean): void;
}

type StartEntry = TimerEntry | QuestionEntry | ReceivingEntry | ApprovalEntry;

/** What the operations need from their execution. */
interface Owner {
  mode: ReplayMode;
  /** Ends the task, with no chance for the agent's code to catch the error. */
  fail: (error: unknown) => void;
  /** Is told that the code does not fit the log. */
  misfit: (reason: string) => void;
  /** Is told that the code can reach no more of the recorded operations. */
  stalled: () => void;
}

/** The state that the durable operations of one execution share. */
export class Operations {
  readonly replayer: Replayer;
  readonly gate: ReplayGate;
  /** The source of `task.signal`. It has a reason once the execution has stopped. */
  readonly abort = new LazyAbort();
  readonly questions: Questions;
  readonly steps: StepRunner;
  readonly tags: TagWriter;
  readonly unawaited: Unawaited;
  readonly origins = new ErrorOrigins();
  /** An operation adds what it has in progress, such as a request to another agent, and deletes it when done. */
  readonly stoppables = new Set<Stoppable>();
  /** True once a call has replayed with another answer than it first had, so later content may differ from the log's. */
  answerChanged = false;
  /** True once the task has paused. */
  halted = false;
  /** For each call that is done again, how many of its earlier messages the callee took. */
  generations: ReadonlyMap<string, number> | undefined;
  /** What earlier executions logged about each operation, kept by key until the code reaches that operation again. */
  private readonly startEntries = new Map<string, StartEntry>();
  private readonly callEntries = new Map<string, Logged<CallEntry>[]>();
  /** True until the entries that earlier executions wrote have been absorbed. */
  private restoring = true;
  private madePermits: Permits | undefined;
  private madeInbox: Inbox | undefined;
  private madeLines: LineWriter | undefined;

  constructor(
    readonly task: TaskIds & { agent: string; tags: Tags | null },
    readonly host: Host,
    readonly context: TaskContext,
    private readonly owner: Owner,
  ) {
    this.replayer = new Replayer(host, context, owner.fail);
    this.gate = new ReplayGate(owner.mode, this.replayer, context, owner.stalled);
    this.unawaited = new Unawaited(host, this.replayer);
    this.tags = new TagWriter(task.tags, host, this.replayer, this.gate);
    this.questions = new Questions(task, host, this.replayer);
    this.steps = new StepRunner(task, host, context, this.replayer, this.questions, () => this.permits);
  }

  /** It is made on first use, because most tasks get nothing from outside. */
  get inbox(): Inbox {
    return (this.madeInbox ??= new Inbox(this.host, this.replayer));
  }

  get permits(): Permits {
    return (this.madePermits ??= new Permits(this.host, this.replayer));
  }

  /** `task.log`. A dry replay has no effects, so it writes nothing. */
  get logger(): TaskLogger {
    return this.owner.mode === 'dry' ? SILENT : this.lines.logger;
  }

  private get lines(): LineWriter {
    return (this.madeLines ??= new LineWriter(this.host, this.context, this.replayer, this.abort));
  }

  get now(): number {
    return this.host.clock.now();
  }

  /**
   * Resolves to the outcome of the operation with this key, once the log holds it. `start` must lead to the entry that
   * finishes the operation. It is not called if the log has that entry already.
   */
  perform<T>(op: string, start: () => void): Promise<T> {
    if (this.abort.reason) return never();
    return this.context.runRuntime(() => {
      const { promise, resolve, reject } = this.promiseFor<T>(op);
      const recorded = this.gate.reach(op);
      const startWhenAllowed = (): void => this.gate.pass(op, start, recorded);
      this.replayer.replayOrStart(op, startWhenAllowed, (entry) => {
        if (entry.type === 'result' && entry.error) reject(reviveFailure(op, entry.error));
        else resolve(valueOf(entry) as T);
      });
      return promise;
    });
  }

  /** Performs an operation that is made of other operations, which `run` performs. */
  compose<T>(op: string, run: () => Promise<T>): Promise<T> {
    this.replayer.waitsMayFollow = true;
    return this.context.runRuntime(() => {
      const { promise, resolve, reject } = this.promiseFor<T>(op);
      run().then(resolve, reject);
      return promise;
    });
  }

  /** Performs an operation that does not wait: `write` appends the entry that finishes it. */
  record<T>(op: string, write: () => Promise<void>): Promise<T> {
    return this.perform(op, () => this.replayer.work(write));
  }

  /** Returns, once, the entry with which an earlier execution started this wait. */
  takeStartEntry(op: string): StartEntry | undefined {
    const entry = this.startEntries.get(op);
    this.startEntries.delete(op);
    return entry;
  }

  /** Returns, once, the entries that earlier executions logged for this exchange with another agent. */
  takeCallEntries(op: string): Logged<CallEntry>[] {
    const entries = this.callEntries.get(op) ?? [];
    this.callEntries.delete(op);
    return entries;
  }

  /** Pauses or fails the task because the code now sends other content than the log records. It never settles. */
  refuseChange(kind: 'question' | 'call' | 'approval', op: string, recorded: string, now: string): Promise<never> {
    if (this.owner.mode !== 'lenient') {
      this.owner.misfit(describeChange(op, recorded, now));
      return never();
    }
    const reason =
      `The ${kind} ${op} changed after it went out, so its answer cannot be used. ` +
      'Give it a key if its content may change while a task waits.';
    return this.failWith(new TaskFailed(reason, { code: 'changed_on_replay', retryable: true, operation: op }));
  }

  /** Fails the task, with no chance for the agent's code to catch the error. The promise never settles. */
  failWith(error: TaskFailed): Promise<never> {
    this.owner.fail(error);
    return never();
  }

  /** Takes in what earlier executions logged. */
  restore(log: Logged[]): void {
    const { entries, optional, generations } = withoutRedone(log);
    for (const [, op] of withKeys(entries)) {
      if (op !== undefined) (optional.has(rootOf(op)) ? this.gate.unreachedOptional : this.gate.unreached).add(op);
    }
    this.generations = generations;
    this.absorb(entries);
    this.gate.begin();
  }

  /** Takes in committed entries, in order. */
  absorb(log: Logged[]): void {
    for (const logged of log) {
      this.apply(logged);
      this.replayer.absorb(logged);
    }
    this.restoring = false;
    this.questions.sendNext();
  }

  /** Starts nothing more, and has the execution leave memory once its running steps have finished. */
  halt(): void {
    this.halted = true;
    this.gate.close();
    this.replayer.halt();
  }

  /** Stops all work in progress. After this, no operation starts or settles. */
  stop(reason: Error, taskEnded: boolean): void {
    this.gate.close();
    this.replayer.stop();
    for (const stoppable of this.stoppables) stoppable.stop(taskEnded);
    this.stoppables.clear();
    this.madePermits?.stop(taskEnded);
    this.steps.stop(reason);
    this.abort.abort(reason);
  }

  private promiseFor<T>(op: string): Deferred<T> {
    return OperationPromise.defer<T>(this.replayer.noteAwait, (error, promise) => {
      this.origins.note(op, error);
      this.unawaited.noteFailure(op, error, promise);
    });
  }

  /** Updates the state of the operation that an entry belongs to. Every case returns, so that none can be missing. */
  private apply(logged: Logged): void {
    const { entry } = logged;
    switch (entry.type) {
      case 'result':
        this.steps.noteFinished(entry.op);
        this.madeInbox?.noteFinished(entry.op);
        if (this.restoring && entry.read) this.inbox.noteRead(entry.read);
        if (entry.op === this.questions.open) this.questions.close();
        return;
      case 'attempt':
        this.steps.noteFailedAttempt(entry);
        this.madePermits?.logged.delete(entry.op);
        return;
      case 'limited':
        this.permits.logged.add(entry.op);
        return;
      case 'woken':
        // Only a replay asks for the limit again.
        if (!this.restoring) this.replayer.unload();
        return;
      case 'artifact':
        if (entry.step !== undefined) this.steps.noteEmitted(entry.step);
        return;
      case 'timer':
        if (this.restoring) this.startEntries.set(entry.op, { startedAt: logged.at, ...entry });
        return;
      case 'question':
        if (this.restoring) this.startEntries.set(entry.op, entry);
        this.questions.open = entry.op;
        return;
      case 'answer':
        // An answer names no operation. It finishes the question that is open.
        this.replayer.absorb(logged, this.questions.open);
        this.questions.close();
        return;
      case 'signal':
      case 'follow-up':
        this.inbox.add(logged.seq, entry);
        return;
      case 'receiving':
      case 'approval':
        if (this.restoring) this.startEntries.set(entry.op, entry);
        return;
      case 'callback':
        this.inbox.callbackUrls.set(entry.name, entry.url);
        return;
      case 'held':
        if (this.restoring) this.questions.heldProgress = entry.message;
        return;
      case 'working':
        if (this.restoring && entry.message) this.questions.heldProgress = undefined;
        return;
      case 'call':
        if (!this.restoring) return;
        if (entry.event === 'submit') this.callEntries.set(entry.op, []);
        this.callEntries.get(entry.op)?.push(logged as Logged<CallEntry>);
        return;
      case 'paused':
        if (!this.restoring) this.halt();
        return;
      case 'printed':
        if (this.restoring) this.lines.printed = entry;
        return;
      case 'inherited':
        this.steps.inherited = entry;
        return;
      case 'accepted':
      case 'ended':
      case 'chunk':
      case 'noted':
      case 'executing':
      case 'recovered':
      case 'cause':
      case 'resumed':
      case 'tagged':
        return;
    }
    return entry satisfies never;
  }
}

/** The value that an operation resolves to, given the entry that finished it. */
function valueOf(entry: Entry): unknown {
  if (entry.type === 'answer') return receivedAnswer(entry);
  return entry.type === 'result' ? entry.value : undefined;
}
