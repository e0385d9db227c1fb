import type { IncomingHttpHeaders } from 'node:http';
import { LIMITS } from '../../protocol/limits.js';
import type { Metadata } from '../../protocol/types.js';
import type { Caller } from '../../store/entries.js';

/** What a request shows of who sent it, on any binding. */
export interface Presented {
  /** In lower case. On gRPC, the metadata. */
  headers: IncomingHttpHeaders;
  /** The caller's IP address, as far as trusted proxies tell it. */
  address: string;
  /** The common name of its certificate, if that was issued by `auth.mtls.ca`. */
  certificateName: string | undefined;
}

/** The ways to sign in. A caller needs one of them. */
export interface AuthOptions {
  /** Sent as `X-API-Key`. `keyEnv` names the variable that holds the key. A caller may have several. */
  apiKeys?: { caller: string; keyEnv: string; scopes?: string[] }[];
  /** Bearer tokens that are JWTs. Each must have all of `scopes`. */
  oidc?: { issuer: string; audience: string; scopes?: string[] };
  /** Client certificates issued by the authority in this PEM file. Each has `scopes`. */
  mtls?: { ca: string; scopes?: string[] };
  /** Is asked first. Undefined leaves the request to the other ways, and an error refuses it with 503. */
  authenticate?: (request: Presented) => Caller | undefined | Promise<Caller | undefined>;
  /** What the card says of `authenticate`: an A2A SecurityScheme. Default: a bearer token. */
  scheme?: Metadata;
}

/** One way to sign in. */
export interface Method {
  /** Its key on the card, and the namespace of its callers. */
  name: string;
  scheme: Metadata;
  /** For `WWW-Authenticate`. */
  challenge: string;
  /** The header that carries its credentials, in lower case. */
  header?: string;
  /** What all its callers need. */
  scopes?: string[] | undefined;
  /** Undefined if the request has no credentials of this kind. It throws if they are wrong. */
  identify(request: Presented): Caller | undefined | Promise<Caller | undefined>;
}

const LONGEST_ID = 2 * LIMITS.idLength;
export const CALLER_ID_RULE = `A caller's id must be a string of 1 to ${LONGEST_ID} characters.`;

export function isCallerId(id: unknown): boolean {
  return typeof id === 'string' && id !== '' && id.length <= LONGEST_ID;
}

/** Credentials were shown, and are wrong. */
export class WrongCredentials extends Error {}
