/** Says which question a message to `--task-id` answers. */
import { CallFailed } from '../../client/failure.js';
import { TimeLimit } from '../../client/time-limit.js';
import type { Client } from '../../client/types.js';
import { openQuestionId } from '../../protocol/messages.js';
import { UsageError } from '../usage-error.js';
import type { TurnFlags } from './flags.js';

const READ_TIMEOUT_MS = 3000;

export interface ReplyFlags extends TurnFlags {
  followUp?: boolean;
  messageId?: string;
}

export function checkReplyFlags({ taskId, inReplyTo, followUp }: ReplyFlags): void {
  if (taskId !== undefined || (inReplyTo === undefined && !followUp)) return;
  throw new UsageError(`${followUp ? '--follow-up' : '--in-reply-to'} needs a task. Add --task-id.`);
}

/** Resolves to the question that the flags name or, failing that, to the one that is open now. A follow-up has null. */
export async function questionToAnswer(
  client: Client,
  { taskId, inReplyTo, followUp, messageId, metadata }: ReplyFlags,
  signal: AbortSignal,
): Promise<string | null | undefined> {
  if (followUp) return null;
  // A message with a chosen id may be a resent copy, which must not name a later question.
  if (taskId === undefined || (inReplyTo ?? messageId) !== undefined || metadata?.inReplyTo !== undefined)
    return inReplyTo;
  try {
    const limit = new TimeLimit(signal).after(READ_TIMEOUT_MS, 'TIMEOUT', 'The task did not come');
    return openQuestionId((await limit.during((own) => client.get(taskId, { historyLength: 0, signal: own }))).status);
  } catch (error) {
    // An agent may take an answer to a task that it cannot show.
    if (error instanceof CallFailed) return undefined;
    throw error;
  }
}
