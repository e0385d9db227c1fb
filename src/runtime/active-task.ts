import type { Agent } from '../agent/api/define.js';
import { failureEntry, type TaskFailed } from '../agent/api/outcomes.js';
import type { TracedCallee } from '../agent/call/callee.js';
import {
  STOP_REASONS,
  type AppendOptions,
  type Execution,
  type FileToSave,
  type Host,
  type LimitRequest,
  type Listening,
  type PermitHandle,
} from '../agent/replay/host.js';
import { logThrown } from '../agent/replay/thrown.js';
import { TaskSpans } from '../agent/spans.js';
import type { AddressGuard } from '../client/http/address-guard.js';
import type { Store } from '../store/contract.js';
import type { AcceptedEntry, Caller, Entry, Logged } from '../store/entries.js';
import { finishedOperation } from '../store/entry-types.js';
import type { NewOutboxEntry } from '../store/outbox.js';
import { endsPaused } from '../store/pauses.js';
import type { Bagged } from '../util/bag.js';
import { steadyNow, type Clock } from '../util/clock.js';
import { approximateSize } from '../util/json.js';
import type { Logger } from '../util/logger.js';
import type { Admitted } from './admission.js';
import { acknowledgements, relayedArtifacts } from './call-records.js';
import { Claim, type ClaimHolder, type Release } from './claim.js';
import { readConversation } from './conversation.js';
import type { ExecutionHost } from './executor.js';
import { executorOf } from './executors.js';
import { addLateCancel } from './late-cancels.js';
import type { Allocation } from './memory-pool.js';
import type { TaskReport } from './node-report.js';
import { timeUntilParking } from './parking.js';
import { Inheritance } from './retry/inheritance.js';
import { awaitsInheritance } from './retry/source.js';
import type { RuntimeServices } from './services.js';

/** What others add to a task's log, at a size of their choosing. */
const INCOMING = ['answer', 'signal', 'follow-up'];

/** Connects to what a task calls, on behalf of the task's owner. */
export type ReachCallee = (callee: TracedCallee, caller: Caller) => ReturnType<Host['reach']>;

/**
 * A claimed task in memory. It hosts one execution of the agent's code, holds a concurrency slot while that code works,
 * and parks the task when the wait is long.
 */
export class ActiveTask implements ExecutionHost, ClaimHolder, Bagged {
  readonly clock: Clock;
  readonly logger: Logger;
  readonly guard: AddressGuard;
  readonly closing: AbortSignal;
  readonly spans = new TaskSpans();
  stopping = false;
  bagIndex = 0;
  /** What the code's signal says when the task is parked. */
  private parkReason = STOP_REASONS.parked;
  private readonly memory: Allocation;
  private readonly admittedAt: number;
  private slotTakenAt: number;
  private readonly claim: Claim;
  /** It is made once the log has been loaded. */
  private execution: Execution | undefined;
  private caller!: Caller;
  private listening: Listening | undefined;
  private signalled = false;
  private holdsSlot = true;
  private slotRequest: (() => void) | undefined;
  /** Set while the task is suspended in memory: how to park it, and how to cancel the timer that will. */
  private parking: { release: Release; cancel: (() => void) | undefined } | undefined;

  /** The task begins with the slot and the memory that admission gave it. */
  constructor(
    { task, memory }: Admitted,
    private readonly services: RuntimeServices,
    private readonly reachCallee: ReachCallee,
    private readonly onEnded: (task: ActiveTask) => void,
  ) {
    this.clock = services.clock;
    this.memory = memory;
    this.admittedAt = this.slotTakenAt = steadyNow(this.clock);
    this.logger = services.logger;
    this.guard = services.guard;
    this.closing = services.peers.signal;
    services.admission.beginProbation(this, task);
    services.lease.keepWhileBlocked();
    // The spans listen first, because the claim ends this task as soon as it sees the last entry.
    services.feed.watch(task.id, this.spans);
    this.claim = new Claim(task, this, services);
  }

  get inspectStep(): Host['inspectStep'] {
    return this.services.inspectStep;
  }

  get taskLogger(): Host['taskLogger'] {
    return this.services.taskLogger;
  }

  get throttles(): Host['throttles'] {
    return this.services.throttles;
  }

  get idle(): boolean {
    return !this.holdsSlot && !this.slotRequest && !this.claim.busy && this.listening !== 'remote';
  }

  describe(): TaskReport {
    const doing = this.holdsSlot ? 'running' : this.slotRequest ? 'queued' : 'sleeping';
    return { task: this.claim.task, seq: this.claim.seq, doing, steps: this.execution?.runningSteps?.() ?? [] };
  }

