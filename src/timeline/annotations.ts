import { replyOf } from '../client/reply.js';
import { readParts } from '../protocol/content.js';
import type { ExchangeResult } from '../store/call-entries.js';
import type { TaskRecord } from '../store/contract.js';
import type {
  AcceptedEntry,
  Logged,
  PausedEntry,
  ResultEntry,
  ResumedEntry,
  StoredError,
  Tags,
} from '../store/entries.js';
import { formatDuration, type Annotation } from './annotation.js';
import { incomingAnnotation, incomingResultAnnotation } from './incoming.js';
import { describeLimits, namedLimit } from './limits.js';
import { payloadOf, type Payload } from './lines.js';
import { stackTraceOf } from './stack-trace.js';
import { describeTotal, describeUsage, type TokenCount, type TokenTotal } from './tokens.js';

/** The key of one exchange of a `task.call`: its first, a later attempt, or an answer. */
const EXCHANGE_KEY = /(^|\/)call(:[^/]*)?#\d+(\/attempt#\d+)?(\/answer#\d+)?$/;

/** Returns the annotation for an entry, if it has one. The entries of calls go to `CallIndex` instead. */
export function annotationOf({ at, entry }: Logged, caller: string): Annotation | undefined {
  switch (entry.type) {
    case 'result':
      return entry.kept ? keptAnnotation(entry) : (incomingResultAnnotation(entry) ?? resultAnnotation(entry, at));
    case 'attempt': {
      const { op, attempt, until, error } = entry;
      const text = `${attempt} of ${stepName(op)} failed, next in ${formatDuration(until - at)}: ${error.message}`;
      return { kind: 'attempt', text };
    }
    case 'timer':
      return { kind: 'sleep', text: `until ${new Date(entry.until).toISOString()}` };
    case 'working':
      // The lines of the call have the other agent's progress, and a limit on how much of it.
      if (entry.relayed) return undefined;
      return entry.message && { kind: 'progress', text: readParts(entry.message.parts).text };
    case 'recovered':
      return { kind: 'recovered', text: 'after its process was lost' };
    case 'cause':
      return { kind: 'cause', text: `${entry.error.name}: ${entry.error.message}`, trace: stackTraceOf(entry.error) };
    case 'paused': {
      const { cause, reason, code, version, by, error } = entry;
      const trace = error && stackTraceOf(error);
      return { kind: 'paused', text: describePause(entry), trace, body: { cause, reason, code, version, by } };
    }
    case 'resumed':
      return { kind: 'resumed', text: describeResume(entry), body: { by: entry.by, redo: entry.redo ?? [] } };
    case 'tagged':
      return { kind: 'tagged', text: describeTags(entry.tags), body: { tags: entry.tags } };
    case 'signal':
    case 'receiving':
    case 'callback':
    case 'approval':
    case 'follow-up':
      return incomingAnnotation(entry, caller);
    case 'limited': {
      const limits = entry.keys.map(namedLimit);
      const text = `${stepName(entry.op)} waits for ${describeLimits(limits)}`;
      return { kind: 'limited', text, body: { operation: entry.op, limits } };
    }
    case 'inherited':
    case 'woken':
    case 'printed':
    case 'accepted':
    case 'question':
    case 'answer':
    case 'ended':
    case 'artifact':
    case 'chunk':
    case 'noted':
    case 'held':
    case 'call':
    case 'executing':
      return undefined;
  }
}

/** Gives a task's version and the task that it retries, if it has either. */
export function acceptedAnnotation({ version }: TaskRecord, { retry, tags }: AcceptedEntry): Annotation | undefined {
  if (version === 0 && !retry) return undefined;
  const text = [
    version > 0 && `on version ${version}`,
    retry && `as a ${describeRetry(retry)}`,
    tags && `tagged ${describeTags(tags)}`,
  ];
  const body = { version, retry_of: retry?.of, from: retry?.from, by: retry?.by, tags };
  return { kind: 'accepted', text: text.filter(Boolean).join(', '), body };
}

