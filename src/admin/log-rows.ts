import { kindOf } from '../agent/replay/recorded-operations.js';
import { stateName } from '../protocol/states.js';
import { isWithdrawal } from '../protocol/withdrawal.js';
import type { TaskRecord } from '../store/contract.js';
import type { Entry, Logged, ResultEntry } from '../store/entries.js';
import type { Decision } from '../store/incoming-entries.js';
import {
  describePause,
  describeResume,
  describeRetry,
  describeTags,
  keptValue,
  stepName,
} from '../timeline/annotations.js';
import { CallIndex } from '../timeline/call-index.js';
import { describeDecision, signalPayload } from '../timeline/incoming.js';
import { describeLimits, namedLimit } from '../timeline/limits.js';
import { describeUsage } from '../timeline/tokens.js';
import type { LogRow } from './api.js';
import { gistOf, summarize, summarizeLine, summarizeParts } from './summaries.js';
import type { TaskLogReader } from './task-log-reader.js';

type RowFields = Omit<LogRow, 'seq' | 'at'>;

/** Joins the rows of a pause, as an operation's key does. No operation has this key, since it has no number. */
const PAUSE_KEY = 'pause';
/** Joins a task's acceptance to its start, in the same way. */
const TURN_KEY = 'turn';

/** Names a step, with its attempt if that is not the first. */
export function stepTitle(op: string, attempt: number): string {
  return attempt > 1 ? `${stepName(op)}, attempt ${attempt}` : stepName(op);
}

/** Converts a page of a task's log to rows of the console's timeline. The reader must have read through that page. */
export function logRows(task: TaskRecord, page: Logged[], reader: TaskLogReader): LogRow[] {
  const ops = new Set(page.flatMap(({ entry }) => ('op' in entry && entry.op ? entry.op : [])));
  const first = page[0]?.seq ?? 0;
  // A call may have begun on an earlier page, and its rows need the entries that began it.
  const earlier = [...ops].flatMap((op) => reader.callStarts.get(op) ?? []).filter(({ seq }) => seq < first);
  const calls = new CallIndex(task.id, task.agent, [...earlier, ...page]);
  return page.map(({ seq, at, entry }) => {
    const fields = callFields(entry, calls) ?? fieldsOf(entry, seq, reader);
    const pending = entry.type === 'call' || entry.type === 'paused' || undefined;
    return { seq, at, ...fields, title: summarize(fields.title), pending };
  });
}

function callFields(entry: Entry, calls: CallIndex): RowFields | undefined {
  const draft = calls.linesOf(entry)?.at(-1);
  if (!draft || (entry.type !== 'call' && entry.type !== 'result')) return undefined;
  const { verb, ...summary } = summarizeLine(draft.content);
  const until = entry.type === 'call' && entry.event === 'retry' ? entry.until : undefined;
  if (entry.type === 'call' && entry.event === 'ack' && entry.replica) summary.gist = summarize(`at ${entry.replica}`);
  return { kind: 'call', title: `${draft.callee}: ${verb}`, ...summary, op: entry.op, until };
}

