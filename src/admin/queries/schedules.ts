import type { Store } from '../../store/contract.js';
import type { StoredSchedule } from '../../store/schedules.js';

export interface ListedSchedule extends StoredSchedule {
  agent: string;
  /** Whether a live node will fire it. */
  served: boolean;
}

/** Every schedule in the store, by agent and then as they were written. */
export async function listSchedules({ schedules }: Store): Promise<ListedSchedule[]> {
  const rows = await schedules.list();
  const live = rows.length > 0 ? await schedules.liveNodes() : new Set();
  return rows.flatMap(({ agent, nodes, schedules }) => {
    const served = nodes.some(({ id }) => live.has(id));
    return schedules.map((schedule) => ({ ...schedule, agent, served }));
  });
}
