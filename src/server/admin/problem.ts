import { z } from 'zod';
import type { ErrorReason } from '../../protocol/errors.js';
import { STATUSES } from '../errors.js';

/** The body of every response of the admin API that has an error status. */
export const problem = z.object({
  reason: z.enum(Object.keys(STATUSES) as ErrorReason[]),
  message: z.string(),
  violations: z
    .array(z.object({ field: z.string(), description: z.string() }))
    .optional()
    .describe('the fields of the input that are at fault'),
  metadata: z.record(z.string(), z.string()).optional(),
});
