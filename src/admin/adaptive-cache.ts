/** A result that took less than this to compute is not cached. */
const MIN_COST_MS = 50;
/** A slower result is cached for this many times as long as it took, up to `maxAgeMs`. */
const AGE_FACTOR = 10;

/**
 * Caches a result for a time that grows with its cost, so that any number of polling pages take little of the server's
 * time. Callers that arrive during a computation share it, so `compute` never runs twice at once.
 */
export function adaptiveCache<T>(compute: () => Promise<T>, maxAgeMs = 5000): () => Promise<T> {
  let cached: Promise<T> | undefined;
  let expiresAt = 0;
  async function refresh(): Promise<T> {
    const start = performance.now();
    expiresAt = Infinity;
    try {
      const value = await compute();
      const took = performance.now() - start;
      expiresAt = took < MIN_COST_MS ? 0 : performance.now() + Math.min(took * AGE_FACTOR, maxAgeMs);
      return value;
    } catch (error) {
      expiresAt = 0;
      throw error;
    }
  }
  return () => (cached && performance.now() < expiresAt ? cached : (cached = refresh()));
}
