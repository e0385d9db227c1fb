/** What the runtime reads from a message before it stores anything. */
import stringify from 'safe-stable-stringify';
import { requestedSkill } from '../agent/api/skills.js';
import { check, id, string, timestamp } from '../protocol/fields.js';
import type { SendMessageRequest } from '../protocol/types.js';
import type { StoredRequest } from '../store/entries.js';
import { digest, newId } from '../util/ids.js';
import type { Access } from './access.js';
import { ANONYMOUS, UNGUESSABLE_LENGTH } from './anonymous.js';

const METADATA_SCHEMAS = { skill: string, deadline: timestamp, correlationId: id, inReplyTo: string };

/** Reads and checks a metadata key that Baton acts on. The message's own metadata overrides the request's. */
export function metadataValue(request: SendMessageRequest, key: keyof typeof METADATA_SCHEMAS): string | undefined {
  const own = request.message.metadata?.[key];
  const value = own ?? request.metadata?.[key] ?? '';
  if (value === '') return undefined;
  return check(METADATA_SCHEMAS[key], value, `${value === own ? 'message.' : ''}metadata.${key}`);
}

/**
 * The deduplication key of a message: the same for a resent copy, in whatever order its sender writes the fields. Of
 * the request around the message only the skill counts, since a retry may bring a new trace id. Nor does the `inReplyTo` of
 * an answer count, which a client fills in from what it has seen. Keys are stored, so this function must never change.
 */
export function messageKey(agent: string, owner: string, request: SendMessageRequest): string {
  const { messageId, taskId, contextId, parts, metadata = {} } = request.message;
  const guessable = owner === ANONYMOUS && taskId === undefined && messageId.length < UNGUESSABLE_LENGTH;
  if (guessable) return digest(newId());
  const counted = taskId === undefined ? metadata : { ...metadata, inReplyTo: undefined };
  return digest(stringify([agent, owner, messageId, taskId, contextId, parts, counted, requestedSkill(request)]));
}

/** The message id of the question that a message answers. Null says that it answers none, and undefined says nothing. */
export function inReplyTo(request: SendMessageRequest): string | null | undefined {
  const own = request.message.metadata?.inReplyTo;
  const given = own === undefined ? request.metadata?.inReplyTo : own;
  return given === null ? null : metadataValue(request, 'inReplyTo');
}

export function storedRequest(request: SendMessageRequest, { extensions }: Access): StoredRequest {
  const stored: StoredRequest = { message: request.message };
  if (request.metadata) stored.metadata = request.metadata;
  if (request.configuration?.acceptedOutputModes)
    stored.acceptedOutputModes = request.configuration.acceptedOutputModes;
  if (extensions?.length) stored.extensions = extensions;
  return stored;
}
