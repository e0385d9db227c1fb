import { requestedSkill } from '../agent/api/skills.js';
import type { Store, TaskRecord } from '../store/contract.js';
import type { AcceptedEntry, Entry } from '../store/entries.js';
import { typesFor } from '../store/entry-types.js';
import { readTask, type LogReader } from '../store/read-task.js';
import { digest } from '../util/ids.js';
import type { Annotation } from './annotation.js';
import { acceptedAnnotation, annotationOf, retriedAnnotation, usageAnnotation } from './annotations.js';
import { CallIndex } from './call-index.js';
import { turnAnnotation, waitingTurnAnnotation } from './incoming.js';
import {
  isFromCallee,
  outcomeContent,
  questionContent,
  submitContent,
  type LineContent,
  type LineDraft,
  type ProtocolLine,
} from './lines.js';
import { TokenSum } from './tokens.js';

/**
 * One event of a timeline: a line of the protocol log, or an annotation. `taskId` is the task whose log it comes from.
 * `actor` is the name that the task was called by, or else its agent's name.
 */
export type TimelineEvent = EventOrigin & ({ line: ProtocolLine } | { annotation: Annotation });

interface EventOrigin {
  at: number;
  taskId: string;
  /** The position of the entry in that task's log. */
  seq: number;
  correlationId: string;
  actor: string;
}

interface TimelineTask {
  task: TaskRecord;
  accepted: AcceptedEntry;
}

const CALLED_TASK_TYPES = typesFor('timeline');
/** A root task also gives the lines between itself and its caller. For a called task, the caller's log has those. */
const ROOT_TASK_TYPES = typesFor('timeline', 'timeline-caller');

/**
 * Reads the timeline of the run with this correlation id or, for any other task's id, of that one task. The events are
 * in order of time. The timeline is empty if the id is unknown.
 */
export async function readTimeline(store: Store, id: string): Promise<TimelineEvent[]> {
  return buildTimeline(store, await store.correlated(id));
}

/** Builds the timeline of these tasks, which must be in the order in which they were stored. */
export async function buildTimeline(store: LogReader, records: TaskRecord[]): Promise<TimelineEvent[]> {
  const tasks: TimelineTask[] = [];
  for (const task of records) {
    const [first] = await store.read(task.id, { through: 1 });
    if (first) tasks.push({ task, accepted: first.entry as AcceptedEntry });
  }
  return new TimelineBuilder(store, tasks).build();
}

/** The sender and the recipient of an event. An annotation that came from no one has only its task. */
export function partiesOf(event: TimelineEvent): string[] {
  if ('line' in event) return [event.line.sender, event.line.recipient];
  const { from } = event.annotation;
  return from === undefined ? [event.actor] : [from, event.actor];
}

/** Picks the lines of the protocol log out of a timeline. */
export function protocolLines(timeline: TimelineEvent[]): ProtocolLine[] {
  return timeline.flatMap((event) => ('line' in event ? event.line : []));
}

class TimelineBuilder {
  /** `order` is the event's time, adjusted so that it never decreases within a task even if the clock went back. */
  private readonly events: { order: number; event: TimelineEvent }[] = [];
  private readonly byMessageId: Map<string, TimelineTask>;
  private readonly added = new Set<TimelineTask>();
  private readonly tokens = new TokenSum();

  constructor(
    private readonly store: LogReader,
    private readonly tasks: TimelineTask[],
  ) {
    // A retry has the message of the task that it retries, but no call opened it.
    const originals = tasks.filter(({ task }) => task.retryOf === null);
    this.byMessageId = new Map(originals.map((each) => [each.accepted.message.messageId, each]));
  }

  async build(): Promise<TimelineEvent[]> {
    // A caller is stored before the tasks that it calls, and adds them. A task that is still left is a root: it was
    // opened from outside the run.
    for (const current of this.tasks) await this.addTask(current);
    // The sort is stable, so within a millisecond a called task's events stay between its call and its result.
    const timeline = this.events.sort((a, b) => a.order - b.order).map(({ event }) => event);
    const annotation = this.tasks.length > 1 && usageAnnotation('run-usage', this.tokens.total);
    const [first, last] = [timeline[0], timeline.at(-1)];
    if (annotation && first && last) {
      const { taskId, seq, correlationId, actor } = first;
      timeline.push({ at: last.at, taskId, seq, correlationId, actor, annotation });
    }
    return timeline;
  }