  /** Loads the log, unless it is given, and starts the execution. */
  start(known?: Logged[]): void {
    void this.claim.load(known, (log) => {
      const { task } = this.claim;
      const { admission, agents, outboxEntry } = this.services;
      // A task is claimed while it is paused if the pause came just after the claim, or its last node died.
      if (endsPaused(log)) return this.handOver(this.parkReason);
      // A task that has let the next of its context go queues again when it is released.
      if (task.turn?.state === 'out') return this.handOver(this.parkReason);
      this.signalled = log.some(({ entry }) => entry.type === 'signal');
      const agent = agents.forTask(task) as Agent;
      const failure = admission.refusal(task, this.clock.now());
      if (failure) return this.refuse(agent, failure);
      if (task.crashCount > 0) void this.claim.append([{ type: 'recovered' }]);
      const accepted = log[0]?.entry as AcceptedEntry;
      this.caller = accepted.caller;
      this.spans.begin(task, accepted.trace);
      this.execution = awaitsInheritance(log)
        ? new Inheritance(agent, task, this, outboxEntry)
        : executorOf(agent).createExecution(agent, task, this);
      this.execution.start(log);
    });
  }

  /** Starts no more steps, and hands the task over as soon as none is running. */
  drain(): void {
    this.parkReason = STOP_REASONS.shutdown;
    this.evict();
  }

  /** Evicts the task if its time slice is over. Call it only while another task waits for memory. */
  evictIfDue(): void {
    const busy = !this.parking || this.listening === 'remote';
    if (this.services.admission.mustEvict(this.memory, steadyNow(this.clock) - this.admittedAt, busy)) this.evict();
  }

  /** Stops the execution, and leaves the task due for the next node. */
  handOver(reason = STOP_REASONS.shutdown): void {
    this.release({ after: this.claim.seq, dueAt: this.clock.now(), why: 'handed-over' }, reason);
  }

  /** Stops the execution without telling the store. The claim then ends with the node's lease. */
  drop(): void {
    this.claim.end();
  }

  append(entries: Entry[], options?: AppendOptions): Promise<void> {
    return this.claim.append(entries, options).then(() => {
      if (this.claim.task.crashCount === 0) this.services.admission.endProbation(this);
      // A task is evicted only once it has made progress. Otherwise it might be loaded and evicted for ever.
      if (this.outgrows(this.claim.task.bytes) && entries.some(finishesOperation)) this.evict();
    });
  }

  suspend(wakeAt: number, listening?: Listening): void {
    this.releaseSlot();
    this.listening = listening;
    const now = this.clock.now();
    // A task that is listening to another agent must be resumed at once if it is ever dropped.
    const until = listening ? now : wakeAt;
    const { seq, task } = this.claim;
    const release: Release = { after: seq, dueAt: until === Infinity ? null : Math.max(until, now), why: 'parked' };
    const park = (): void => this.release(release, this.parkReason);
    if (this.stopping || until < now) return park();
    this.claim.resetCrashCount();
    this.services.admission.endProbation(this);

    const delay = timeUntilParking({ task, entries: seq, wait: until - now, signalled: this.signalled });
    if (delay === 0) park();
    else this.parking = { release, cancel: delay === Infinity ? undefined : this.clock.at(now + delay, park) };
  }

  yieldSlot(): boolean {
    // A task that has counted a crash in advance keeps its slot until it makes progress, or it would be blamed for a wait.
    if (!this.holdsSlot || this.stopping || this.claim.task.crashCount > 0) return false;
    if (!this.services.admission.mustYield(steadyNow(this.clock) - this.slotTakenAt)) return false;
    this.releaseSlot();
    return true;
  }

  wake(): Promise<void> {
    this.cancelParking();
    return new Promise((resolve) => {
      this.slotRequest = () => {
        this.slotRequest = undefined;
        this.holdsSlot = true;
        this.slotTakenAt = steadyNow(this.clock);
        this.listening = undefined;
        resolve();
      };
      this.services.admission.requestSlot(this.slotRequest);
    });
  }

  read<T>(query: (store: Store) => Promise<T>): Promise<T> {
    return this.claim.read(() => query(this.services.store));
  }

  readLarge<T extends { bytes: number }>(estimate: number, query: (store: Store) => Promise<T>): Promise<T> {
    return this.read((store) => this.services.admission.reads.read(this.memory, estimate, () => query(store)));
  }

  conversation(limit: number): ReturnType<Host['conversation']> {
    return readConversation(this.claim, this.memory, this.services, limit);
  }

  relayedArtifacts(call: string): ReturnType<Host['relayedArtifacts']> {
    return this.read((store) => relayedArtifacts(store, this.claim.task, call));
  }

  acknowledgements(taskIds?: string[]): ReturnType<Host['acknowledgements']> {
    return this.read((store) => acknowledgements(store, this.claim.task, taskIds));
  }

  requestPermit(request: LimitRequest): PermitHandle {
    return this.services.limiter.request(this.claim.task, request);
  }

  callbackUrl(taskId: string, name: string): string {
    const callbacks =
      this.services.callbacks ?? this.needServer('task.callbackUrl() needs a server to take the callback');
    return callbacks.url(taskId, name);
  }

  saveFile(file: FileToSave): Promise<string> {
    const serverUrl = this.services.serverUrl ?? this.needServer('save() needs a server to give the file a URL');
    return this.services.files.save(this.claim.task, serverUrl, file);
  }

  settleFiles(kept: string[], discarded: string[]): void {
    const { store, outages } = this.services;
    const note = (error: unknown): void => outages.note(error);
    if (kept.length > 0) store.files.keep(kept).catch(note);
    if (discarded.length > 0) store.files.discard(discarded).catch(note);
  }

