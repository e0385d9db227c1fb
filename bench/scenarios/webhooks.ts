/** Events that reach a webhook, from the first message sent to the last event received. */
import { send } from '../client.js';
import { BATON, withServer } from '../contenders.js';
import { Receiver } from '../receiver.js';
import { figure, inParallel, median, repeat, summary, type Effort, type Row } from '../scenario.js';

const LEAST_RATE = 1000;

/** Short tasks cost a claim for every few events. The events of one long task can only go one at a time. */
const LOADS = [
  { label: '2,000 short tasks', tasks: 2000, chunks: 1 },
  { label: 'one task of 10,000 chunks', tasks: 1, chunks: 10_000 },
];

export function webhooks({ rounds }: Effort): Promise<Row[]> {
  return withServer(BATON, async ({ url }) => {
    const rows: Row[] = [];
    for (const { label, tasks, chunks } of LOADS) {
      await eventsPerSecond(url, tasks, chunks);
      const rates = await repeat(rounds, () => eventsPerSecond(url, tasks, chunks));
      rows.push({
        measure: `Webhook events, ${label}`,
        result: summary(rates, 'a second'),
        target: { text: `at least ${figure(LEAST_RATE)}`, met: median(rates) >= LEAST_RATE },
      });
    }
    return rows;
  });
}

function eventsPerSecond(url: string, tasks: number, chunks: number): Promise<number> {
  return Receiver.during(async (receiver) => {
    const start = performance.now();
    await inParallel(tasks, () => send(url, `stream ${chunks}`, receiver.configuration));
    const events = await receiver.received(tasks, chunks);
    return events / ((performance.now() - start) / 1000);
  });
}
