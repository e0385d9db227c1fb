/** Errors as a caller sees them, on any binding. */
import { ProtocolError } from '../protocol/errors.js';
import type { Logger } from '../runtime/logger.js';

/** A refusal of the HTTP request itself, which keeps its status even over JSON-RPC. */
export class HttpRefusal extends ProtocolError {
  constructor(
    readonly status: number,
    ...refusal: ConstructorParameters<typeof ProtocolError>
  ) {
    super(...refusal);
  }
}

/** Anything but a refusal goes to the log, and the caller learns only that it may try again. */
export function toRefusal(error: unknown, logger: Logger): ProtocolError {
  if (error instanceof ProtocolError) return error;
  logger.error({ err: error }, 'A request failed.');
  return new ProtocolError('UNAVAILABLE', 'The server failed. Its operator can find the cause in the log.');
}

/** The `google.rpc` details of a refusal (specification 3.3.2). */
export function errorDetails({ reason, details: { violations, metadata } }: ProtocolError): object[] {
  const info = { '@type': 'type.googleapis.com/google.rpc.ErrorInfo', reason, domain: 'a2a-protocol.org', metadata };
  return violations
    ? [info, { '@type': 'type.googleapis.com/google.rpc.BadRequest', fieldViolations: violations }]
    : [info];
}