  openFile(url: string): ReturnType<Host['openFile']> {
    return this.services.files.open(url);
  }

  reach(callee: TracedCallee): ReturnType<Host['reach']> {
    return this.reachCallee(callee, this.caller);
  }

  addToOutbox(put: NewOutboxEntry): void {
    const { logger } = this.services;
    const { id: taskId, correlationId } = this.claim.task;
    addLateCancel(this.services, taskId, put).catch((error: unknown) => {
      logger.error({ err: error, taskId, correlationId }, 'A cancel failed, so a task that this one called goes on.');
    });
  }

  watchStep<T>(step: string, attempt: () => Promise<T>): Promise<T> {
    const { id: taskId, agent } = this.claim.task;
    return this.services.lease.blockedSteps.watch({ step, agent, taskId }, attempt);
  }

  report(error: unknown): void {
    const { id, agent, correlationId } = this.claim.task;
    logThrown(this.logger, error, { agent, taskId: id, correlationId });
  }

  warn(fields: object, message: string): void {
    const { id, agent, correlationId } = this.claim.task;
    this.services.logger.warn({ ...fields, agent, taskId: id, correlationId }, message);
  }

  absorb(entries: Logged[]): void {
    const incoming = entries.filter(({ entry }) => INCOMING.includes(entry.type));
    if (incoming.length > 0 && this.outgrows(this.memory.bytes + approximateSize(incoming))) {
      // A suspended task leaves before its code gets what came, which then waits in the store.
      if (this.parking && !this.listening) return this.handOver(this.parkReason);
      this.evict();
    }
    for (const { entry } of entries) {
      if (entry.type === 'signal') this.signalled = true;
      if (entry.type !== 'paused') continue;
      if (entry.cause !== 'operator') this.warn({ code: entry.code, reason: entry.reason }, 'The task is paused.');
      this.evict();
    }
    this.execution?.absorb(entries);
    if (this.services.replayAlways && entries.some(({ entry }) => finishesOperation(entry))) this.execution?.unload();
  }

  interrupt(finished: boolean): void {
    this.stop(finished ? STOP_REASONS.ended : STOP_REASONS.lost);
  }

  ended(): void {
    this.services.feed.unwatch(this.claim.task.id, this.spans);
    this.spans.end();
    this.services.admission.releaseMemory(this.memory);
    this.releaseSlot();
    this.services.admission.endProbation(this);
    this.onEnded(this);
  }

  private needServer(problem: string): never {
    const { onNeedsServer } = this.services;
    if (onNeedsServer) {
      // The execution stops first, so the error below fails nothing.
      this.handOver();
      onNeedsServer(problem);
    }
    throw new Error(`${problem}. Use baton serve.`);
  }

  /** Ends a task that must not run. A crash loop is a bug in the agent, so it may pause the task instead. */
  private refuse({ onError, version }: Agent, failure: TaskFailed): void {
    const { code } = failure.details;
    if (code === 'crash_loop' && onError === 'pause') {
      const paused: Entry = { type: 'paused', cause: 'error', code, reason: failure.message, version };
      void this.claim.append([paused]).then(() => this.handOver(this.parkReason));
    } else {
      this.warn({}, failure.message);
      void this.claim.append([failureEntry(this.claim.task, failure)]);
    }
  }

  /** Starts no more steps, and parks the task as soon as none is running. */
  private evict(): void {
    this.stopping = true;
    // A call's message may be on its way, and its acknowledgement belongs in the log.
    if (this.listening === 'remote' && !this.holdsSlot) this.execution?.unload();
    else if (this.parking) this.release(this.parking.release, this.parkReason);
    else if (this.slotRequest) this.handOver(this.parkReason);
  }

  /** Counts the log at its new size, and says whether the task no longer fits in memory. */
  private outgrows(bytes: number): boolean {
    this.memory.growTo(bytes);
    return this.services.admission.hasOutgrown(this.memory);
  }

  private release(release: Release, reason: Error): void {
    // A due time that is no later than the task's status stays due, even if the clock is set back before the next start.
    const dueAtOnce = reason === STOP_REASONS.shutdown && (release.dueAt ?? Infinity) <= this.clock.now();
    this.claim.release(
      dueAtOnce ? { ...release, dueAt: Math.min(this.clock.now(), this.claim.task.statusAt) } : release,
    );
    this.stop(reason);
  }

  private stop(reason: Error): void {
    this.cancelParking();
    if (this.slotRequest) this.services.admission.withdrawRequest(this.slotRequest);
    this.slotRequest = undefined;
    this.listening = undefined;
    this.execution?.stop(reason);
  }

  private cancelParking(): void {
    this.parking?.cancel?.();
    this.parking = undefined;
  }

  private releaseSlot(): void {
    if (!this.holdsSlot) return;
    this.holdsSlot = false;
    this.services.admission.releaseSlot();
  }
}

function finishesOperation(entry: Entry): boolean {
  return entry.type === 'answer' || finishedOperation(entry) !== undefined;
}
