/** A task's webhooks, which are cursors. */
import type { AddressGuard } from '../client/address-guard.js';
import { throughJson } from '../protocol/content.js';
import { invalidParams } from '../protocol/errors.js';
import { digest } from '../protocol/ids.js';
import type { PushConfig } from '../protocol/types.js';
import type { Store } from '../store/contract.js';
import { checkWebhookRoom, type NewCursor } from '../store/cursors.js';

/** The target of a webhook's cursor. */
export interface Webhook extends PushConfig {
  version?: '0.3' | undefined;
}

/** Where a webhook's URL is in each request that may hold one. */
const URL_FIELDS = {
  message: {
    current: 'configuration.taskPushNotificationConfig.url',
    legacy: 'configuration.pushNotificationConfig.url',
  },
  config: { current: 'url', legacy: 'pushNotificationConfig.url' },
};

/** Refuses early what would be refused at every delivery. */
export function checkAddress(
  guard: AddressGuard,
  { url }: PushConfig,
  request: keyof typeof URL_FIELDS,
  version?: string,
): void {
  if (!guard.refuses(new URL(url))) return;
  throw invalidParams({
    field: URL_FIELDS[request][version === '0.3' ? 'legacy' : 'current'],
    description: "must be a public address, or one in this server's webhooks.allow",
  });
}

/** A config with no id gets one from its content, so that a request that is sent again makes no second webhook. */
export function webhookCursor(
  taskId: string,
  { id, url, token, authentication }: PushConfig,
  version?: string,
): NewCursor {
  return {
    kind: 'webhook',
    id: id ?? digest(JSON.stringify([taskId, url, token, authentication])),
    lane: new URL(url).origin,
    target: throughJson<Webhook>({ url, token, authentication, version: version === '0.3' ? version : undefined }),
    due: true,
  };
}

/** The store checks again, but a write that fails there makes its neighbours start over. */
export async function checkRoomFor(store: Store, taskId: string, { id }: NewCursor): Promise<void> {
  checkWebhookRoom((await store.cursors.of(taskId, 'webhook')).filter((cursor) => cursor.id !== id).length);
}

/** Credentials go in, and never come out again. */
export function shownConfig(taskId: string, { id, target }: Pick<NewCursor, 'id' | 'target'>): PushConfig {
  const { url, token, authentication } = target as PushConfig;
  return throughJson({ id, taskId, url, token, authentication: authentication && { scheme: authentication.scheme } });
}
