import { Agent } from 'undici';
import { CallFailed } from '../client/failure.js';
import { networkFailure, retryAfterOf } from '../client/http.js';
import { TimeLimit } from '../client/time-limit.js';
import type { PushConfig, StreamResponse } from '../protocol/types.js';
import type { Store } from '../store/contract.js';
import { LOG_PAGE, readTaskAt, toEvent } from '../store/events.js';
import type { Courier, Errand } from './courier.js';

const REPLY = { milliseconds: 15_000, bytes: 64 * 1024 };
/** How much delivering a crash may repeat, and how long a deleted webhook may get earlier events. */
const SAVE_EVERY = 250;

/** Posts the task as it was when the webhook was registered, and then each later event, one at a time. */
export class WebhookCourier implements Courier {
  readonly width = 64;
  private readonly http = new Agent();

  constructor(private readonly store: Store) {}

  async deliver(errand: Errand): Promise<'rest'> {
    const { task, cursor } = errand.claimed;
    let savedAt = Date.now();
    if (errand.seq === 0) {
      await this.post(errand, cursor.start, { task: await readTaskAt(this.store, task, cursor.start) });
      errand.seq = cursor.start;
    }
    // Only as far as the task was when the cursor was last seen: a deleted webhook gets no later event.
    while (errand.seq < errand.claimed.task.seq) {
      const page = await this.store.read(task.id, {
        after: errand.seq,
        through: errand.claimed.task.seq,
        limit: LOG_PAGE,
      });
      if (page.length === 0) break;
      for (const logged of page) {
        if (Date.now() - savedAt > SAVE_EVERY) {
          if (!(await errand.save())) return 'rest';
          savedAt = Date.now();
        }
        const event = toEvent(task, logged);
        if (event) await this.post(errand, logged.seq, event);
        errand.seq = logged.seq;
      }
      // A long log gives way to the other cursors of its lane.
      if (page.length === LOG_PAGE.entries) break;
    }
    return 'rest';
  }

  close(): Promise<void> {
    return this.http.destroy();
  }

  private post({ claimed: { task, cursor }, signal }: Errand, seq: number, event: StreamResponse): Promise<void> {
    const config = cursor.target as PushConfig;
    const url = new URL(config.url);
    const request = {
      origin: url.origin,
      path: url.pathname + url.search,
      method: 'POST',
      headers: { 'content-type': 'application/a2a+json', 'webhook-id': `${task.id}:${seq}`, ...credentialsOf(config) },
      body: JSON.stringify(event),
    };
    const limit = new TimeLimit(signal).after(REPLY.milliseconds, 'TIMEOUT', `${url.origin} did not answer`);
    return limit.during(async (signal) => {
      const { statusCode, headers, body } = await this.http
        .request({ ...request, signal })
        // A webhook's path is often its secret.
        .catch((error: unknown) => Promise.reject(networkFailure(error, new URL(url.origin), signal)));
      await body.dump({ limit: REPLY.bytes }).catch(() => undefined);
      if (statusCode < 300) return;
      const note = statusCode < 400 ? ', and redirects are not followed' : '';
      throw new CallFailed('transient', 'HTTP_ERROR', `${url.origin} answered HTTP ${statusCode}${note}.`, {
        retryAfter: retryAfterOf(headers),
      });
    });
  }
}

function credentialsOf({ token, authentication }: PushConfig): Record<string, string> {
  return {
    ...(token && { 'x-a2a-notification-token': token }),
    ...(authentication?.credentials && { authorization: `${authentication.scheme} ${authentication.credentials}` }),
  };
}