function fieldsOf(entry: Entry, seq: number, reader: TaskLogReader): RowFields {
  switch (entry.type) {
    case 'accepted': {
      const title = entry.retry ? `submitted as a ${describeRetry(entry.retry)}` : 'submitted';
      const gist = summarizeParts(entry.message.parts);
      if (!entry.perContext) return { kind: 'status', title, gist };
      return { kind: 'wait', title: `${title}, and queued in its context`, gist, op: TURN_KEY };
    }
    case 'working':
      if (entry.relayed) return { kind: 'chunk', title: 'working', gist: summarizeParts(entry.message?.parts) };
      return { kind: 'status', title: 'working', gist: summarizeParts(entry.message?.parts), op: TURN_KEY };
    case 'ended': {
      const failed = entry.state === 'TASK_STATE_FAILED' || entry.state === 'TASK_STATE_REJECTED' || undefined;
      return { kind: 'status', title: stateName(entry.state), gist: summarizeParts(entry.message?.parts), failed };
    }
    case 'question': {
      const { state, message, op, until } = entry;
      return { kind: 'question', title: stateName(state), gist: summarizeParts(message?.parts), op, until };
    }
    case 'answer': {
      const op = reader.answeredQuestions.get(seq);
      return { kind: 'answer', title: 'answered', gist: summarizeParts(entry.message.parts), op };
    }
    case 'artifact': {
      const { name, artifactId, parts } = entry.artifact;
      if (isWithdrawal(entry)) return { kind: 'note', title: `withdrew ${name ?? artifactId}`, gist: '' };
      return { kind: entry.append ? 'chunk' : 'artifact', title: name ?? artifactId, gist: summarizeParts(parts) };
    }
    case 'chunk':
      return { kind: 'chunk', title: entry.artifactId, gist: summarize(entry.text) };
    case 'result':
      return entry.kept ? keptFields(entry) : resultFields(entry, reader.attemptAt(entry.op, seq));
    case 'timer':
      return { kind: 'sleep', title: 'sleep', gist: '', op: entry.op, until: entry.until };
    case 'attempt': {
      const { op, attempt, error, startedAt, until } = entry;
      const title = `${stepName(op)}, attempt ${attempt}`;
      return { kind: 'attempt', title, gist: summarize(error.message), failed: true, op, startedAt, until };
    }
    case 'recovered':
      return { kind: 'crash', title: 'resumed', gist: 'after its process was lost' };
    case 'cause':
      return { kind: 'cause', title: entry.error.name, gist: summarize(entry.error.message), failed: true };
    case 'paused': {
      const failed = entry.cause !== 'operator' || undefined;
      return { kind: 'pause', title: 'paused', gist: summarize(describePause(entry)), failed, op: PAUSE_KEY };
    }
    case 'resumed':
      return { kind: 'pause', title: 'resumed', gist: summarize(describeResume(entry)), op: PAUSE_KEY };
    case 'inherited':
      return { kind: 'note', title: 'retry begins', gist: 'What has no kept result above is done again.' };
    case 'tagged':
      return { kind: 'note', title: 'tagged', gist: summarize(describeTags(entry.tags)) };
    case 'signal': {
      const gist = gistOf(entry.by === undefined ? '' : `by ${entry.by}`, signalPayload(entry.signal));
      return { kind: 'arrival', title: `signal ${entry.name}`, gist };
    }
    case 'receiving':
      return { kind: 'wait', title: `waits for ${entry.name}`, gist: '', op: entry.op, until: entry.until };
    case 'callback':
      return { kind: 'note', title: `callback URL for ${entry.name}`, gist: '' };
    case 'approval': {
      const { scope, parts, op, until } = entry;
      return { kind: 'wait', title: `approval asked of ${scope}`, gist: summarizeParts(parts), op, until };
    }
    case 'follow-up':
      return { kind: 'arrival', title: 'follow-up', gist: summarizeParts(entry.message.parts) };
    case 'limited': {
      const title = `waits for the limit ${describeLimits(entry.keys.map(namedLimit))}`;
      return { kind: 'wait', title, gist: summarize(stepName(entry.op)), before: entry.op };
    }
    case 'printed':
      return { kind: 'note', title: 'task.log', gist: "Its lines are in the server's log." };
    case 'woken':
      return { kind: 'note', title: 'woken', gist: 'A permit is no longer reserved for it.' };
    case 'held':
      return { kind: 'note', title: 'progress held back', gist: summarizeParts(entry.message.parts) };
    case 'noted':
      return {
        kind: 'note',
        title: 'noted',
        gist: summarize(entry.metadata ?? summarizeParts(entry.history?.[0]?.parts)),
      };
    case 'executing':
      return { kind: 'note', title: 'executor called', gist: '' };
    case 'call':
      if (entry.event === 'sending') return { kind: 'call', title: 'sending', gist: '', op: entry.op };
      if (entry.event === 'silent')
        return { kind: 'call', title: 'silent', gist: `since ${new Date(entry.since).toISOString()}`, op: entry.op };
      // `callFields` handles every other call entry but the empty answer, which records that a question timed out.
      return { kind: 'call', title: 'no answer to pass on', gist: '', op: entry.op };
  }
}

/** A kept result took no time in this task, so its row has no `op`, by which the page would draw a wait. */
function keptFields(entry: ResultEntry): RowFields {
  const { op, error } = entry;
  const gist = summarize(error ? error.message : keptValue(entry));
  return { kind: 'note', title: `kept ${stepName(op)}`, gist, failed: error ? true : undefined };
}

function resultFields({ op, value, error, startedAt, read, usage }: ResultEntry, attempt: number): RowFields {
  const outcome = error
    ? { gist: summarize(error.message), failed: true as const, op }
    : { gist: usage ? gistOf(describeUsage(usage), value) : summarize(value), op };
  if (startedAt !== undefined) return { kind: 'step', title: stepTitle(op, attempt), startedAt, ...outcome };
  if (error) return { kind: 'answer', title: 'unanswered', ...outcome };
  if (read?.name) return { kind: 'arrival', title: `received ${read.name}`, gist: '', op };
  if (kindOf(op) === 'approval') {
    const { comment, ...decision } = value as unknown as Decision;
    return { kind: 'arrival', title: describeDecision(decision), gist: summarize(comment), op };
  }
  if (kindOf(op) === 'follow') return { kind: 'note', title: 'follow-ups', gist: `${read?.count ?? 'none'} read`, op };
  // A sleep is the only operation that ends with no value.
  if (value === undefined) return { kind: 'sleep', title: 'woke', ...outcome };
  return { kind: 'note', title: op.replace(/#\d+$/, ''), ...outcome };
}
