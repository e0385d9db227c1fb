/**
 * Signs in at the identity provider. The page asks for the provider's URL and goes there, and the provider sends the
 * browser back to the callback.
 *
 * In between, the flow's secrets are in a cookie and nowhere else. So any node can finish a sign-in, and a callback
 * works only in the browser that began it, which prevents login CSRF.
 */
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { SignInFailure } from '../../../admin/session.js';
import { ProtocolError } from '../../../protocol/errors.js';
import { parseJsonIfAny } from '../../../protocol/json.js';
import { parseUrl } from '../../../util/urls.js';
import type { OidcClient } from '../../auth/types.js';
import { CONSOLE_PATH, type AdminOptions } from '../options.js';
import { validate } from '../validate.js';
import type { Attempts } from './attempts.js';
import { CodeFlow, describeFault, isDenial, isScopeRefusal, newChallenge, type Challenge } from './code-flow.js';
import { Cookie, serverUrl } from './cookies.js';
import { checkMaySignIn, type Sessions } from './sessions.js';

const CALLBACK_PATH = `${CONSOLE_PATH}/callback`;
const FLOW_LIFETIME_MS = 10 * 60_000;
/** A browser drops a cookie of more than 4,096 bytes. */
const MAX_RETURN_LENGTH = 2000;

const START = z.strictObject({ returnTo: z.string().default('') });
const FLOW = z.object({ state: z.string(), nonce: z.string(), verifier: z.string(), returnTo: z.string() });

export function addOidcRoutes(
  app: FastifyInstance,
  options: AdminOptions,
  { client, sessions, attempts }: { client: OidcClient; sessions: Sessions; attempts: Attempts },
): void {
  const codeFlow = new CodeFlow(client);
  const { logger, settings } = options;

  app.post(`${CONSOLE_PATH}/api/sign-in/oidc`, async (request, reply) => {
    const base = serverUrl(options, request);
    const returnTo = viewUrl(base, validate(START, request.body).returnTo);
    const challenge = newChallenge();
    const url = await attempts.run(request, () =>
      codeFlow.authorizationUrl(base + CALLBACK_PATH, challenge).catch((error: unknown) => {
        logFault(error);
        throw new ProtocolError('UNAVAILABLE', "The identity provider cannot be used. The server's log says why.");
      }),
    );
    const flow = Buffer.from(JSON.stringify({ ...challenge, returnTo })).toString('base64url');
    flowCookie(base, challenge.state).set(reply, flow, FLOW_LIFETIME_MS);
    return { url };
  });

  app.get(CALLBACK_PATH, { config: { fromOtherSite: true }, exposeHeadRoute: false }, async (request, reply) => {
    const base = serverUrl(options, request);
    const query = new URL(request.url, base).searchParams;
    const cookie = flowCookie(base, query.get('state') ?? '');
    const { data: flow } = FLOW.safeParse(parseJsonIfAny(Buffer.from(cookie.read(request) ?? '', 'base64url')));
    if (!flow) return reply.redirect(viewUrl(base, '', 'expired'), 303);
    cookie.clear(reply);
    const failure = await attempts
      .run(request, () => finish(request, reply, flow, query))
      .then(() => undefined, failureOf);
    return reply.redirect(viewUrl(base, flow.returnTo, failure), 303);
  });

  /** The access token must pass the same checks as one that is sent to the admin API. It is then thrown away. */
  async function finish(request: FastifyRequest, reply: FastifyReply, flow: Challenge, query: URLSearchParams) {
    const { accessToken, name } = await codeFlow.redeem(serverUrl(options, request) + CALLBACK_PATH, flow, query);
    const caller = await settings.authenticator.identifyToken(accessToken, logger);
    checkMaySignIn(options, caller);
    await sessions.open(reply, { ...caller, name });
  }

  function failureOf(error: unknown): SignInFailure {
    const reason = error instanceof ProtocolError ? error.reason : undefined;
    if (reason === 'RATE_LIMITED') return 'limited';
    if (reason === 'PERMISSION_DENIED') return 'scope';
    if (isDenial(error)) return 'denied';
    logFault(error);
    return isScopeRefusal(error) ? 'scope' : 'fault';
  }

  function logFault(error: unknown): void {
    logger.warn({ issuer: client.issuer, problem: describeFault(error) }, 'A sign-in to the console failed.');
  }
}

/** Each sign-in has a cookie of its own, so that several tabs can sign in at once. It must come with the redirect. */
function flowCookie(base: string, state: string): Cookie {
  return new Cookie(base, `baton-sign-in-${state.slice(0, 8)}`, 'lax');
}

/** Returns the URL of the view that `address` names. Anything outside the console gives its first view instead. */
function viewUrl(base: string, address: string, failure?: SignInFailure): string {
  const home = new URL(`${base}${CONSOLE_PATH}/`);
  const asked = parseUrl(address, home);
  const url = asked?.href.startsWith(home.href) && asked.href.length <= MAX_RETURN_LENGTH ? asked : home;
  if (failure) url.hash = `sign-in=${failure}`;
  return url.href;
}
