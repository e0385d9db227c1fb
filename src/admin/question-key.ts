import { isAsking } from '../protocol/states.js';
import type { TaskStatus } from '../protocol/types.js';

/** Tells a task's open question from its others, which may have the same words. It is undefined if none is open. */
export function questionKey({ state, timestamp, message }: TaskStatus): string | undefined {
  return isAsking(state) ? `${timestamp ?? ''} ${message?.messageId ?? ''}` : undefined;
}

/** The message id in a question's key. An SDK executor may ask with no message. */
export function messageIdOf(key: string): string | undefined {
  return key.slice(key.indexOf(' ') + 1) || undefined;
}
