import { readParts } from '../protocol/content.js';
import { appendParts } from '../protocol/fold.js';
import type { Message, Task } from '../protocol/types.js';
import type { Reply } from './types.js';

export function replyOf({ task, message }: { task?: Task | undefined; message?: Message | undefined }): Reply {
  const completed = task?.status.state === 'TASK_STATE_COMPLETED';
  // Some agents keep each streamed piece as a part of its own.
  const produced = completed ? (task.artifacts ?? []).flatMap(({ parts }) => appendParts([], parts)) : [];
  // And some leave their result only in the history.
  const last = completed ? task.history?.at(-1) : undefined;
  const said = message ?? task?.status.message ?? (last?.role === 'ROLE_AGENT' ? last : undefined);
  return { ...readParts(produced.length > 0 ? produced : (said?.parts ?? [])), task, message: said };
}
