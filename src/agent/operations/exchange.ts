import { isDeepStrictEqual } from 'node:util';
import type { Part } from '../../protocol/types.js';
import type { ExchangeResult, SubmitEntry } from '../../store/call-entries.js';
import { createExchange } from '../call/create-exchange.js';
import type { ExchangePlan } from '../call/exchange.js';
import { quoteParts } from '../replay/misfits.js';
import type { Operations } from './operations.js';

interface Outgoing {
  recipient: string;
  parts: Part[];
  skill?: string | undefined;
}

/**
 * Performs one exchange of a `task.call`: a message to the other agent, and the wait for its outcome. With `expected`,
 * a message that an earlier execution sent must match it.
 */
export function performExchange(
  operations: Operations,
  plan: ExchangePlan,
  expected?: Outgoing,
): Promise<ExchangeResult> {
  const log = operations.takeCallEntries(plan.op);
  const sent = log[0]?.entry as SubmitEntry | undefined;
  if (sent && expected && !operations.answerChanged) {
    const { recipient, message } = sent;
    const recorded = { recipient, parts: message.parts, skill: message.metadata?.skill as string | undefined };
    if (!isDeepStrictEqual(recorded, expected)) {
      return operations.refuseChange('call', plan.op, describe(recorded), describe(expected));
    }
  }
  const exchange = createExchange(plan, operations.host, operations.replayer);
  const result = operations.perform<ExchangeResult>(plan.op, () => {
    operations.stoppables.add(exchange);
    exchange.begin(log);
  });
  return result.finally(() => operations.stoppables.delete(exchange));
}

function describe({ recipient, parts, skill }: Outgoing): string {
  return `${quoteParts(parts)} to ${recipient}${skill === undefined ? '' : `, skill ${skill}`}`;
}