  /** Adds the events of a task, and of each task that it called. */
  private async addTask(current: TimelineTask, calledAs?: string): Promise<void> {
    if (this.added.has(current)) return;
    this.added.add(current);
    const { task, accepted } = current;
    const actor = calledAs ?? task.agent;
    const types = calledAs === undefined ? ROOT_TASK_TYPES : CALLED_TASK_TYPES;
    const log = await this.store.read(task.id, { through: task.seq, types });
    const calls = new CallIndex(task.id, actor, log);
    const parties = { caller: accepted.caller.id, callee: actor, subject: { task_id: task.id } };

    let order = 0;
    const add = (seq: number, at: number, content: { line: ProtocolLine } | { annotation: Annotation }): void => {
      order = Math.max(order, at);
      const origin = { at, taskId: task.id, seq, correlationId: task.correlationId, actor };
      this.events.push({ order, event: { ...origin, ...content } });
    };
    const annotate = (seq: number, at: number, annotation: Annotation | undefined): void => {
      if (annotation) add(seq, at, { annotation });
    };

    const opening = acceptedAnnotation(task, accepted);
    if (calledAs !== undefined) annotate(1, task.createdAt, opening);
    const start = accepted.perContext && log.find(({ entry }) => entry.type === 'working');
    const tokens = new TokenSum();
    for (const logged of log) {
      const { seq, at, entry } = logged;
      tokens.add(entry);
      this.tokens.add(entry);
      if (logged === start) annotate(seq, at, turnAnnotation(at - task.createdAt));
      const callLines = calls.linesOf(entry);
      const lines = callLines ?? (await this.ownLines(current, entry)).map((content) => ({ content, ...parties }));
      for (const draft of lines) add(seq, at, { line: lineOf(task, seq, at, draft) });
      if (!callLines) annotate(seq, at, entry.type === 'accepted' ? opening : annotationOf(logged, parties.caller));

      const submit = calls.calledTaskAfter(entry);
      const child = submit && this.byMessageId.get(submit.message.messageId);
      if (child) await this.addTask(child, submit.recipient);
    }
    annotate(task.seq, Math.max(task.statusAt, task.turn?.requeuedAt ?? 0), waitingTurnAnnotation(task));
    annotate(task.seq, Math.max(task.statusAt, order), usageAnnotation('usage', tokens.total));
    annotate(task.seq, task.statusAt, retriedAnnotation(task));
  }

  /** Returns the lines that an entry gives between a task and its own caller. */
  private async ownLines({ task, accepted }: TimelineTask, entry: Entry): Promise<LineContent[]> {
    switch (entry.type) {
      case 'accepted':
      case 'answer':
        return [
          submitContent(entry.message, requestedSkill(accepted), task.deadline, entry.type === 'answer'),
          { type: 'task_ack', body: { accepted: true } },
        ];
      case 'question':
        return [questionContent(entry.state, entry.message?.parts ?? [])];
      case 'ended':
        return [outcomeContent({ task: await readTask(this.store, task, { historyLength: 0 }) })];
      case 'working':
      case 'artifact':
      case 'chunk':
      case 'noted':
      case 'result':
      case 'timer':
      case 'attempt':
      case 'held':
      case 'call':
      case 'executing':
      case 'recovered':
      case 'cause':
      case 'paused':
      case 'resumed':
      case 'inherited':
      case 'tagged':
      case 'printed':
      case 'signal':
      case 'receiving':
      case 'callback':
      case 'limited':
      case 'woken':
      case 'approval':
      case 'follow-up':
        return [];
    }
  }
}

function lineOf(
  task: TaskRecord,
  seq: number,
  at: number,
  { content, caller, callee, subject }: LineDraft,
): ProtocolLine {
  const [sender, recipient] = isFromCallee(content) ? [callee, caller] : [caller, callee];
  return {
    // An entry gives at most one line of each type.
    message_id: digest(JSON.stringify([task.id, seq, content.type])),
    correlation_id: task.correlationId,
    sender,
    recipient,
    type: content.type,
    timestamp: new Date(at).toISOString(),
    body: { ...content.body, ...subject },
  } as ProtocolLine;
}
