/** Sends a test's signals through the code that a server uses, with no HTTP in between. */
import { readParts, toParts, type Content } from '../protocol/content.js';
import type { RuntimeServices } from '../runtime/services.js';
import { sendSignal } from '../runtime/signals.js';
import type { Signal } from '../store/incoming-entries.js';
import type { TestSignalOptions } from './types.js';

/** The server of a test's callback URLs. No name under `.invalid` resolves, so a real request reaches nobody. */
export const TEST_SERVER_URL = 'https://baton.invalid';

const REFUSALS = {
  missing: 'The task does not exist',
  finished: 'The task has ended',
  full: 'The task has too many unread signals',
};

/** `to` is a callback's URL, or the name of a signal to the task `taskId`. */
export async function sendTestSignal(
  { store, feed, callbacks }: RuntimeServices,
  taskId: string,
  to: string,
  signal: Signal,
): Promise<void> {
  if (typeof to !== 'string' || to === '') throw new TypeError("signal() needs a signal's name, or a callback's URL.");
  const address = /^https?:\/\//.test(to)
    ? callbacks?.read(new URL(to).pathname.split('/').at(-1) ?? '')
    : { taskId, name: to };
  if (!address) throw new Error(`${to} is not a URL that task.callbackUrl() gave in this test.`);
  const { outcome } = await sendSignal(store, feed, { ...address, signal });
  if (outcome !== 'delivered' && outcome !== 'duplicate')
    throw new Error(`${REFUSALS[outcome]}, so the signal "${address.name}" was refused.`);
}

export function signalOf(content: Content = '', { headers = {} }: TestSignalOptions = {}): Signal {
  const { text, data, files } = readParts(toParts(content));
  return {
    text: text || (data === undefined ? '' : JSON.stringify(data)),
    data,
    files,
    headers: Object.fromEntries(new Headers(headers)),
  };
}
