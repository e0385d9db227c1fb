/**
 * A2A has no event that removes an artifact. Baton replaces it with empty text, and marks that update for the clients that
 * can do better. A task lists what it has withdrawn, for a client that missed the update.
 */
import type { Artifact, Task, TaskArtifactUpdateEvent } from './types.js';

export const WITHDRAWN = 'batonWithdrawn';

export function isWithdrawal({ metadata }: Pick<TaskArtifactUpdateEvent, 'metadata'>): boolean {
  return metadata?.[WITHDRAWN] === true;
}

/** The fields of the update that withdraws an artifact. */
export function withdrawalOf({ artifactId, name }: Artifact): Pick<TaskArtifactUpdateEvent, 'metadata' | 'artifact'> {
  return { metadata: { [WITHDRAWN]: true }, artifact: { artifactId, name, parts: [{ text: '' }] } };
}

export function hasWithdrawn({ metadata }: Task, artifactId: string): boolean {
  const ids = metadata?.[WITHDRAWN];
  return Array.isArray(ids) && ids.includes(artifactId);
}
