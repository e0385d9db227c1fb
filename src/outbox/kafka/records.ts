/** Turns an event into a Kafka record: CloudEvents in binary mode, with a StreamResponse as its value. */
import QuickLRU from 'quick-lru';
import type { TaskIds } from '../../protocol/messages.js';
import type { StreamResponse } from '../../protocol/types.js';
import type { Logged, NotedEntry } from '../../store/entries.js';
import { toEvent } from '../../store/events.js';
import { isoTime } from '../../util/clock.js';

const encodedTexts = new QuickLRU<string, Buffer>({ maxSize: 256 });

export interface KafkaRecord {
  topic: string;
  key?: Buffer | undefined;
  value: Buffer;
  headers: Map<Buffer, Buffer>;
}

/** What a record's key and headers say about where its event came from. */
export interface RecordSource {
  /** The task's id, or for a reply that opened no task the request's `messageId`. */
  id: string;
  agent: string;
  owner: string;
  correlationId: string;
}

/**
 * Makes the record for a log entry, or returns undefined for a private one. Unlike a stream, the topic also gets answers
 * and what an SDK executor adds to a task, because a task could not be rebuilt from the topic without them.
 */
export function entryRecord(topic: string, task: RecordSource & TaskIds, logged: Logged): KafkaRecord | undefined {
  const { seq, at, entry } = logged;
  switch (entry.type) {
    case 'noted': {
      const addition = taskAddition(task, entry);
      return addition && eventRecord(topic, task, { seq, at, type: 'taskAddition' }, addition);
    }
    case 'answer':
    case 'follow-up':
      return eventRecord(topic, task, { seq, at }, { message: entry.message });
    case 'accepted':
    case 'working':
    case 'question':
    case 'ended':
    case 'artifact':
    case 'chunk': {
      const event = toEvent(task, logged);
      return event && eventRecord(topic, task, { seq, at }, event);
    }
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
      return undefined;
  }
}

/** Holds only what is new, because publishing the whole task each time would be quadratic in its length. */
function taskAddition({ id, contextId }: TaskIds, { history, metadata }: NotedEntry): StreamResponse | undefined {
  if (!history && !metadata) return undefined;
  return { task: { id, contextId, status: { state: 'TASK_STATE_UNSPECIFIED' }, history, metadata } };
}

/** Makes the record for an event. `seq` rises within a task, with gaps where the log has private entries. */
export function eventRecord(
  topic: string,
  source: RecordSource,
  { seq, at, type }: { seq: number; at: number; type?: string },
  event: StreamResponse,
): KafkaRecord {
  const { id, agent, owner, correlationId } = source;
  const headers = {
    'content-type': 'application/a2a+json',
    ce_specversion: '1.0',
    ce_id: `${id}:${seq}`,
    ce_source: `/agents/${encodeURIComponent(agent)}`,
    ce_type: `org.a2a-protocol.${type ?? Object.keys(event).join()}`,
    ce_subject: id,
    ce_time: isoTime(at),
    ce_agent: agent,
    ce_owner: owner,
    ce_correlationid: correlationId,
    ce_seq: String(seq),
  };
  return { topic, key: bytesOf(id), value: Buffer.from(JSON.stringify(event)), headers: asBytes(headers) };
}

export function asBytes(headers: Record<string, string>): Map<Buffer, Buffer> {
  const bytes = new Map<Buffer, Buffer>();
  for (const name in headers) bytes.set(bytesOf(name), bytesOf(headers[name] as string));
  return bytes;
}

/** Encodes a text, with a cache, because header names and most values repeat from one record to the next. */
function bytesOf(text: string): Buffer {
  let bytes = encodedTexts.get(text);
  if (!bytes) encodedTexts.set(text, (bytes = Buffer.from(text)));
  return bytes;
}
