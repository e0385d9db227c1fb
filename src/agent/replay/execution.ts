import { toParts, type Content } from '../../protocol/content.js';
import { agentMessage } from '../../protocol/messages.js';
import type { TaskRecord } from '../../store/contract.js';
import type { AcceptedEntry, Entry, Logged, PausedEntry } from '../../store/entries.js';
import type { RunningStep } from '../../store/node-report.js';
import { throughJson } from '../../util/json.js';
import { storedChoice } from '../api/accepted-request.js';
import type { Agent } from '../api/define.js';
import { Completion, Ending, TaskFailed, TaskRejected } from '../api/outcomes.js';
import { agentRequest } from '../api/request.js';
import { checkInput, checkOutput, chooseRun, chooseSkill } from '../api/skills.js';
import { Operations } from '../operations/operations.js';
import { END, type ReplayMode } from './gate.js';
import { createHandle } from './handle.js';
import { STOP_REASONS, type Execution, type Host } from './host.js';
import { describeStall, shorten } from './misfits.js';
import { storeError } from './stored-errors.js';
import { TaskContext } from './task-context.js';
import { entriesForThrown } from './thrown.js';
import { faultCodeOf } from './faults.js';

/** How far the code got in a dry replay. */
export interface DryRunResult {
  /** Why the code does not fit the log, if it does not. */
  misfit: string | undefined;
  /** The keys of the recorded operations that the code did not call. */
  unreached: Set<string>;
  /** The keys of the operations that it would have started next. */
  held: string[];
}

/** One call of an agent's `run` function, from the top, replaying the task's log so far. All its I/O is its host's. */
export class ReplayExecution implements Execution {
  private readonly mode: ReplayMode;
  private readonly context: TaskContext;
  private readonly operations: Operations;
  /** How `run` ended, once it has. */
  private ending: { returned: true } | { thrown: unknown } | undefined;
  /** True until the request has a function to run it, and its input. */
  private preparing = true;

  /** With `onDryRunEnd`, the execution starts nothing and leaves the task as it is. */
  constructor(
    private readonly agent: Agent,
    private readonly task: TaskRecord,
    private readonly host: Host,
    private readonly onDryRunEnd?: (result: DryRunResult) => void,
  ) {
    this.mode = onDryRunEnd ? 'dry' : agent.version === undefined ? 'lenient' : 'strict';
    this.context = new TaskContext(task, host.logger);
    this.operations = new Operations(task, host, this.context, {
      mode: this.mode,
      fail: (error) => this.fail(error),
      misfit: (reason) => this.misfit(reason),
      stalled: () => this.stalled(),
    });
  }

  start(log: Logged[]): void {
    const { gate } = this.operations;
    this.operations.restore(log);
    const accepted = log[0]?.entry as AcceptedEntry;
    const fresh = !log.some(({ entry }) => entry.type === 'working');
    const wasTaken = accepted.skill !== undefined || log[1]?.entry.type === 'working';
    this.perform(accepted, fresh).then(
      (entries) => {
        this.ending = { returned: true };
        gate.pass(END, () => this.end(entries));
      },
      (error: unknown) => {
        this.ending = { thrown: error };
        if (this.preparing && wasTaken && this.mode !== 'lenient' && error instanceof TaskRejected)
          this.misfit(`The agent no longer takes the task's request. ${error.message}`);
        else gate.pass(END, () => this.fail(error));
      },
    );
  }

  absorb(entries: Logged[]): void {
    this.operations.absorb(entries);
  }

  unload(): void {
    this.operations.replayer.unload();
  }

  runningSteps(): RunningStep[] {
    return this.operations.steps.runningSteps();
  }

  stop(reason: Error): void {
    const { abort, gate, replayer, unawaited } = this.operations;
    if (abort.reason) return;
    const ended = reason === STOP_REASONS.ended;
    if (ended) unawaited.warn(this.ending !== undefined && 'returned' in this.ending);
    // A replay that is cut short, as by a cancel or an eviction, may yet have reached the rest.
    const atRest = ended ? this.ending !== undefined : reason === STOP_REASONS.parked && replayer.waiting;
    if (atRest && this.mode === 'lenient') unawaited.warnOfUnreached(gate.unreached);
    this.context.runStop(() => this.operations.stop(reason, ended));
    this.context.close(!ended);
  }

