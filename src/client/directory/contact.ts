import { credentialsFor, type Auth } from '../credentials.js';
import { CallFailed, shownUrl } from '../failure.js';
import type { HttpRequest } from '../http.js';
import { TimeLimit } from '../time-limit.js';

const REQUEST_TIMEOUT = 5000;

/** An agent or a directory, and how to sign in to it. */
export interface Contact {
  url: URL;
  auth?: Auth | undefined;
}

/** Reads from a contact, signed in and within a time. Steps share the request, so none of them can abort it. */
export function ask<T>(
  { url, auth }: Contact,
  read: (request: Pick<HttpRequest, 'headers' | 'signal'>) => Promise<T>,
): Promise<T> {
  return new TimeLimit().after(REQUEST_TIMEOUT, 'TIMEOUT', `${shownUrl(url)} did not answer`).during(async (signal) => {
    const credentials = credentialsFor(auth, undefined);
    const headers = await credentials.headers(signal);
    try {
      return await read({ headers, signal });
    } catch (error) {
      if (error instanceof CallFailed && error.reason === 'UNAUTHENTICATED') credentials.refresh?.(headers);
      throw error;
    }
  });
}
