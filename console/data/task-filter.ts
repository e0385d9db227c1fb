/** The filters of the admin API, as the console's own address holds them. */
import { stateName, TASK_STATES } from '../../src/protocol/states.js';
import { useRoute } from '../router.js';

const FIELDS = ['search', 'agent', 'state', 'caller', 'version', 'code', 'cause', 'since', 'until'] as const;

/** `since` and `until` are in milliseconds, unless someone has written one of the API's forms into the address. */
export type TaskFilter = Partial<Record<(typeof FIELDS)[number], string>> & { tag?: string[] };

export function useTaskFilter(): TaskFilter {
  const { query, all } = useRoute();
  // Bookmarks of an earlier release have `context`, and a state's name in the protocol.
  const state = TASK_STATES.find((each) => each === query.state);
  const given: typeof query = { search: query.context, ...query, ...(state && { state: stateName(state) }) };
  const filter: TaskFilter = {};
  for (const field of FIELDS) if (given[field]?.trim()) filter[field] = given[field];
  const tag = all('tag').filter(Boolean);
  return tag.length > 0 ? { ...filter, tag } : filter;
}

export function isFiltered(filter: TaskFilter): boolean {
  return Object.keys(filter).length > 0;
}

/** Returns NaN unless the bound is a time in milliseconds. */
export function millisecondsOf(bound: string | undefined): number {
  return /^\d{1,15}$/.test(bound ?? '') ? Number(bound) : NaN;
}

/** Converts a filter to the input of an admin operation. */
export function toInput(filter: TaskFilter): TaskFilter {
  const time = (bound: string | undefined): string | undefined =>
    Number.isNaN(millisecondsOf(bound)) ? bound : new Date(Number(bound)).toISOString();
  return { ...filter, since: time(filter.since), until: time(filter.until) };
}
