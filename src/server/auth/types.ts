import type { IncomingHttpHeaders } from 'node:http';
import { LIMITS } from '../../protocol/limits.js';
import type { Metadata } from '../../protocol/types.js';
import type { Caller } from '../../store/entries.js';

/** The credentials that a request presents, on any binding. `auth.authenticate` receives them. */
export interface Presented {
  /** The request's headers, with names in lower case. On gRPC these are the call's metadata. */
  headers: IncomingHttpHeaders;
  /** The caller's IP address. `X-Forwarded-For` counts only if it comes from a proxy in `trustProxy`. */
  address: string;
  /** The common name of the client certificate, if `auth.mtls.ca` issued it. */
  certificateName: string | undefined;
}

/** The ways in which callers can authenticate. A caller needs to pass only one of them. */
export interface AuthOptions {
  /**
   * Accepts API keys in the `X-API-Key` header. `keyEnv` names the environment variable that holds a key, `caller`
   * names its owner, and `scopes` are what it grants. A caller may have several keys.
   */
  apiKeys?: { caller: string; keyEnv: string; scopes?: string[] }[];
  /**
   * Accepts bearer tokens that are JWTs from the OpenID Connect provider `issuer`. Each token must be for `audience`,
   * and must have all of `scopes`. Amazon Cognito's access tokens name no audience, so they must be issued to one of
   * `clientIds`, which is `[audience]` by default. Give `audience`, `clientIds` or both.
   */
  oidc?: {
    issuer: string;
    audience?: string;
    clientIds?: string[];
    scopes?: string[];
    /**
     * Lets people sign in to the console at the provider, where it is the client `clientId`. `clientSecretEnv` names the
     * environment variable that holds its secret, if it has one. `scopes` are what a sign-in asks for beside `openid` and
     * `profile`: by default the `scopes` above, `baton:read` and `baton:admin`. `resource` is for a provider that needs
     * a resource indicator to issue a token for `audience`.
     */
    console?: { clientId: string; clientSecretEnv?: string; scopes?: string[]; resource?: string };
  };
  /**
   * Accepts client certificates issued by the authority in the PEM file `ca`, and grants each of them `scopes`. It
   * needs `tls`.
   */
  mtls?: { ca: string; scopes?: string[] };
  /**
   * Your own function for identifying a caller, which is tried first. If it returns undefined, the other methods are
   * tried. If it throws, the request is refused with 503.
   */
  authenticate?: (request: Presented) => Caller | undefined | Promise<Caller | undefined>;
  /** The A2A SecurityScheme that the card declares for `authenticate`. Default: a bearer token. */
  scheme?: Metadata;
}

/** The console as a client of the identity provider: `auth.oidc.console`, checked and with its defaults. */
export interface OidcClient {
  issuer: string;
  clientId: string;
  clientSecret: string | undefined;
  /** Every scope that a sign-in asks for. */
  scopes: string[];
  audience: string | undefined;
  resource: string | undefined;
}

/** One way to authenticate: API keys, OIDC, mutual TLS or the `authenticate` function. */
export interface AuthMethod {
  /** The method's key in the card's `securitySchemes`, and the prefix of its callers' ids. */
  name: string;
  scheme: Metadata;
  /** The challenge for the `WWW-Authenticate` header of a 401. */
  challenge: string;
  /** The lower-case name of the header that carries the credentials. Default `authorization`. */
  header?: string;
  /** The scopes that every caller of this method must have. */
  scopes?: string[] | undefined;
  /**
   * Returns the caller, or undefined to leave the request to the next method. It throws `InvalidCredentials` to refuse.
   */
  identify(request: Presented): Caller | undefined | Promise<Caller | undefined>;
}

const MAX_CALLER_ID_LENGTH = 2 * LIMITS.idLength;
export const CALLER_ID_RULE = `A caller's id must be a string of 1 to ${MAX_CALLER_ID_LENGTH} characters.`;

export function isCallerId(id: unknown): boolean {
  return typeof id === 'string' && id !== '' && id.length <= MAX_CALLER_ID_LENGTH;
}

/** A request presented credentials, and they are not valid. */
export class InvalidCredentials extends Error {}
