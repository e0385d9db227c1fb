import type { AgentCard, SecurityRequirement } from '../../protocol/card.js';
import { ProtocolError } from '../../protocol/errors.js';
import { ANONYMOUS } from '../../runtime/anonymous.js';
import type { Caller } from '../../store/entries.js';
import type { Logger } from '../../util/logger.js';
import { SettingError } from '../config/setting-error.js';
import { HttpError } from '../errors.js';
import { apiKeyMethod, ApiKeys } from './api-keys.js';
import { hookMethod } from './hook.js';
import { oidcMethod } from './oidc.js';
import {
  CALLER_ID_RULE,
  InvalidCredentials,
  isCallerId,
  type AuthMethod,
  type AuthOptions,
  type Presented,
} from './types.js';

/** The caller of every request to a local server without `auth`. It passes every check of scopes. */
export const LOCAL_CALLER: Caller = { id: 'local' };
/** A failure to check credentials is logged at most this often. */
const LOG_INTERVAL_MS = 10_000;

/** Identifies callers by the configured methods, checks their scopes, and describes those methods for agent cards. */
export class Authenticator {
  readonly apiKeys: ApiKeys;
  private readonly methods: AuthMethod[];
  /** The caller of a request that has no credentials. It is undefined if such requests are refused. */
  private readonly defaultCaller: Caller | undefined;
  private loggedAt = -Infinity;

  constructor(auth: AuthOptions | undefined, { local, allowAnonymous }: { local: boolean; allowAnonymous?: boolean }) {
    this.apiKeys = new ApiKeys(auth?.apiKeys);
    this.methods = auth ? methodsOf(auth, this.apiKeys) : [];
    if (auth && this.methods.length === 0) {
      throw new SettingError(['auth'], '"auth" has no way to sign in. Give it apiKeys, oidc, mtls or authenticate.');
    }
    this.defaultCaller = local && !auth ? LOCAL_CALLER : allowAnonymous ? { id: ANONYMOUS } : undefined;
    if (!auth && !this.defaultCaller) {
      throw new SettingError(
        [],
        'This server would be public, and open to anyone. Configure "auth", or pass --allow-anonymous.',
      );
    }
  }

  /**
   * Returns the caller of a request. Invalid credentials are refused even if anonymous callers are allowed, because a
   * caller who was treated as anonymous would no longer find its own tasks.
   */
  async identify(request: Presented, logger: Logger, methods = this.methods): Promise<Caller> {
    const hasBearerToken = /^bearer /i.test(request.headers.authorization ?? '');
    for (const method of methods) {
      let caller;
      try {
        caller = await method.identify(request);
      } catch (error) {
        throw error instanceof InvalidCredentials
          ? this.unauthenticated(error.message, hasBearerToken)
          : this.unavailable(error, logger);
      }
      if (!caller) continue;
      if (!isCallerId(caller.id)) throw this.unavailable(new TypeError(CALLER_ID_RULE), logger);
      const owner = { id: `${method.name}:${caller.id}`, scopes: [...(caller.scopes ?? [])] };
      this.require(owner, method.scopes);
      return owner;
    }
    const hasCredentials = this.methods.some(({ header = 'authorization' }) =>
      [header, 'authorization', 'x-api-key'].some((name) => request.headers[name] !== undefined),
    );
    if (this.defaultCaller && !hasCredentials) return this.defaultCaller;
    throw this.unauthenticated(
      hasCredentials ? 'The credentials are not valid here.' : 'This agent needs credentials.',
      hasBearerToken,
    );
  }

  /** Returns the caller of an access token, by the rules of `auth.oidc` alone. */
  identifyToken(token: string, logger: Logger): Promise<Caller> {
    const request = { headers: { authorization: `Bearer ${token}` }, address: '', certificateName: undefined };
    return this.identify(
      request,
      logger,
      this.methods.filter(({ name }) => name === 'oidc'),
    );
  }

  hasScope(caller: Caller, scope: string): boolean {
    return caller === LOCAL_CALLER || (caller.scopes?.includes(scope) ?? false);
  }

  scopesOf(caller: Caller): readonly string[] | 'all' {
    return caller === LOCAL_CALLER ? 'all' : (caller.scopes ?? []);
  }

  /** Refuses a caller who is anonymous, or lacks one of the scopes. */
  require(caller: Caller, scopes: string[] = []): void {
    if (caller === LOCAL_CALLER) return;
    if (caller.id === ANONYMOUS) throw this.unauthenticated('This needs credentials.', false);
    const missing = scopes.filter((scope) => !this.hasScope(caller, scope)).join(' ');
    if (missing === '') return;
    throw new HttpError(403, 'PERMISSION_DENIED', `The caller lacks the scope: ${missing}.`, {
      metadata: { scope: missing },
      headers: {
        'www-authenticate': `Bearer error="insufficient_scope", scope="${missing.replace(/[^ -~]|["\\]/g, '?')}"`,
      },
    });
  }

  /** The security fields of an agent card. */
  get cardSecurity(): Pick<AgentCard, 'securitySchemes' | 'securityRequirements'> {
    if (this.methods.length === 0) return {};
    return {
      securitySchemes: Object.fromEntries(this.methods.map(({ name, scheme }) => [name, scheme])),
      securityRequirements: [...(this.requirements([]) ?? []), ...(this.defaultCaller ? [{ schemes: {} }] : [])],
    };
  }

  /** Returns a card's security requirements for something that needs `scopes`. A caller must meet any one of them. */
  requirements(scopes: string[]): SecurityRequirement[] | undefined {
    if (this.methods.length === 0) return undefined;
    return this.methods.map(({ name, scopes: own = [] }) => ({
      schemes: { [name]: { list: [...new Set([...own, ...scopes])] } },
    }));
  }

  private unauthenticated(message: string, hasBearerToken: boolean): ProtocolError {
    if (this.methods.length === 0) return new HttpError(403, 'PERMISSION_DENIED', 'This is not for anonymous callers.');
    const challenges = new Set(this.methods.map(({ challenge }) => challenge));
    const challengeValues = [...challenges].map((each) =>
      each === 'Bearer' && hasBearerToken ? 'Bearer error="invalid_token"' : each,
    );
    return new HttpError(401, 'UNAUTHENTICATED', `${message} The agent's card says how to sign in.`, {
      headers: { 'www-authenticate': challengeValues.join(', ') },
    });
  }

  /** Returns the error for credentials that could not be checked, as when the identity provider is down. */
  private unavailable(error: unknown, logger: Logger): ProtocolError {
    if (performance.now() - this.loggedAt > LOG_INTERVAL_MS) {
      this.loggedAt = performance.now();
      logger.error({ err: error }, 'Credentials cannot be checked, so requests are refused.');
    }
    return new ProtocolError('UNAVAILABLE', 'Credentials cannot be checked just now. Try again.');
  }
}

function methodsOf({ authenticate, scheme, oidc, mtls }: AuthOptions, apiKeys: ApiKeys): AuthMethod[] {
  const methods: (AuthMethod | undefined)[] = [
    authenticate && hookMethod(authenticate, scheme),
    apiKeys.all.length > 0 ? apiKeyMethod(apiKeys) : undefined,
    oidc && oidcMethod(oidc),
    mtls && {
      name: 'mtls',
      scheme: { mtlsSecurityScheme: { description: 'A client certificate.' } },
      challenge: 'Certificate',
      identify: ({ certificateName: id }) => (id === undefined ? undefined : { id, scopes: mtls.scopes }),
    },
  ];
  return methods.filter((method) => method !== undefined);
}
