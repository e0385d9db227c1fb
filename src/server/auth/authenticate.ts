/**
 * This folder decides who a request is from, and whether that caller has the scopes it needs. The HTTP and gRPC
 * bindings call `authenticate` below. It asks the `Authenticator`, which tries each configured `AuthMethod` in turn.
 */
import type { IncomingHttpHeaders } from 'node:http';
import type { PeerCertificate } from 'node:tls';
import { ANONYMOUS } from '../../runtime/anonymous.js';
import type { Caller } from '../../store/entries.js';
import type { Logger } from '../../util/logger.js';
import type { Settings } from '../config/settings.js';
import { networkOf } from '../http/proxies.js';
import type { BodyCounter } from '../limits/limiter.js';

/** The services that authentication needs. */
export interface AuthServices {
  settings: Pick<Settings, 'auth' | 'authenticator' | 'limiter' | 'proxies'>;
  logger: Logger;
}

/** What a binding knows about a request before it reads the body. */
export interface PresentedCredentials {
  headers: IncomingHttpHeaders;
  remoteAddress: string | undefined;
  /** The client certificate, if there is one and TLS has verified it. */
  certificate: PeerCertificate | undefined;
  /** Registers a callback for the end of the request: the response has been sent, or the caller has disconnected. */
  onClose: (callback: () => void) => void;
}

/** Says who a request is from, or resolves to undefined to leave that to the configured methods. */
export type Identify = () => Promise<Caller | undefined>;

/** The result of authenticating a request. */
export interface Authentication extends BodyCounter, Pick<PresentedCredentials, 'onClose'> {
  caller: Caller;
  /**
   * The key under which the request counts against per-caller limits: the caller's id, or its network if it is
   * anonymous.
   */
  limitKey: string;
}

/**
 * Runs before a request's body is read. It checks that the server has room for the request, identifies the caller and
 * applies the rate limit. A request that fails to authenticate counts against the rate limit of its network.
 */
export async function authenticate(
  { settings, logger }: AuthServices,
  credentials: PresentedCredentials,
  identifyFirst?: Identify,
): Promise<Authentication> {
  const { authenticator, limiter, proxies } = settings;
  const { headers, certificate, onClose } = credentials;
  const { countBytes, countDuring } = limiter.openRequest(onClose);
  const address = proxies.callerAddress(headers, credentials.remoteAddress);
  const name: unknown = (certificate as Partial<PeerCertificate> | undefined)?.subject?.CN;
  // An application that mounts Baton may trust other certificate authorities, so a certificate counts only with
  // `auth.mtls`.
  const certificateName = settings.auth?.mtls && typeof name === 'string' ? name : undefined;

  let caller: Caller;
  try {
    caller =
      (identifyFirst && (await identifyFirst())) ??
      (await authenticator.identify({ headers, address, certificateName }, logger));
  } catch (error) {
    await limiter.countRequest(networkOf(address));
    throw error;
  }
  const limitKey = caller.id === ANONYMOUS ? networkOf(address) : caller.id;
  await limiter.countRequest(limitKey);
  return { caller, limitKey, countBytes, countDuring, onClose };
}
