import type { Problem } from '../../src/admin/api.js';
import { Observable } from '../observable.js';
import { href, type Query } from '../router.js';

const TIMEOUT_MS = 10_000;

/** When the server stopped answering, if it has. */
export const disconnectedAt = new Observable<number | undefined>(undefined);

/** The last request that the server refused for want of a session or a scope. */
export const lastRefusal = new Observable<{ path: string } | undefined>(undefined);

/** The server responded with an error. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

export class ServerUnreachable extends Error {
  constructor() {
    super('The server is not answering. Try again when it is back.');
  }
}

export function api(segments: string[], query?: Query): string {
  return href(['api', ...segments], query);
}

/** Builds the URL of a route of the admin API, which is beside the console below the server's prefix. */
export function adminApi(segments: string[], query?: Query): string {
  return new URL(href(['..', 'admin', 'v1', ...segments], query), location.href).href;
}

export async function request<T>(path: string, { signal, ...init }: RequestInit = {}): Promise<T> {
  // The timeout catches a frozen server, which accepts the connection and never responds.
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  let response: Response;
  let body: unknown;
  try {
    response = await fetch(path, { ...init, signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
    body = await response.json();
  } catch {
    signal?.throwIfAborted();
    disconnectedAt.set(disconnectedAt.value ?? Date.now());
    throw new ServerUnreachable();
  }
  disconnectedAt.set(undefined);
  if ([401, 403].includes(response.status)) lastRefusal.set({ path });
  if (!response.ok) throw new ApiError((body as Problem).message, response.status);
  return body as T;
}

export function post<T>(path: string, body: object): Promise<T> {
  return request(path, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });
}

export function delay(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
