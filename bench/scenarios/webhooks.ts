/** Events that reach a webhook, from the first message sent to the last event received. */
import { send } from '../client.js';
import { BATON, withServer } from '../contenders.js';
import { Receiver } from '../receiver.js';
import { row, sized } from '../rows.js';
import { inParallel, inTurns, type Effort, type Row } from '../scenario.js';

const RATE = { goal: { least: 1000 } };
const MOST_ROUNDS = 3;

/** Short tasks cost a claim for every few events. The events of one long task can only go one at a time. */
export async function webhooks(effort: Effort): Promise<Row[]> {
  const [many, length] = [sized(2000, effort), sized(10_000, effort)];
  const loads = { short: { tasks: many.count, chunks: 1 }, long: { tasks: 1, chunks: length.count } };
  const { short, long } = await withServer(BATON, ({ url }) =>
    inTurns(Math.min(effort.rounds, MOST_ROUNDS), loads, ({ tasks, chunks }) => eventsPerSecond(url, tasks, chunks)),
  );
  return [
    row(`Webhook events, ${many.text} short tasks`, short, 'a second', RATE),
    row(`Webhook events, one task of ${length.text} chunks`, long, 'a second', RATE),
  ];
}

function eventsPerSecond(url: string, tasks: number, chunks: number): Promise<number> {
  return Receiver.during(async (receiver) => {
    const start = performance.now();
    await inParallel(tasks, () => send(url, `stream ${chunks}`, receiver.configuration));
    const events = await receiver.received(tasks, chunks);
    return events / ((performance.now() - start) / 1000);
  });
}
