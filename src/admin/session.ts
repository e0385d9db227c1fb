/** What the console's page is told about signing in. */

/** Who is using the console, from `GET /console/api/session`. */
export interface Session {
  /** The caller's id, which the audit log records. */
  operator: string;
  /** What the identity provider calls them. */
  name?: string | undefined;
  /** Someone who may not read tasks has only the inbox of approvals. */
  mayRead: boolean;
  mayAct: boolean;
  /** Whether agents take this browser's requests. A session is no credential for them. */
  mayCall: boolean;
  /** It is false if the browser's own credentials let it in, or if the server asks for none. */
  maySignOut: boolean;
}

/** The ways to sign in, from `GET /console/api/sign-in`. */
export interface SignInMethods {
  key: boolean;
  /** The host of the identity provider, if the console is a client of one. */
  provider?: string | undefined;
  /** The only URL at which a session is sure to work. */
  consoleUrl: string;
}

/** Why a sign-in at the provider failed. The page finds it in its address, as `#sign-in=denied`. */
export type SignInFailure = 'denied' | 'scope' | 'expired' | 'limited' | 'fault';
