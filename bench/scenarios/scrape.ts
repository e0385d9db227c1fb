/** A scrape of the metrics, whose gauges count the unfinished tasks of a full store. */
import { deepStrictEqual } from 'node:assert';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fillStore } from '../filled-store.js';
import { row, scaledCount } from '../rows.js';
import { repeat, timeOf, type BenchOptions, type Row } from '../scenario.js';
import { BATON, withFolder, withServer } from '../server-processes.js';

const OWNERS = 5000;
/** A slow count is cached for up to 5 s, and each scrape here must make a new one. */
const INTERVAL_MS = 5000;
const UNFINISHED = 'copy.key % 11 = 0';
const PAUSED = 'copy.key % 44 = 0';

export function scrape(benchOptions: BenchOptions): Promise<Row[]> {
  const finished = scaledCount(1_000_000, benchOptions);
  const unfinished = scaledCount(100_000, benchOptions);
  return withFolder(async (folder) => {
    const db = join(folder, 'full.db');
    await fillStore(db, finished.count + unfinished.count, {
      owner: `CASE WHEN copy.key % 2 THEN 'key:' || (copy.key / 2 % ${OWNERS}) ELSE owner END`,
      state: `CASE WHEN ${UNFINISHED} THEN 6 ELSE state END`,
      agent_version: 'copy.key % 3',
      paused: `CASE WHEN ${PAUSED} THEN 'operator' END`,
      paused_at: `CASE WHEN ${PAUSED} THEN status_at END`,
    });
    return withServer({ ...BATON, db, options: { metrics: { port: 0 } } }, async ({ url, metricsUrl }) => {
      const samples = await repeat(benchOptions.rounds, async () => {
        await delay(INTERVAL_MS);
        const state = { text: '' };
        const took = timeOf(async () => (state.text = await (await fetch(metricsUrl)).text()));
        let longestWait = 0;
        while (state.text === '') {
          const wait = await timeOf(async () => (await fetch(new URL('/.well-known/agent-card.json', url))).text());
          longestWait = Math.max(longestWait, wait);
        }
        const totals = ['unfinished', 'paused'].map((gauge) => totalOf(state.text, gauge));
        deepStrictEqual(totals, [unfinished.count, unfinished.count / 4], 'The gauges are wrong.');
        return { took: await took, longestWait };
      });
      const all = (key: 'took' | 'longestWait'): number[] => samples.map((sample) => sample[key]);
      const measure = `A scrape, with ${finished.text} finished tasks and ${unfinished.text} unfinished`;
      return [
        row(measure, all('took'), 'ms', { goal: { under: 300 } }),
        row('The longest that another request waited during it', all('longestWait'), 'ms'),
      ];
    });
  });
}

function totalOf(text: string, gauge: string): number {
  const series = text.matchAll(new RegExp(`^baton_tasks_${gauge}\\{.*\\} (\\d+)$`, 'gm'));
  return [...series].reduce((sum, [, value]) => sum + Number(value), 0);
}
