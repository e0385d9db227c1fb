/** Blocking SendMessage calls, each a task that ends with one artifact. */
import { send } from '../client.js';
import { BATON, SDK_MEMORY, SDK_SQLITE, withServer, type Running } from '../contenders.js';
import { figure, median, repeat, summary, type Effort, type Row } from '../scenario.js';
import { echoesPerSecond } from '../wrk.js';

const TIMES_SDK_ON_SQLITE = 5;

export async function tasks(effort: Effort): Promise<Row[]> {
  const baton = await withServer(BATON, (server) => rates(server, effort));
  const sqlite = await withServer(SDK_SQLITE, (server) => rates(server, effort));
  const memory = await withServer(SDK_MEMORY, (server) => rates(server, effort));

  const lead = median(baton) / median(sqlite);
  return [
    { measure: `One-artifact tasks, ${BATON.name}`, result: summary(baton, 'a second') },
    { measure: `One-artifact tasks, ${SDK_SQLITE.name}`, result: summary(sqlite, 'a second') },
    { measure: `One-artifact tasks, ${SDK_MEMORY.name}`, result: summary(memory, 'a second') },
    {
      measure: `Baton against the ${SDK_SQLITE.name}`,
      result: `${figure(lead, 1)} times`,
      target: { text: `at least ${TIMES_SDK_ON_SQLITE}`, met: lead >= TIMES_SDK_ON_SQLITE },
    },
    { measure: `Baton against the ${SDK_MEMORY.name}`, result: `${figure(median(baton) / median(memory), 1)} times` },
  ];
}

export async function rates({ url }: Running, { rounds, seconds }: Effort): Promise<number[]> {
  const round = async (): Promise<number> => {
    const rate = await echoesPerSecond(url, seconds);
    // wrk leaves requests behind, which the next round should not pay for.
    await send(url, 'echo last');
    return rate;
  };
  await round();
  return repeat(rounds, round);
}
