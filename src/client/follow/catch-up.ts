import { isSettled, isTerminal } from '../../protocol/states.js';
import type { StreamResponse, Task, TaskStatus } from '../../protocol/types.js';
import { hasWithdrawn, withdrawalOf } from '../../protocol/withdrawal.js';
import { partsAfter } from '../chunks.js';

export interface Missed {
  events: StreamResponse[];
  /** True if the snapshot is older than what was seen, as when an agent's store lags behind its streams. */
  lags: boolean;
}

/** Works out the events that a follower has missed, from the task as it has seen it and a snapshot. */
export function catchUp(seen: Task, snapshot: Task): Missed {
  const { id: taskId, contextId, status } = snapshot;
  const terminal = isTerminal(status.state);
  const known = new Map(seen.artifacts?.map((artifact) => [artifact.artifactId, artifact.parts]));
  const events: StreamResponse[] = [];
  const present = new Set(snapshot.artifacts?.map(({ artifactId }) => artifactId));
  let lags = false;
  for (const missing of seen.artifacts?.filter(({ artifactId }) => !present.has(artifactId)) ?? []) {
    if (!hasWithdrawn(snapshot, missing.artifactId)) lags ||= !terminal;
    else
      events.push({ artifactUpdate: { taskId, contextId, ...withdrawalOf(missing), append: false, lastChunk: true } });
  }

  for (const artifact of snapshot.artifacts ?? []) {
    const before = known.get(artifact.artifactId);
    const after = artifact.parts;
    const added = before && partsAfter(before, after);
    if (added?.length === 0) continue;
    if (before && !added && !terminal && partsAfter(after, before)) {
      lags = true;
      continue;
    }
    const update = added ? { artifact: { ...artifact, parts: added }, append: true } : { artifact, append: false };
    events.push({ artifactUpdate: { taskId, contextId, ...update, lastChunk: terminal } });
  }

  const older = timeOf(status) < timeOf(seen.status) && !isSettled(status.state);
  if (!older && statusKey(status) !== statusKey(seen.status))
    events.push({ statusUpdate: { taskId, contextId, status } });
  return { events, lags };
}

/** Returns a key that identifies a status, however the agent serialised it. */
export function statusKey(status: TaskStatus): string {
  return JSON.stringify([status.state, timeOf(status), status.message?.messageId]);
}

function timeOf({ timestamp }: TaskStatus): number {
  return Date.parse(timestamp ?? '');
}
