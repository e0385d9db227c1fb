/** The routes of the console's inbox. They are open to approvers, so each checks the scope of what it gives. */
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Viewer } from '../../admin/approvals/access.js';
import { approvalPart, approvalView, countDecidable, inboxPage } from '../../admin/approvals/inbox.js';
import { approvalCursor } from '../../admin/approvals/open.js';
import { string, wholeNumber } from '../../protocol/fields.js';
import { operatorOf } from './access.js';
import { CONSOLE_PATH, type AdminOptions } from './options.js';
import { sendPart } from './send-part.js';
import { validate } from './validate.js';

const APPROVAL = z.object({ id: string, seq: wholeNumber(0) });
const FOR_APPROVERS = { config: { access: 'any-scope' } } as const;

export function addApprovalRoutes(api: FastifyInstance, options: AdminOptions): void {
  const viewerOf = (request: FastifyRequest): Viewer => ({
    reader: options.store,
    now: Date.now,
    ...operatorOf(options, request),
  });

  api.get('/approvals', FOR_APPROVERS, (request) =>
    inboxPage(viewerOf(request), validate(z.object({ cursor: approvalCursor }), request.query).cursor),
  );
  api.get('/approvals/count', FOR_APPROVERS, (request) => countDecidable(viewerOf(request)));
  api.get('/approvals/:id/:seq', FOR_APPROVERS, (request) => {
    const { id, seq } = validate(APPROVAL, request.params);
    const path = `${options.prefix}${CONSOLE_PATH}/api/approvals/${encodeURIComponent(id)}/${seq}/parts`;
    return approvalView(viewerOf(request), id, seq, path);
  });
  api.get('/approvals/:id/:seq/parts/:part', FOR_APPROVERS, async (request, reply) => {
    const { id, seq, part } = validate(APPROVAL.extend({ part: wholeNumber(0) }), request.params);
    const found = await approvalPart(viewerOf(request), id, seq, part);
    return sendPart(reply, found, 'approval', 'download' in (request.query as object));
  });
}
