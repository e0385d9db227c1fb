/** The actions on an unfinished task. None needs a claim, so each reaches running, parked and queued tasks alike. */
import { ProtocolError } from '../../protocol/errors.js';
import { isTerminal, stateName, TASK_STATES } from '../../protocol/states.js';
import { resumeTask } from '../../runtime/resume.js';
import type { Refusal, TaskRecord, Written } from '../../store/contract.js';
import type { PausedEntry } from '../../store/entries.js';
import { actionInput, defineAction, type Outcome } from './action.js';
import { findTask, type AdminContext } from './operation.js';

const states = TASK_STATES.filter((state) => !isTerminal(state));

export const pause = defineAction({
  name: 'pause',
  summary: 'hold a task: its running steps finish, and no new one starts',
  input: actionInput,
  qualifies: () => ({ states, paused: false }),
  async apply(context, { id }) {
    const entry: PausedEntry = {
      type: 'paused',
      cause: 'operator',
      reason: 'An operator paused it.',
      by: context.operator,
    };
    const outcome = await outcomeOf(context, id, await context.writer.write(id, { kind: 'pause', entry }));
    if (isTerminal(outcome.task.state)) throw alreadyEnded('UNSUPPORTED_OPERATION', outcome.task);
    return outcome;
  },
});

export const resume = defineAction({
  name: 'resume',
  summary: 'let a paused task carry on, with fresh attempts for the operation that failed',
  input: actionInput,
  qualifies: () => ({ states, paused: true }),
  async apply(context, task) {
    return outcomeOf(context, task.id, await resumeTask(context.reader, task, context.operator, context.writer));
  },
});

export const cancel = defineAction({
  name: 'cancel',
  summary: 'cancel a task, as its caller could',
  input: actionInput,
  qualifies: () => ({ states }),
  async apply(context, { id }) {
    const state = 'TASK_STATE_CANCELED';
    const written = await context.writer.write(id, { kind: 'end', entries: [{ type: 'ended', state }] });
    const outcome = await outcomeOf(context, id, written);
    if (outcome.task.state !== state) throw alreadyEnded('TASK_NOT_CANCELABLE', outcome.task);
    return outcome;
  },
});

async function outcomeOf(context: AdminContext, id: string, result: Written | { refused: Refusal }): Promise<Outcome> {
  return 'task' in result
    ? { task: result.task, changed: true }
    : { task: await findTask(context, id), changed: false };
}

function alreadyEnded(reason: ProtocolError['reason'], { state }: TaskRecord): ProtocolError {
  return new ProtocolError(reason, `The task has already ended as ${stateName(state)}. Nothing changed.`);
}
