/** The keys for the options of `task.call`, which both a worker and a step may have. */
import { z } from 'zod';
import { positiveDuration, text } from './yaml-fields.js';

export const callFields = {
  contextId: text
    .optional()
    .describe("The conversation at the worker, such as '{% task.contextId %}'. Default: a new one for each call."),
  metadata: z
    .union([z.record(z.string(), z.unknown()), z.string()], 'must be a mapping, or an expression that gives one')
    .optional()
    .describe("The message's metadata. It may hold expressions."),
  relay: z
    .boolean()
    .optional()
    .describe("Passes the worker's progress, chunks and artifacts on to the workflow's caller as they come."),
  idleTimeout: positiveDuration.optional().describe('A task that works in silence for this long is lost.'),
  onLost: z
    .enum(['fail', 'resend'])
    .optional()
    .describe('What to do about a task that is forgotten or silent. Default: fail, to the next worker.'),
};

export type CallKey = keyof typeof callFields;
export const CALL_KEYS = Object.keys(callFields) as CallKey[];

export type CallSource = z.infer<z.ZodObject<typeof callFields>>;
