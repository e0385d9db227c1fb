/** The shape of a workflow file. The descriptions are what an editor shows. */
import { z } from 'zod';
import { SCOPE_NAME } from '../agent/operations/approval.js';
import { callFields } from './call-schema.js';
import { directoryFields } from './directory-schema.js';
import { schedules } from './schedule-schema.js';
import { worker } from './worker-schema.js';
import { DURATION, duration, text } from './yaml-fields.js';
import { mapping } from './yaml-file.js';

export const WORKFLOW_LIMITS = { concurrency: 1000, rounds: 1000, items: 20_000, steps: 1000, workers: 1000 };

const VERSION_ADVICE = 'must be a whole number from 1 up, with no quotes or dots, such as version: 2';

const template = z.unknown();
const condition = z.union([z.string(), z.boolean()], "must be an expression: '{% … %}'");

const policy = {
  timeout: duration
    .optional()
    .describe('For the result, from each worker. Default 1h. On an ask, a receive or an approval, for the wait.'),
  ackTimeout: duration.optional().describe('For a worker to take the task. Default 30s.'),
  retry: mapping({ attempts: z.int().min(1).optional(), delay: duration.optional(), maxDelay: duration.optional() })
    .optional()
    .describe('On the same worker. Default: 5 attempts, from 500ms apart.'),
};

const jsonSchema = z.union([text, z.record(z.string(), z.unknown())], 'must be a JSON Schema, or the name of its file');

const capability = mapping({
  ...policy,
  payload: jsonSchema.optional().describe('A JSON Schema, or its file, for what is sent.'),
  result: jsonSchema.optional().describe('A JSON Schema, or its file, for what comes back.'),
});

const stepFields = {
  id: text.optional().describe('Later expressions read its result as steps.ID.'),
  if: condition.optional().describe('The step is skipped unless this holds.'),
  capability: text
    .optional()
    .describe('Hands the input to the first worker that has this capability, or else to the directory.'),
  find: text.optional().describe('A need in words. Hands the input to the agent in the directory that fits it best.'),
  input: template.optional().describe("Default: the workflow's input, or in a forEach the item."),
  ...policy,
  ...callFields,
  ask: template.optional().describe("A question for the workflow's caller."),
  receive: text
    .regex(/^[\p{L}\p{N}_.:-]{1,100}$/u, "must be a signal's name, such as payment-done, with no spaces or expressions")
    .optional()
    .describe('Waits for the signal of this name. An earlier step can send its URL: $callbackUrl("NAME").'),
  approval: template
    .optional()
    .describe('What someone other than the caller must decide on. The decision is in steps.ID.data.approved.'),
  scope: text
    .regex(SCOPE_NAME, 'must be one word, such as refunds')
    .optional()
    .describe('The scope that whoever decides on an approval must hold. Default: baton:admin.'),
  sleep: z.string(DURATION).optional().describe('Waits this long, such as 2h. It may hold expressions.'),
  fail: text.optional().describe('Fails the workflow with this reason.'),
  details: z.record(z.string(), template).optional().describe('More fields for the data of a fail.'),
  forEach: template.optional().describe('A list. The steps run once for each item.'),
  as: text
    .regex(/^[a-z_]\w*$/i, 'must be one word')
    .optional()
    .describe('The name of the item. Default: item.'),
  concurrency: z
    .int()
    .min(1)
    .max(WORKFLOW_LIMITS.concurrency)
    .optional()
    .describe('How many items at once. Default 8.'),
  loop: mapping({
    max: z
      .int({
        error: ({ input }) => (input === undefined ? 'is missing: a loop needs a bound, such as max: 3' : undefined),
      })
      .min(1)
      .max(WORKFLOW_LIMITS.rounds)
      .describe('The most rounds.'),
    until: condition.optional().describe('Checked after each round.'),
  })
    .optional()
    .describe('Repeats the steps.'),
  output: template.optional().describe('The result of these steps, or of each item. Default: that of the last step.'),
};

export type StepSource = z.infer<z.ZodObject<typeof stepFields>> & {
  steps?: StepSource[] | undefined;
  parallel?: StepSource[] | undefined;
};

const steps: z.ZodType<StepSource[]> = z.lazy(() => z.array(step).min(1));
const step = mapping({
  ...stepFields,
  steps: steps.optional().describe('Run in order.'),
  parallel: steps.optional().describe('Run at the same time.'),
});

export const workflowSchema = mapping({
  $schema: z.string().optional(),
  name: text.describe("Part of the workflow's URL, and what its tasks are filed under."),
  description: text.optional().describe('For its card.'),
  version: z
    .int(VERSION_ADVICE)
    .min(1, VERSION_ADVICE)
    .optional()
    .describe('Raise it with each change. A task that the file no longer fits then pauses, and repeats nothing.'),
  onError: z
    .enum(['fail', 'pause'])
    .optional()
    .describe('What a bug or an outage does to a task. A paused task can be resumed. Default: fail.'),
  perContext: z
    .enum(['parallel', 'queue', 'interrupt'])
    .optional()
    .describe(
      'Whether a new task runs beside the unfinished ones of its context, waits for them, or cancels them. Default: parallel.',
    ),
  inputSchema: jsonSchema.optional().describe("A JSON Schema, or its file, for the request's data."),
  outputSchema: jsonSchema.optional().describe("A JSON Schema, or its file, for the data of the workflow's result."),
  schedules: schedules.optional().describe('Start the workflow at set times, while a server serves it.'),
  workers: z
    .array(worker)
    .refine(({ length }) => length <= WORKFLOW_LIMITS.workers, `must have at most ${WORKFLOW_LIMITS.workers} items`)
    .optional()
    .describe('Those with a capability are tried in this order.'),
  ...directoryFields,
  capabilities: z.record(z.string(), capability).optional().describe('Timeouts, retries and schemas, by capability.'),
  steps,
  output: template.optional().describe("Default: the last step's result."),
}).meta({ title: 'A Baton workflow' });

export type WorkflowSource = z.infer<typeof workflowSchema>;

export function descriptionOf({ name, description }: WorkflowSource): string {
  return description ?? `The workflow ${name}.`;
}
