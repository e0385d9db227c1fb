/** One round: load, with faults or heap samples meanwhile, then a wait for all to settle, and the check. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { check, LOAD } from './checker/check.js';
import type { Findings, ViolationKind } from './checker/findings.js';
import { checkHeap } from './checker/heap.js';
import type { History } from './checker/history.js';
import { Cluster, type StoreKind } from './cluster.js';
import { Crowd } from './crowd.js';
import { Dice } from './dice.js';
import { Faults, type Fault } from './faults.js';
import { listTasks } from './wire.js';

const HEAP_SAMPLES = 40;
/** These may be only a matter of time, until the round's patience is spent. */
const PENDING: ViolationKind[] = ['lost', 'stuck', 'undelivered'];

export interface Settings {
  store: StoreKind;
  seed: number;
  callers: number;
  /** The least of each. With neither, faults go on for the whole duration. */
  faults?: number | undefined;
  kills?: number | undefined;
  only?: Fault[] | undefined;
  soak?: boolean | undefined;
  duration: number;
  patience: number;
}

/** Adds what it did to the findings. */
type Account = (findings: Findings) => void;

export async function playRound(settings: Settings, stage: string): Promise<Findings> {
  const cluster = new Cluster(settings.store, stage);
  let crowd: Crowd | undefined;
  try {
    // A process that lives for a second would spend much of it on optimising code.
    await cluster.start(settings.soak ? [] : ['--no-opt']);
    const kafka = cluster.kafka ? 'with' : 'without';
    console.log(`Seed ${settings.seed}: ${cluster.nodes.length} nodes on ${settings.store}, ${kafka} Kafka.`);
    crowd = new Crowd(settings.callers, settings.seed, cluster);
    const account = await (settings.soak ? soak : harass)(cluster, settings);
    const findings = await settle(cluster, crowd, settings.patience, stage);
    findings.require([...LOAD, ...(cluster.kafka ? ['Kafka events'] : [])]);
    account(findings);
    return findings;
  } finally {
    await crowd?.leave(0);
    await cluster.close();
  }
}

async function harass(cluster: Cluster, settings: Settings): Promise<Account> {
  const faults = new Faults(cluster, new Dice(settings.seed, 'faults'), settings.only);
  const { done, kinds } = faults;
  const counted = (settings.faults ?? settings.kills) !== undefined;
  const enough = () => done.length >= (settings.faults ?? 0) && faults.kills >= (settings.kills ?? 0);

  const began = Date.now();
  await delay(500);
  while (Date.now() - began < settings.duration && !(counted && enough())) {
    await faults.next();
    if (done.length % 25 === 0) console.log(`${done.length} faults in ${Math.round((Date.now() - began) / 1000)} s`);
  }
  await faults.heal();

  return (findings) => {
    for (const kind of done) findings.count(`faults: ${kind}`);
    if (cluster.sqliteFile) findings.count("freezes that held SQLite's lock", faults.freezesWithLock);
    findings.count('processes taken for dead', cluster.gaps.filter(({ kind }) => kind === 'lapse').length);
    findings.require(kinds.map((kind) => `faults: ${kind}`));
    if (!enough()) findings.report('never happened', 'all the faults that were asked for. Give a longer --duration.');
  };
}

async function soak({ nodes }: Cluster, { duration }: Settings): Promise<Account> {
  const series = nodes.map((node) => ({ node, samples: [] as number[] }));
  const began = Date.now();
  for (let taken = 1; taken <= HEAP_SAMPLES; taken++) {
    await delay(Math.max(began + (duration * taken) / HEAP_SAMPLES - Date.now(), 0));
    const sizes = await Promise.all(series.map(async ({ node, samples }) => (samples[taken - 1] = await node.heap())));
    const megabytes = sizes.map((bytes) => (bytes / 2 ** 20).toFixed(1)).join(', ');
    if (taken % 4 === 0) console.log(`Heaps at ${Math.round((Date.now() - began) / 1000)} s: ${megabytes} MB`);
  }
  return (findings) => {
    for (const { node, samples } of series) console.log(`Heap of ${checkHeap(node.name, samples, findings)}`);
  };
}

async function settle(cluster: Cluster, crowd: Crowd, patience: number, stage: string): Promise<Findings> {
  const { nodes, gaps, crashes, receiver, topic } = cluster;
  const deadline = Date.now() + patience;
  topic?.read().catch((error: unknown) => console.error('The topic could not be read.', error));
  await crowd.leave(patience);

  for (; ; await delay(500)) {
    // Reading and checking take time, so the last word goes to a reading that began after the deadline.
    const last = Date.now() >= deadline;
    const lists = await Promise.all(['worker', 'flow'].map((agent) => listTasks(`${nodes[0]?.url}/agents/${agent}`)));
    const feeds = { webhooks: receiver.posts, topic: topic?.records, effects: cluster.effects() };
    const history: History = { errands: crowd.errands, tasks: lists.flat(), gaps, crashes, ...feeds };
    const findings = check(history);
    if (!last && findings.violations.some(({ kind }) => PENDING.includes(kind))) continue;
    if (findings.violations.length > 0) save(history, join(stage, 'history.jsonl'));
    return findings;
  }
}

/** A line for each item, so that grep finds all that concerns a task or a label. */
function save(history: History, file: string): void {
  for (const [part, items] of Object.entries(history) as [string, Iterable<unknown> | undefined][]) {
    const lines = Array.from(items ?? [], (item) => `${JSON.stringify({ [part]: item })}\n`);
    writeFileSync(file, lines.join(''), { flag: 'a' });
  }
}
