import type { ServerContext } from '@modelcontextprotocol/server';
import type { WaitOptions } from './operations.js';
import { inWords } from './results.js';

/**
 * Runs a request's waits, which pass progress on. They end when the connection drops, or after `limit` milliseconds.
 * Neither touches the task. Nor does `notifications/cancelled`, which clients also send when they time out.
 */
export async function waiting<T>(
  { mcpReq }: ServerContext,
  limit: number | undefined,
  work: (options: WaitOptions) => Promise<T>,
): Promise<T> {
  const over = new AbortController();
  const timer = limit === undefined ? undefined : setTimeout(() => over.abort(), limit);
  const progressToken = mcpReq._meta?.progressToken;
  let progress = 0;
  try {
    return await work({
      signal: AbortSignal.any([mcpReq.signal, over.signal]),
      onProgress(report) {
        if (progressToken === undefined) return;
        const params = { progressToken, progress: ++progress, message: inWords(report) };
        // A report is of no use to a client that has gone.
        mcpReq.notify({ method: 'notifications/progress', params }).catch(() => undefined);
      },
    });
  } finally {
    clearTimeout(timer);
  }
}
