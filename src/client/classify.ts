/** Every way for a request to fail, on any binding, as a `CallFailed`. */
import { ERROR_CODES } from '../protocol/errors.js';
import { isObject, parseJsonIfAny } from '../protocol/json.js';
import { LIMITS } from '../protocol/limits.js';
import { CallFailed, invalidReply, shownUrl, tooLarge, type CallFailure } from './failure.js';
import { retryAfterOf, type HttpResponse } from './http.js';

const CODES: Partial<Record<string, number>> = ERROR_CODES;

const HTTP_REASONS: Partial<Record<number, string>> = {
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  408: 'UNAVAILABLE',
  413: 'TOO_LARGE',
  429: 'RATE_LIMITED',
};

/** By gRPC's status code, for an error that names no A2A reason. */
const GRPC_REASONS: Partial<Record<number, string>> = {
  1: 'UNREACHABLE',
  3: 'INVALID_PARAMS',
  4: 'UNAVAILABLE',
  5: 'TASK_NOT_FOUND',
  7: 'PERMISSION_DENIED',
  8: 'RATE_LIMITED',
  9: 'UNSUPPORTED_OPERATION',
  12: 'UNSUPPORTED_OPERATION',
  14: 'UNREACHABLE',
  16: 'UNAUTHENTICATED',
};

const TRANSIENT = ['UNREACHABLE', 'UNAVAILABLE', 'RATE_LIMITED', 'UNAUTHENTICATED'];

/** The fields that the SDK's errors have between them. */
interface SdkError extends Error {
  reason?: string;
  transport?: string;
  envelopeCode?: number;
  data?: unknown;
  status?: number;
}

export function failure(reason: string, message: string, details: CallFailure = {}): CallFailed {
  const code = CODES[reason] ?? details.code;
  const kind = TRANSIENT.includes(reason) ? 'transient' : 'semantic';
  return new CallFailed(kind, reason, message, code === undefined ? details : { ...details, code });
}

/** A 500 that carries an A2A error is that error, as it would be over JSON-RPC. Any other 5xx is transient. */
export function httpFailure({ url, status, headers }: HttpResponse, body: Uint8Array): CallFailed {
  const json = parseJsonIfAny(body);
  const error = isObject(json) ? (isObject(json.error) ? json.error : json) : {};
  const named = a2aReason(error.code, error.details ?? error.data);
  const reason =
    HTTP_REASONS[status] ?? (status > 500 ? undefined : named) ?? (status >= 500 ? 'UNAVAILABLE' : 'HTTP_ERROR');
  const said = typeof error.message === 'string' ? error.message : undefined;
  const message =
    reason === named && said ? said : `${shownUrl(url)} answered HTTP ${status}${said ? `: ${said}` : '.'}`;
  const retryAfter = retryAfterOf(headers);
  return failure(reason, message, retryAfter === undefined ? { status } : { status, retryAfter });
}

export function sdkFailure(thrown: unknown, signal: AbortSignal | undefined): Error {
  if (signal?.aborted) return signal.reason as Error;
  if (thrown instanceof CallFailed) return thrown;
  const error = thrown as SdkError;
  const { reason, message, envelopeCode: code, cause } = error;

  if (reason === undefined) {
    if (cause instanceof Error && 'reason' in cause) return sdkFailure(cause, signal);
    return /exceeded the maximum allowed size/.test(message)
      ? tooLarge('An event', LIMITS.eventBytes)
      : invalidReply(message);
  }
  if (code !== undefined) return failure(a2aReason(code, error.data) ?? 'INTERNAL', message, { code });
  const named = knownReason(reason);
  if (error.transport !== 'grpc' || (named && named !== 'INTERNAL')) return failure(named ?? 'INTERNAL', message);

  if (/message larger than max/i.test(message)) return tooLarge('The reply', LIMITS.replyBytes);
  // A cut stream comes as INTERNAL.
  const cut = /RST_STREAM/.test(message);
  return failure(cut ? 'UNREACHABLE' : (GRPC_REASONS[error.status ?? 2] ?? 'INTERNAL'), message);
}

/** From a `google.rpc.ErrorInfo` among the details, or else a JSON-RPC code. */
function a2aReason(code: unknown, details: unknown): string | undefined {
  const reasons = (Array.isArray(details) ? details : []).map(
    (detail) => isObject(detail) && knownReason(detail.reason),
  );
  return (
    reasons.find((reason) => typeof reason === 'string') ?? Object.keys(CODES).find((name) => CODES[name] === code)
  );
}

function knownReason(reason: unknown): string | undefined {
  if (reason === 'INTERNAL_ERROR') return 'INTERNAL';
  return typeof reason === 'string' && Object.hasOwn(CODES, reason) ? reason : undefined;
}
