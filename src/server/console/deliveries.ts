import { nextTryOf, shownError } from '../../delivery/report.js';
import type { Store } from '../../store/contract.js';
import type { Cursor } from '../../store/cursors.js';
import type { OwedCursor, Survey } from '../../store/survey/contract.js';
import type { Deliveries, DeliveryRow } from './api.js';

const MOST = 200;

export async function listDeliveries(store: Store, survey: Survey): Promise<Deliveries> {
  const owed: OwedCursor[] = await store.cursors.failing(MOST + 1);
  if (owed.length <= MOST) owed.push(...(await survey.waiting(MOST + 1 - owed.length)));
  // A cursor may have moved on between two of the reads.
  const distinct = new Map(owed.map((each) => [[each.task.id, each.cursor.kind, each.cursor.id].join(), each]));
  return { deliveries: [...distinct.values()].slice(0, MOST).map(toRow), more: owed.length > MOST };
}

function toRow({ task, cursor }: OwedCursor): DeliveryRow {
  return {
    taskId: task.id,
    agent: task.agent,
    kind: cursor.kind,
    receiver: cursor.lane,
    status: statusOf(cursor),
    failures: cursor.failures,
    since: cursor.failingSince,
    lastError: shownError(cursor),
    nextTry: nextTryOf(cursor),
  };
}

function statusOf({ givenUp, node, failures }: Cursor): DeliveryRow['status'] {
  if (givenUp) return 'given up';
  if (node !== null) return 'sending';
  return failures > 0 ? 'retrying' : 'waiting';
}
