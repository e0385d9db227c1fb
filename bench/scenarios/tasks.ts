/** Blocking SendMessage calls, each a task that ends with one artifact. */
import { BATON, FLOOR, SDK_MEMORY, SDK_SQLITE, withServers } from '../contenders.js';
import { otherSdks } from '../other-sdks.js';
import { barRow, ratioRow } from '../rows.js';
import { inTurns, type Effort, type Row } from '../scenario.js';
import { rateOf } from '../wrk.js';

export async function tasks({ rounds, seconds }: Effort): Promise<Row[]> {
  // Baton's turn is next to those of the two that it has targets against.
  const contenders = { memory: SDK_MEMORY, baton: BATON, sqlite: SDK_SQLITE, floor: FLOOR, ...(await otherSdks()) };
  const rates = await withServers(contenders, (servers) => inTurns(rounds, servers, ({ url }) => rateOf(url, seconds)));
  const others = (Object.keys(contenders) as (keyof typeof contenders)[]).filter((key) => key !== 'baton');
  return [
    ...['baton' as const, ...others].map((key) => barRow('One-artifact tasks', contenders[key].name, rates[key])),
    ratioRow(`Baton against the ${SDK_MEMORY.name}`, rates.baton, rates.memory, { least: 2 }),
    ratioRow(`Baton against the ${SDK_SQLITE.name}`, rates.baton, rates.sqlite, { least: 10 }),
    ratioRow('Baton against the floor', rates.baton, rates.floor),
  ];
}
