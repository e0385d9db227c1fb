import { createHash, randomUUID } from 'node:crypto';

/**
 * A version 7 UUID. Ids that rise with time keep the store's indexes compact, and all the other 74 bits are random:
 * the usual libraries spend some on a counter, and a task's id must not be guessable from its neighbour's.
 */
export function newId(): string {
  const time = Date.now().toString(16).padStart(12, '0');
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

/** 32 hexadecimal digits that stand for a text. */
export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}
