import { isDeepStrictEqual } from 'node:util';
import type { Part } from '../../protocol/types.js';
import type { ExchangeResult, SubmitEntry } from '../../store/call-entries.js';
import { createExchange } from '../call/create-exchange.js';
import type { ExchangePlan } from '../call/exchange.js';
import type { PermitHandle } from '../replay/host.js';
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
  if (sent) plan.onLogged?.(sent);
  const exchange = createExchange(plan, operations.host, operations.replayer);
  let permit: PermitHandle | undefined;
  const stoppable = {
    stop(taskEnded: boolean): void {
      exchange.stop(taskEnded);
      // The remote task goes on until it is cancelled, whether or not this one is in memory.
      permit?.end(taskEnded ? 'closing' : 'kept');
    },
  };
  const begin = (granted?: PermitHandle): Promise<void> => {
    permit = granted;
    operations.stoppables.add(stoppable);
    exchange.begin(log);
    return Promise.resolve();
  };
  const { op, limits } = plan;
  const result = operations.perform<ExchangeResult>(op, () => {
    if (limits)
      operations.permits.run({ op, limits, continuing: sent !== undefined, until: sent?.until ?? plan.until }, begin);
    else void begin();
  });
  const finish = (fate: 'free' | 'closing'): void => {
    operations.stoppables.delete(stoppable);
    permit?.end(fate);
  };
  return result.then(
    (outcome) => (finish('free'), outcome),
    (error: unknown) => {
      finish('closing');
      throw error;
    },
  );
}

function describe({ recipient, parts, skill }: Outgoing): string {
  return `${quoteParts(parts)} to ${recipient}${skill === undefined ? '' : `, skill ${skill}`}`;
}