  private async perform(accepted: AcceptedEntry, fresh: boolean): Promise<Entry[]> {
    const stored = storedChoice(this.agent, accepted);
    const choice = stored ?? chooseSkill(this.agent, accepted);
    const { context } = this;
    const { input: inputSchema, output: outputSchema } = choice.skill ?? {};
    const run = chooseRun(this.agent, choice);
    const request = agentRequest(accepted, choice, this.task.contextId);
    let input: unknown = request.data;
    if (stored && accepted.input !== 'not-json') {
      if (accepted.input || inputSchema) input = throughJson(accepted.input ? accepted.input.value : input);
    } else if (inputSchema) {
      input = await context.runAgent(() => checkInput(inputSchema, request.data));
    }
    this.preparing = false;

    if (fresh) this.operations.replayer.work(() => this.host.append([{ type: 'working' }]));
    const returned = await context.runAgent(run, createHandle(request, this.task, input, this.operations));
    if (returned instanceof Ending) return returned.entries;

    const outcome = returned instanceof Completion ? returned : new Completion(returned as Content, undefined);
    const content = outputSchema
      ? await this.withoutParking(context.runAgent(() => checkOutput(outputSchema, outcome.content)))
      : outcome.content;
    const entries: Entry[] = [];
    if (content !== undefined) {
      entries.push({ type: 'artifact', artifact: { artifactId: 'result', name: 'result', parts: toParts(content) } });
    }
    const closing = outcome.message !== undefined && { message: agentMessage(this.task, toParts(outcome.message)) };
    entries.push({ type: 'ended', state: 'TASK_STATE_COMPLETED', ...closing });
    return entries;
  }

  /** Counts the wait as work. Otherwise a timer that lost a race could get the task parked meanwhile. */
  private withoutParking<T>(pending: Promise<T>): Promise<T> {
    this.operations.replayer.work(() => Promise.allSettled([pending]).then(() => undefined));
    return pending;
  }

  private fail(thrown: unknown): void {
    // Code that heeds `task.signal` throws when it is stopped, which is no failure of the task.
    if (this.operations.abort.reason) return;
    if (this.mode === 'dry') return this.endDryRun(undefined);
    const stored = storeError(thrown);
    const { class: ownClass, message } = stored;
    const operation = this.operations.origins.of(thrown);
    const code = this.agent.onError === 'pause' && faultCodeOf(stored);
    if (code) return this.pause({ cause: 'error', code, reason: shorten(message), error: stored, operation });
    const timeout = ownClass === 'TimedOut' ? new TaskFailed(message, { code: 'timeout', retryable: true }) : undefined;
    const entries = entriesForThrown(this.task, thrown, this.host, timeout);
    if (entries[0]?.type === 'cause') entries[0].operation = operation;
    if (entries[0]?.type !== 'cause' || this.agent.onError !== 'pause') return this.end(entries);
    const { error } = entries[0];
    const reason = shorten(`${error.name}: ${error.message}`);
    this.pause({ cause: 'error', code: timeout ? 'timeout' : 'internal', reason, error, operation });
  }

  private stalled(): void {
    const { gate } = this.operations;
    if (gate.unreached.size === 0) return this.endDryRun(undefined);
    const error = this.ending && 'thrown' in this.ending ? storeError(this.ending.thrown) : undefined;
    const ending = error ? `threw ${shorten(`${error.name}: ${error.message}`)}` : this.ending && 'returned';
    this.misfit(describeStall([...gate.unreached], gate.heldOperations(), ending), error);
  }

  private misfit(reason: string, error?: PausedEntry['error']): void {
    if (this.mode === 'dry') this.endDryRun(reason);
    else this.pause({ cause: 'mismatch', code: 'changed_on_replay', reason, error });
  }

  private endDryRun(misfit: string | undefined): void {
    const { gate } = this.operations;
    const unreached = new Set([...gate.unreached, ...gate.unreachedOptional]);
    this.onDryRunEnd?.({ misfit, unreached, held: gate.heldOperations() });
    this.stop(STOP_REASONS.parked);
  }

  /** Steps that are running finish, so that they need not run again when the task is resumed. */
  private pause(fields: Omit<PausedEntry, 'type' | 'version'>): void {
    const { operations } = this;
    if (operations.halted) return;
    if (fields.cause === 'error') operations.tags.write();
    operations.replayer.work(() => this.host.append([{ type: 'paused', ...fields, version: this.agent.version }]));
    operations.halt();
  }

  private end(entries: Entry[]): void {
    this.operations.tags.write();
    this.operations.replayer.work(() => {
      const committed = this.host.append(entries);
      this.stop(STOP_REASONS.ended);
      return committed;
    });
  }
}
