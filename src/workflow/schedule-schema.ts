import { z } from 'zod';
import { SCHEDULE_ID, SCHEDULE_ID_ADVICE } from '../agent/api/schedule.js';
import { cronProblem, timeZoneProblem } from '../util/cron.js';
import { text } from './yaml-fields.js';
import { mapping } from './yaml-file.js';

const checked = (problemOf: (value: string) => string | undefined): z.ZodString =>
  text.superRefine((value, context) => {
    const problem = value && problemOf(value);
    if (problem) context.addIssue({ code: 'custom', message: `${JSON.stringify(value)} ${problem}` });
  });

const schedule = mapping({
  id: text.regex(SCHEDULE_ID, SCHEDULE_ID_ADVICE).describe('Its tasks have this as their tag "schedule".'),
  cron: checked(cronProblem).describe("Five fields, or six with seconds first, in quotes: '0 7 * * 1-5'."),
  timezone: checked(timeZoneProblem).optional().describe('Such as Europe/Paris. Default: UTC.'),
  content: z
    .unknown()
    .refine((value) => !JSON.stringify(value ?? '').includes('{%'), 'cannot hold expressions. Put them in a step')
    .optional()
    .describe("The workflow's input: a text, or data."),
  overlap: z
    .enum(['skip', 'allow'])
    .optional()
    .describe('What a firing does while the last task has not ended. Default: skip.'),
  missed: z
    .enum(['once', 'skip'])
    .optional()
    .describe('Whether the firings that came while no node ran make one task, or none. Default: once.'),
});

export const schedules = z.array(schedule).superRefine((list, context) => {
  list.forEach(({ id }, index) => {
    if (list.findIndex((each) => each.id === id) < index)
      context.addIssue({ code: 'custom', path: [index, 'id'], message: `"${id}" names two schedules. Rename one` });
  });
});
