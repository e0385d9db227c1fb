/** What the runtime reads from a message before it stores anything. */
import stringify from 'safe-stable-stringify';
import { z } from 'zod';
import { requestedSkill } from '../agent/skills.js';
import { invalidParams } from '../protocol/errors.js';
import { digest } from '../protocol/ids.js';
import { LIMITS } from '../protocol/limits.js';
import type { SendMessageRequest } from '../protocol/types.js';

const MEANINGFUL_KEYS = {
  skill: z.string('must be the id of a skill'),
  deadline: z.iso.datetime({ offset: true, error: 'must be an ISO 8601 time, such as 2030-01-31T12:00:00Z' }),
  correlationId: z.string('must be a string').max(LIMITS.idLength, `must be at most ${LIMITS.idLength} characters`),
};

/** One of the metadata keys that have a meaning. The message's own goes before the request's. */
export function metadataValue(request: SendMessageRequest, key: keyof typeof MEANINGFUL_KEYS): string | undefined {
  const own = request.message.metadata?.[key];
  const value = own ?? request.metadata?.[key] ?? '';
  if (value === '') return undefined;
  const result = MEANINGFUL_KEYS[key].safeParse(value);
  if (result.success) return result.data;
  const field = `${value === own ? 'message.' : ''}metadata.${key}`;
  throw invalidParams({ field, description: result.error.issues[0]?.message ?? 'is not valid' });
}

/**
 * The same for a message and its resent copy, in whatever order the sender writes keys. Of the request around the
 * message only the skill counts: a retry may well bring a new trace id. Keys are stored, so this must never change.
 */
export function messageKey(agent: string, owner: string, request: SendMessageRequest): string {
  const { messageId, taskId, contextId, parts, metadata = {} } = request.message;
  return digest(stringify([agent, owner, messageId, taskId, contextId, parts, metadata, requestedSkill(request)]));
}
