import { z } from 'zod';
import { wholeNumber } from '../../protocol/fields.js';
import type { Part } from '../../protocol/types.js';
import { isoTime } from '../../util/clock.js';
import { readApproval, type Approval } from '../approvals/log.js';
import { approvalCursor, findOpen, type Waiting } from '../approvals/open.js';
import { DEFAULT_LIMIT, MAX_PAGE_SIZE } from './list.js';
import { defineOperation } from './operation.js';

/** A page ends with the approval whose content passes this size, since content may hold files. */
const PAGE_BYTES = 4 * 2 ** 20;
/** Each read is a round trip to PostgreSQL, and may be large. */
const READS_AT_ONCE = 5;

const openApproval = z.object({
  id: z.string().describe("its task's id"),
  key: z.string().describe('its key among the operations of the task, such as approval:refund#1'),
  seq: z.int().describe("its position in the task's log"),
  agent: z.string(),
  caller: z.string(),
  scope: z.string(),
  askedAt: z.iso.datetime(),
  until: z.iso.datetime().nullable().describe('when it times out'),
  mayDecide: z.boolean().describe('whether you may decide it'),
  parts: z.array(z.looseObject({})).describe('its content, as parts of an A2A message'),
});

export type ListedApproval = Omit<z.output<typeof openApproval>, 'parts'> & { parts: Part[] };

export const approvals = defineOperation({
  name: 'approvals',
  summary: 'list the approvals that wait for a decision, those of the oldest task first',
  access: 'read',
  checksScopes: true,
  paths: ['/approvals'],
  input: z.strictObject({
    limit: wholeNumber(1).optional().describe(`the most approvals to list (default: ${DEFAULT_LIMIT})`),
    cursor: approvalCursor,
  }),
  output: z.object({ items: z.array(openApproval), next: z.string().nullable() }),
  async run(context, { cursor, limit = DEFAULT_LIMIT }) {
    const size = Math.min(limit, MAX_PAGE_SIZE);
    const items: z.output<typeof openApproval>[] = [];
    let [bytes, next]: [number, string | null] = [0, null];
    const open = await findOpen(context, { cursor, limit: size + 1 });
    const read = ({ task, approval }: Waiting): Promise<Approval | undefined> =>
      readApproval(context.reader, task.id, approval.seq);
    let ahead: (Approval | undefined)[] = [];
    for (const [index, { task, ...found }] of open.entries()) {
      if (items.length === size || bytes > PAGE_BYTES) return { items, next };
      if (ahead.length === 0) ahead = await Promise.all(open.slice(index, index + READS_AT_ONCE).map(read));
      const asked = ahead.shift();
      // The task has just been erased.
      if (!asked) continue;
      items.push({
        id: task.id,
        key: asked.op,
        seq: asked.seq,
        agent: task.agent,
        caller: task.owner,
        scope: asked.scope,
        askedAt: isoTime(asked.at),
        until: asked.until === null ? null : isoTime(asked.until),
        mayDecide: found.mayDecide,
        parts: asked.parts.map((part) => ({ ...part })),
      });
      bytes += JSON.stringify(asked.parts).length;
      next = found.cursor;
    }
    return { items, next: null };
  },
});
