/**
 * A session is a random token in a cookie, and a row in the store under the token's digest.
 *
 * The row's `binding` is an HMAC, keyed by the token, of what the session was opened with: an API key's hash, or the
 * identity provider's settings. So each request can tell whether that is still configured, while the store alone gives
 * no way to test a guess at a key.
 */
import { createHash, createHmac, randomBytes } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Caller } from '../../../store/entries.js';
import type { StoredSession } from '../../../store/sessions.js';
import { HttpError } from '../../errors.js';
import { hasOwnScope } from '../approvers.js';
import type { AdminOptions } from '../options.js';
import { Cookie, serverUrl } from './cookies.js';

const SESSION_LIFETIME_MS = 8 * 3_600_000;

/** Someone who has signed in. `name` is what the identity provider calls them. */
export type Person = StoredSession['caller'];

/** Decides who may have a session. What a session may then do is checked at each route, by its scopes. */
export function maySignIn({ settings }: AdminOptions, caller: Caller): boolean {
  return hasOwnScope(caller, settings.auth);
}

export function checkMaySignIn(options: AdminOptions, caller: Caller): void {
  if (maySignIn(options, caller)) return;
  const message = `${caller.id} may not use the console. It needs the scope baton:read, baton:admin or that of an approval.`;
  throw new HttpError(403, 'PERMISSION_DENIED', message);
}

export class Sessions {
  constructor(private readonly options: AdminOptions) {}

  /** Opens a session in place of the browser's last. `keyHash` is given if the person signed in with an API key. */
  async open(reply: FastifyReply, person: Person, keyHash?: Buffer): Promise<void> {
    await this.delete(reply.request);
    const token = randomBytes(32).toString('base64url');
    await this.options.store.sessions.create({
      id: idOf(token),
      caller: person,
      binding: bind(token, keyHash ?? this.provider),
      expiresAt: Date.now() + SESSION_LIFETIME_MS,
    });
    this.cookie(reply.request).set(reply, token, SESSION_LIFETIME_MS);
  }

  /** Returns whose session a request has. It ends a session whose key has been withdrawn or has lost its scopes. */
  async find(request: FastifyRequest): Promise<Person | undefined> {
    const token = this.tokenOf(request);
    const session = token && (await this.options.store.sessions.get(idOf(token)));
    if (!session) return undefined;
    const person = this.holderOf(session, token);
    if (person && maySignIn(this.options, person)) return person;
    await this.delete(request);
    return undefined;
  }

  async close(reply: FastifyReply): Promise<void> {
    await this.delete(reply.request);
    this.cookie(reply.request).clear(reply);
  }

  /** The holder of a key has the scopes that the key has now, and not those that it had at sign-in. */
  private holderOf({ caller, binding }: StoredSession, token: string): Person | undefined {
    if (binding === bind(token, this.provider)) return caller;
    const { apiKeys } = this.options.settings.authenticator;
    return apiKeys.all.find(({ owner, hash }) => owner.id === caller.id && binding === bind(token, hash))?.owner;
  }

  private get provider(): string {
    const { oidcClient } = this.options.settings;
    return JSON.stringify([oidcClient?.issuer, oidcClient?.clientId]);
  }

  private async delete(request: FastifyRequest): Promise<void> {
    const token = this.tokenOf(request);
    if (token) await this.options.store.sessions.delete(idOf(token));
  }

  /** A server without `auth` has no sessions, though a browser may send it the cookie of one on another port. */
  private tokenOf(request: FastifyRequest): string | undefined {
    return this.options.settings.auth && request.headers.cookie && this.cookie(request).read(request);
  }

  /** The page holds no data and needs no cookie, so a link from another site works even with `SameSite=Strict`. */
  private cookie(request: FastifyRequest): Cookie {
    return new Cookie(serverUrl(this.options, request), 'baton-session', 'strict');
  }
}

function idOf(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

function bind(token: string, credential: Buffer | string): string {
  return createHmac('sha256', token).update(credential).digest('hex');
}
