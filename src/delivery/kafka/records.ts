/** An event as a Kafka record: CloudEvents in binary mode, with a StreamResponse as its value. */
import type { StreamResponse } from '../../protocol/types.js';

export interface KafkaRecord {
  topic: string;
  key?: Buffer | undefined;
  value: Buffer;
  headers: Record<string, Buffer>;
}

export interface Origin {
  /** The task's id, or for a reply that opened no task the request's `messageId`. */
  id: string;
  agent: string;
  owner: string;
  correlationId: string;
}

/** `seq` rises within a task, with gaps where the log has private entries. */
export function eventRecord(
  topic: string,
  origin: Origin,
  seq: number,
  at: number,
  event: StreamResponse,
): KafkaRecord {
  const { id, agent, owner, correlationId } = origin;
  const headers = {
    'content-type': 'application/a2a+json',
    ce_specversion: '1.0',
    ce_id: `${id}:${seq}`,
    ce_source: `/agents/${encodeURIComponent(agent)}`,
    ce_type: `org.a2a-protocol.${Object.keys(event).join()}`,
    ce_subject: id,
    ce_time: new Date(at).toISOString(),
    ce_agent: agent,
    ce_owner: owner,
    ce_correlationid: correlationId,
    ce_seq: String(seq),
  };
  return { topic, key: Buffer.from(id), value: Buffer.from(JSON.stringify(event)), headers: asBytes(headers) };
}

export function asBytes(headers: Record<string, string>): Record<string, Buffer> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, Buffer.from(value)]));
}
