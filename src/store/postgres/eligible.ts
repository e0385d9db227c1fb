/**
 * The SQL for the tasks that a node may start. Each version of each agent is queried separately, so the tasks that a
 * node cannot run are never scanned.
 */
import type { Eligibility } from '../contract.js';
import { rangesInTurn } from '../queues.js';
import { SCHEDULED, toColumn } from '../rows.js';

/** A statement has the agents as $1, and the run, or null, as $2. */
const IN_RUN = '($2::text IS NULL OR correlation_id = $2)';
export const WANTED = `FROM baton.tasks WHERE agent = name AND ${IN_RUN}`;
/** One that looks for due tasks has `maxBytes`, or null, as $3, each agent's highest version as $4, and the time as $5. */
export const AGENTS = 'unnest($1::text[], $4::bigint[]) AS wanted(name, highest)';
/** One that looks in queues has their ranges as $6 to $8. */
const RANGES = 'unnest($6::text[], $7::bigint[], $8::text[]) WITH ORDINALITY AS wanted(name, highest, start, nth)';

/**
 * Only the indexes of timers and of queued tasks have this collation, which sorts as "C" does. So the planner cannot take
 * another that begins with the agent. Without statistics it would, and then sort all of the agent's tasks.
 */
export const OF_AGENT = 'agent COLLATE "POSIX" = name';
const OF_VERSION = `FROM baton.tasks WHERE ${OF_AGENT} AND agent_version = queued_version AND ${IN_RUN}`;
const FITS = '($3::bigint IS NULL OR bytes <= $3)';
export const TIMERS = `${OF_VERSION} AND ${FITS} AND ${SCHEDULED.timer}`;
export const QUEUED = `${OF_VERSION} AND ${FITS} AND ${SCHEDULED.queued}`;
/** Suspected poison tasks are few, so all versions share their index. */
export const POISON = `${WANTED} AND agent_version <= highest AND ${FITS} AND ${SCHEDULED.poison}`;

type Kind = 'timer' | 'queued';

export function runOf(correlationId: string | undefined): string | null {
  return correlationId === undefined ? null : toColumn(correlationId);
}

/** The parameters $1 to $5. */
export function valuesOf({ agents, correlationId, maxBytes, versions }: Eligibility, now: number): unknown[] {
  return [agents, runOf(correlationId), maxBytes ?? null, agents.map((agent) => versions?.get(agent) ?? 0), now];
}

/** The parameters $6 to $8. */
export function rangeValues(eligibility: Eligibility): unknown[] {
  const ranges = rangesInTurn(eligibility);
  return [
    ranges.map(({ agent }) => agent),
    ranges.map(({ agent }) => eligibility.versions?.get(agent) ?? 0),
    ranges.map(({ from }) => from),
  ];
}

/**
 * A table of the versions up to `highest` of which the agent `name` may have tasks of a kind, in the column
 * `queued_version`. It hops down the index from one to the next. The array keeps the planner's estimate of rows low.
 */
export function scheduledVersions(kind: Kind, highest: string): string {
  return `unnest(ARRAY(
    WITH RECURSIVE hop(at) AS (
      SELECT ${highest} UNION ALL SELECT lower.agent_version FROM hop, LATERAL (
        SELECT agent_version FROM baton.tasks WHERE ${OF_AGENT} AND agent_version < hop.at AND ${SCHEDULED[kind]}
        ORDER BY agent_version DESC, ${kind === 'queued' ? 'owner' : 'due_at'} DESC LIMIT 1) lower
    ) TABLE hop)) AS versions(queued_version)`;
}

/** Joins each agent or range to its versions. A node with no versioned agent is spared the planning of the hops. */
export function eachVersion(kind: Kind, { agents, versions }: Eligibility): string {
  const table = agents.some((agent) => versions?.get(agent))
    ? scheduledVersions(kind, 'highest')
    : '(SELECT highest) AS versions(queued_version)';
  return `${kind === 'queued' ? RANGES : AGENTS}, LATERAL ${table}`;
}
