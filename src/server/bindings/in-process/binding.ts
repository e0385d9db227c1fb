/** The binding of `server.client`, which hands a client's requests to the table of operations with no socket between. */
import { CallFailed } from '../../../client/failure.js';
import type { Binding, Operation } from '../../../client/transports/binding.js';
import { failure } from '../../../client/transports/classify.js';
import { parseJson } from '../../../protocol/json.js';
import { LIMITS } from '../../../protocol/limits.js';
import type { Caller } from '../../../store/entries.js';
import { throughJson } from '../../../util/json.js';
import { createContext, type IncomingRequest, type OperationContext } from '../../context.js';
import { errorHeaders, HttpError, httpStatusOf, toProtocolError } from '../../errors.js';
import { OPERATIONS, type Outcome } from '../../operations.js';
import type { ServerServices } from '../../services.js';
import type { OpenRequest, OpenRequests } from './open-requests.js';

type Target = Pick<IncomingRequest, 'agent' | 'headers'> & { caller: Caller };

/** Requests and replies pass through JSON, as on the wire, so neither side holds an object of the other's. */
export function inProcess(services: ServerServices, requests: OpenRequests, agent: string, caller: Caller): Binding {
  return async function* (operation, params, { headers, signal }) {
    const body = Buffer.from(JSON.stringify(params));
    if (body.length > LIMITS.bodyBytes)
      throw failure('TOO_LARGE', `The request is larger than the limit of ${LIMITS.bodyBytes / 2 ** 20} MiB.`);
    const request = requests.open(signal);
    let context: OperationContext | undefined;
    try {
      context = await admit(services, request, { agent, caller, headers }, body.length);
      const outcome = await request.unlessEnded(perform(operation, body, context));
      if ('result' in outcome) {
        yield throughJson(outcome.result);
        return;
      }
      // The end of the request closes the task's follower, which ends this loop.
      for await (const batch of outcome.events) {
        const events = throughJson(batch);
        while (events.length > 0) {
          request.throwIfEnded();
          yield events.shift();
        }
      }
      request.throwIfEnded();
    } catch (thrown) {
      request.throwIfEnded();
      const error = toProtocolError(thrown, services.logger);
      context?.telemetry?.setError(error);
      const retryAfter = Number(errorHeaders(error)['retry-after']) * 1000 || undefined;
      const hasStatus = error instanceof HttpError || retryAfter !== undefined;
      throw failure(error.reason, error.message, { status: hasStatus ? httpStatusOf(error) : undefined, retryAfter });
    } finally {
      request.end();
    }
  };
}

/** Applies the limits that `authenticate` does. The application has said who the caller is. */
async function admit(
  services: ServerServices,
  request: OpenRequest,
  { agent, caller, headers }: Target,
  bytes: number,
): Promise<OperationContext> {
  const { limiter } = services.settings;
  const { onClose } = request;
  const { countBytes, countDuring } = limiter.openRequest(onClose);
  await limiter.countRequest(caller.id);
  request.throwIfEnded();
  countBytes(bytes);
  return createContext(services, {
    authentication: { caller, limitKey: caller.id, countBytes, countDuring, onClose },
    agent,
    version: '1.0',
    headers,
    binding: 'in-process',
    disconnect: () => request.end(new CallFailed('transient', 'UNREACHABLE', 'The server dropped a slow reader.')),
  });
}

function perform(operation: Operation, body: Buffer, context: OperationContext): Promise<Outcome> {
  context.telemetry?.setOperation(operation);
  return OPERATIONS[operation](parseJson(body), context);
}
