import { z } from 'zod';
import { ProtocolError } from '../../protocol/errors.js';
import { id, string } from '../../protocol/fields.js';
import { LIMITS } from '../../protocol/limits.js';
import { stateName } from '../../protocol/states.js';
import type { Json } from '../../protocol/types.js';
import { noRoomForSignal, sendSignal } from '../../runtime/signals.js';
import { defineOperation, findTask } from './operation.js';
import { readSummary, taskSummary } from './task-summary.js';

/** A name may have the path of a scope before it. */
const MAX_NAME_LENGTH = 4 * LIMITS.idLength;

const textOf = (data: unknown): string => (data === undefined ? '' : JSON.stringify(data));

export const signal = defineOperation({
  name: 'signal',
  summary: 'send a task a signal, as its callback URL would',
  access: 'act',
  paths: ['/tasks/{id}/signal'],
  arguments: ['name'],
  input: z.strictObject({
    id: id.describe("the task's id"),
    name: string
      .min(1, 'must not be empty')
      .max(MAX_NAME_LENGTH, `must be at most ${MAX_NAME_LENGTH} characters`)
      .describe("the signal's name, or SCOPE/NAME for one scope of the task"),
    data: z
      .unknown()
      .refine(
        (data) => Buffer.byteLength(textOf(data)) <= LIMITS.signalBytes,
        `must be at most ${LIMITS.signalBytes / 2 ** 20} MiB`,
      )
      .optional()
      .describe("the signal's data"),
    key: id.optional().describe('an idempotency key: a repeat with the same one is not sent again'),
  }),
  output: taskSummary.extend({
    changed: z.boolean().describe('false if a signal with this key had been sent already'),
  }),
  async run(context, { name, data, key, ...input }) {
    const { outcome, taskId } = await sendSignal(context.reader, context.writer, {
      taskId: (await findTask(context, input.id)).id,
      name,
      signal: { text: textOf(data), data: data as Json | undefined, files: [], headers: {} },
      by: context.operator,
      idempotencyKey: key,
    });
    if (outcome === 'full') throw noRoomForSignal();
    const task = await findTask(context, taskId);
    if (outcome === 'finished') {
      const message = `The task has already ended as ${stateName(task.state)}, and takes no more signals.`;
      throw new ProtocolError('UNSUPPORTED_OPERATION', message);
    }
    return { ...(await readSummary(context, task)), changed: outcome === 'delivered' };
  },
});
