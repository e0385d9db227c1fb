/** `baton deliveries`: the webhooks and cancels that are not getting through. */
import { Option, type Command } from 'commander';
import { nextAttemptAt, redactedError } from '../outbox/report.js';
import type { Store } from '../store/contract.js';
import type { OutboxKind, TaskOutboxEntry } from '../store/outbox.js';
import { SetupError } from '../util/setup-error.js';
import { dbOption, openExisting } from './existing-store.js';
import { operatorName } from './operator.js';
import { nonEmpty } from './options.js';

const MAX_LISTED_DELIVERIES = 1000;

interface Flags {
  db?: string;
  retry?: string | true;
  output: 'text' | 'json';
}

interface Delivery {
  taskId: string;
  kind: OutboxKind;
  receiver: string;
  failures: number;
  since: string | null;
  lastError: string;
  /** The time of the next attempt, or null if the delivery has been given up. */
  nextTry: string | null;
}

/** The command's result in both output formats. */
interface Output {
  json: object;
  text: string;
}

export function addDeliveriesCommand(program: Command): void {
  program
    .command('deliveries')
    .description('list the webhooks and cancels that are failing or were given up')
    .addOption(dbOption())
    .option('--retry [task-id]', "try them again now: all, or one task's", nonEmpty)
    .addOption(new Option('-o, --output <format>', 'the format').choices(['text', 'json']).default('text'))
    .action(deliveries);
}

async function deliveries({ db, retry, output }: Flags): Promise<void> {
  const { print } = await import('./terminal/screen.js');
  const store = await openExisting(db, { readOnly: !retry });
  try {
    const { json, text } = await (retry ? retryFailing(store, retry === true ? undefined : retry) : listFailing(store));
    print(`${output === 'json' ? JSON.stringify(json, null, 2) : text}\n`);
  } finally {
    await store.close();
  }
}

async function listFailing(store: Store): Promise<Output> {
  const failing = await store.outbox.failing(MAX_LISTED_DELIVERIES + 1);
  const deliveries = failing.slice(0, MAX_LISTED_DELIVERIES).map(toDelivery);
  const more = failing.length > MAX_LISTED_DELIVERIES;
  const blocks = deliveries.map(deliveryText);
  if (more) blocks.push(`More are failing. These are the ${MAX_LISTED_DELIVERIES} that have failed the longest.`);
  return { json: { deliveries, more }, text: blocks.join('\n\n') || 'No delivery is failing.' };
}

async function retryFailing(store: Store, taskId: string | undefined): Promise<Output> {
  if (taskId !== undefined && !(await store.get(taskId))) {
    throw new SetupError(`The store has no task ${taskId}. "baton deliveries" lists those to choose from.`);
  }
  const { retryDeliveries } = await import('../admin/deliveries.js');
  const count = await retryDeliveries(store, operatorName(), taskId);
  const due = `${count} ${count === 1 ? 'delivery is' : 'deliveries are'} due now, for a server on this store to send.`;
  return { json: { retried: count }, text: count === 0 ? 'No delivery is waiting for a retry.' : due };
}

function toDelivery({ task, entry }: TaskOutboxEntry): Delivery {
  const time = (at: number | null): string | null => (at === null ? null : new Date(at).toISOString());
  return {
    taskId: task.id,
    kind: entry.kind,
    receiver: entry.receiver,
    failures: entry.failures,
    since: time(entry.failingSince),
    lastError: redactedError(entry) ?? '',
    nextTry: time(nextAttemptAt(entry)),
  };
}

function deliveryText({ taskId, kind, receiver, failures, since, lastError, nextTry }: Delivery): string {
  const fields = {
    Task: taskId,
    Kind: kind,
    Receiver: receiver,
    Failures: failures,
    Since: since,
    'Last error': lastError,
    'Next try': nextTry ?? 'none (given up)',
  };
  return Object.entries(fields)
    .map(([label, value]) => `${label}: ${String(value)}`)
    .join('\n');
}
