import { z } from 'zod';
import { string, wholeNumber } from '../../protocol/fields.js';
import { adminQueries } from '../queries/queries.js';
import { cursor, FILTERS, findPage, toTaskFilter } from './filters.js';
import { defineOperation } from './operation.js';
import { taskSummary, toSummary } from './task-summary.js';

export const DEFAULT_LIMIT = 100;
/** A higher `limit` takes several pages. */
export const MAX_PAGE_SIZE = 1000;

export const list = defineOperation({
  name: 'list',
  summary: 'list the tasks of every agent and caller, newest first',
  access: 'read',
  paths: ['/tasks'],
  input: z.strictObject({
    search: string
      .trim()
      .min(1, 'must not be empty')
      .optional()
      .describe(
        "only tasks with this id or short id, caller, KEY=VALUE, tag's value, code, context id or correlation id",
      ),
    ...FILTERS,
    limit: wholeNumber(1).optional().describe(`the most tasks to list (default: ${DEFAULT_LIMIT})`),
    cursor,
  }),
  output: z.object({ items: z.array(taskSummary), next: z.string().nullable() }),
  async run(context, input) {
    const page = {
      text: input.search,
      cursor: input.cursor,
      limit: Math.min(input.limit ?? DEFAULT_LIMIT, MAX_PAGE_SIZE),
    };
    const { tasks, next } = await findPage(context, (now) => toTaskFilter(input, now), page);
    const runnable = await adminQueries(context.reader).runnable();
    return { items: tasks.map((task) => toSummary(task, runnable)), next };
  },
});
