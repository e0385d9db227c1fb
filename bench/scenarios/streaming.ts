/** One artifact in many chunks, timed from the request to the end of the stream. */
import type { Task } from '../../src/index.js';
import { checkStored, checkStream } from '../checks.js';
import { call, sendStreaming } from '../client.js';
import { BATON, SDK_MEMORY, SDK_SQLITE, withServer, type Contender } from '../contenders.js';
import { figure, median, repeat, summary, type Effort, type Row } from '../scenario.js';

const SHORT = 2000;
const LONG = 20_000;
/** Ten times the chunks, and a margin for noise. */
const MOST_GROWTH = 12;
const LIMIT_SECONDS = 30;

export async function streaming({ rounds }: Effort): Promise<Row[]> {
  const [long, short] = await withServer(BATON, async ({ url }) => {
    // Long streams go first: short ones on a cold server would flatter the ratio.
    return [await times(url, LONG, rounds), await times(url, SHORT, rounds)];
  });
  const growth = short && long ? median(long) / median(short) : Infinity;
  const rows: Row[] = [
    timeRow(BATON, SHORT, short),
    timeRow(BATON, LONG, long),
    {
      measure: `Baton, ${figure(LONG)} chunks against ${figure(SHORT)}`,
      result: `${figure(growth, 1)} times as long`,
      target: { text: `at most ${MOST_GROWTH}`, met: growth <= MOST_GROWTH },
    },
  ];
  for (const sdk of [SDK_SQLITE, SDK_MEMORY]) {
    rows.push(timeRow(sdk, SHORT, await withServer(sdk, ({ url }) => times(url, SHORT, rounds))));
  }
  return rows;
}

/** Milliseconds for each round after a warm-up. Undefined once a stream passes the time limit. */
async function times(url: string, chunks: number, rounds: number): Promise<number[] | undefined> {
  try {
    await timeStream(url, chunks);
    return await repeat(rounds, () => timeStream(url, chunks));
  } catch (error) {
    if ((error as Error).name === 'TimeoutError') return undefined;
    throw error;
  }
}

async function timeStream(url: string, chunks: number): Promise<number> {
  const start = performance.now();
  const events = await sendStreaming(url, `stream ${chunks}`, AbortSignal.timeout(LIMIT_SECONDS * 1000));
  const elapsed = performance.now() - start;
  const id = checkStream(events, chunks);
  checkStored(await call<Task>(url, 'GetTask', { id }), chunks);
  return elapsed;
}

function timeRow({ name }: Contender, chunks: number, samples: number[] | undefined): Row {
  return {
    measure: `${figure(chunks)} chunks, ${name}`,
    result: samples ? summary(samples, 'ms') : `over ${LIMIT_SECONDS} s`,
  };
}