/** Names the task's retry, if it has one. */
export function retriedAnnotation({ retriedAs }: TaskRecord): Annotation | undefined {
  return retriedAs === null ? undefined : { kind: 'retried', text: `as task ${retriedAs}`, body: { as: retriedAs } };
}

/** Sums the tokens of a task or of a run, if it called a model. */
export function usageAnnotation(kind: 'usage' | 'run-usage', total: TokenTotal | undefined): Annotation | undefined {
  if (!total) return undefined;
  const models = total.models.map((each) => ({ model: each.model, calls: each.calls, ...tokenFields(each) }));
  return { kind, total, text: describeTotal(total), body: { calls: total.calls, ...tokenFields(total), models } };
}

function tokenFields({ inputTokens, outputTokens }: Omit<TokenCount, 'calls'>): Record<string, number> {
  return { input_tokens: inputTokens, output_tokens: outputTokens };
}

function resultAnnotation({ op, startedAt, value, error, usage }: ResultEntry, at: number): Annotation | undefined {
  if (startedAt === undefined) return error && { kind: 'unanswered', text: error.message };
  const took = `${stepName(op)} ${error ? 'failed after' : 'took'} ${formatDuration(at - startedAt)}`;
  const text = usage ? `${took}, ${describeUsage(usage)}` : took;
  const body = {
    ...outcomeFields(op, value, error),
    duration_ms: Math.max(at - startedAt, 0),
    usage: usage && { model: usage.model, ...tokenFields(usage) },
  };
  return { kind: 'step', text: error ? `${text}: ${error.message}` : text, payload: value, body };
}

function keptAnnotation(entry: ResultEntry): Annotation {
  const { op, error } = entry;
  const payload = keptValue(entry);
  const text = error ? `${stepName(op)}, which failed: ${error.message}` : stepName(op);
  return { kind: 'kept', text, payload, body: outcomeFields(op, payload, error) };
}

/** The value of a kept result. A call's holds the whole remote task, of which only the answer is of interest. */
export function keptValue({ op, value }: ResultEntry): Payload | undefined {
  return value && EXCHANGE_KEY.test(op) ? payloadOf(replyOf(value as ExchangeResult)) : value;
}

function outcomeFields(
  operation: string,
  output: Payload | undefined,
  error: StoredError | undefined,
): Record<string, unknown> {
  return { operation, ok: !error, output, reason: error?.message };
}

/** Says who or what paused a task, and why. It follows the word "paused". */
export function describePause({ cause, reason, version, by }: PausedEntry): string {
  const code = version ? `version ${version}` : 'the code';
  const causes = {
    operator: `by ${by ?? 'an operator'}`,
    mismatch: `because ${code} does not fit its log`,
    error: `by an error in ${code}`,
  };
  return reason === '' ? causes[cause] : `${causes[cause]}: ${reason}`;
}

/** Says who resumed a task, and what is tried again. It follows the word "resumed". */
export function describeResume({ by, redo = [] }: ResumedEntry): string {
  const who = `by ${by ?? 'a node that can run it'}`;
  return redo.length === 0 ? who : `${who}, with fresh attempts for ${redo.map(stepName).join(', ')}`;
}

export function describeTags(tags: Tags): string {
  return Object.entries(tags)
    .map(([key, value]) => `${key}=${value}`)
    .join(', ');
}

export function describeRetry({ of, from, by }: NonNullable<AcceptedEntry['retry']>): string {
  return [`retry of task ${of}`, from && `from ${stepName(from)}`, by && `by ${by}`].filter(Boolean).join(' ');
}

/** Makes a step's operation key readable: `items/3/step:fetch#1` becomes `items/3/fetch`. */
export function stepName(op: string): string {
  return op.replace(/step:([^/]*?)(#1)?$/, '$1').replace(/%(25|2F|23)/g, decodeURIComponent);
}
