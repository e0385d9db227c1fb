import { LIMITS } from '../../protocol/limits.js';
import type { ReceivingEntry, Signal } from '../../store/incoming-entries.js';
import { optionalDuration } from '../../util/duration.js';
import type { ReceiveOptions } from '../api/task.js';
import type { Scope } from './support/scope.js';

/** `task.receive`: waits for a signal. `Inbox` matches the two. */
export function receive(scope: Scope, name: string, options: ReceiveOptions = {}): Promise<Signal> {
  checkName(name);
  const timeout = optionalDuration(options.timeout, 'timeout');
  const op = scope.nextKey('receive', name);
  const { operations } = scope;
  const { inbox, host, replayer } = operations;
  const logged = operations.takeStartEntry(op) as ReceivingEntry | undefined;
  return operations.perform(op, () => {
    if (!inbox.receive(op, scope.signalNames(name))) return;
    const until = timeout === undefined ? undefined : operations.now + timeout;
    const entry = logged ?? { type: 'receiving', op, name: scope.signalName(name), until };
    if (!logged) replayer.work(() => host.append([entry]));
    inbox.timeouts.start(op, entry.until, `The signal "${name}" did not come in time.`);
  });
}

/**
 * `task.callbackUrl`. It does not wait for the log, so a step may call it. The URL is logged only so that it stays the
 * same on a node with another address, and in a retry.
 */
export function callbackUrl(scope: Scope, name: string): string {
  checkName(name);
  const { inbox, host, replayer, task, context } = scope.operations;
  const fullName = scope.signalName(name);
  const known = inbox.callbackUrls.get(fullName);
  if (known !== undefined) return known;
  const url = context.runRuntime(() => host.callbackUrl(task.id, fullName));
  inbox.callbackUrls.set(fullName, url);
  context.runRuntime(() => replayer.work(() => host.append([{ type: 'callback', name: fullName, url }])));
  return url;
}

function checkName(name: unknown): void {
  if (typeof name !== 'string' || name === '' || name.length > LIMITS.idLength) {
    throw new TypeError(`A signal needs a name of up to ${LIMITS.idLength} characters, as in task.receive('paid').`);
  }
}
