import { CallFailed } from '../../../client/failure.js';

/** A server's requests from its own process. Like connections, they keep the process alive and end with the server. */
export class OpenRequests {
  private readonly requests = new Set<OpenRequest>();
  private keepAlive: NodeJS.Timeout | undefined;
  private closed = false;

  open(signal: AbortSignal | undefined): OpenRequest {
    signal?.throwIfAborted();
    if (this.closed) throw serverClosed();
    const request = new OpenRequest();
    const abort = (): void => request.end(signal?.reason as Error);
    signal?.addEventListener('abort', abort);
    this.requests.add(request);
    this.keepAlive ??= setInterval(() => undefined, 2 ** 30);
    request.onClose(() => {
      signal?.removeEventListener('abort', abort);
      this.requests.delete(request);
      if (this.requests.size > 0) return;
      clearInterval(this.keepAlive);
      this.keepAlive = undefined;
    });
    return request;
  }

  close(): Promise<void> {
    this.closed = true;
    for (const request of this.requests) request.end(serverClosed());
    return Promise.resolve();
  }
}

export class OpenRequest {
  private callbacks: (() => void)[] | undefined = [];
  private reason: Error | undefined;

  /** An operation may go on after its request has ended, so what it opens then is closed at once. */
  readonly onClose = (callback: () => void): void => {
    if (this.callbacks) this.callbacks.push(callback);
    else callback();
  };

  /** `reason` says why it was cut short. Only the first call counts. */
  end(reason?: Error): void {
    const { callbacks } = this;
    if (!callbacks) return;
    this.callbacks = undefined;
    this.reason = reason;
    for (const callback of callbacks) callback();
  }

  throwIfEnded(): void {
    if (this.reason) throw this.reason;
  }

  unlessEnded<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      work.then(resolve, reject);
      this.onClose(() => this.reason && reject(this.reason));
    });
  }
}

/** It is not transient, or a client would retry for ever a server that cannot come back. */
function serverClosed(): CallFailed {
  const message = 'The server has been closed. Its unfinished tasks go on when a server next opens the store.';
  return new CallFailed('semantic', 'SERVER_CLOSED', message);
}
