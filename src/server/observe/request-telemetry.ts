import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { SpanKind, trace, type Span } from '@opentelemetry/api';
import { endSpan, headersOf, spanFrom, startSpan } from '../../agent/spans.js';
import type { ProtocolError } from '../../protocol/errors.js';
import type { TraceHeaders } from '../../store/entries.js';
import type { Monitor } from './monitor.js';

type Binding = 'json-rpc' | 'rest' | 'grpc' | 'kafka' | 'mcp' | 'in-process' | 'callback' | 'file';

const TELEMETRY = Symbol('telemetry');
type WithTelemetry = IncomingMessage & { [TELEMETRY]?: RequestTelemetry };

/** Records the span and the metrics of one request. */
export class RequestTelemetry {
  private readonly span: Span;
  private readonly startedAt = performance.now();
  private operation = 'unknown';
  private outcome = 'unknown';

  constructor(
    private readonly monitor: Monitor,
    private readonly binding: Binding,
    headers: IncomingHttpHeaders,
  ) {
    // An application that mounts Baton may have begun a span of its own.
    const parent = spanFrom(headers) ?? trace.getActiveSpan();
    this.span = startSpan('request', SpanKind.SERVER, parent, { 'baton.binding': binding });
    monitor.metrics?.openRequests.inc();
  }

  get trace(): TraceHeaders | undefined {
    return headersOf(this.span);
  }

  /**
   * Names the request's operation. The name becomes a metric label, so it must be one of Baton's, never a caller's
   * text.
   */
  setOperation(operation: string): void {
    this.operation = operation;
    this.outcome = 'OK';
    this.span.updateName(operation);
  }

  setError({ reason }: ProtocolError): void {
    this.outcome = reason;
  }

  end(): void {
    const { binding, operation, outcome, monitor } = this;
    monitor.metrics?.openRequests.dec();
    monitor.metrics?.requests.observe({ binding, operation, outcome }, (performance.now() - this.startedAt) / 1000);
    const isServerError = outcome === 'UNAVAILABLE' || outcome === 'INTERNAL';
    endSpan(this.span.setAttribute('baton.outcome', outcome), isServerError ? outcome : undefined);
  }
}

/**
 * Starts the telemetry of an HTTP request. This runs before authentication, so that refused requests are counted too.
 */
export function startHttpTelemetry(monitor: Monitor, binding: Binding, response: ServerResponse): void {
  if (response.destroyed) return;
  const telemetry = new RequestTelemetry(monitor, binding, response.req.headers);
  (response.req as WithTelemetry)[TELEMETRY] = telemetry;
  response.on('close', () => telemetry.end());
}

export function telemetryOf(request: WithTelemetry): RequestTelemetry | undefined {
  return request[TELEMETRY];
}
