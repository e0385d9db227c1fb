/** The one check of who may use the admin API and the console's data. It runs before a request's body is read. */
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { AdminContext } from '../../admin/operations/index.js';
import type { Authentication } from '../auth/authenticate.js';
import { ADMIN_SCOPES } from '../../admin/scopes.js';
import { authenticateRequest, authenticationOf } from '../http/request.js';
import { hasOwnScope } from './approvers.js';
import { guardApi } from './guard.js';
import type { AdminOptions } from './options.js';
import { redactResponse } from './redact.js';
import type { Sessions } from './sign-in/sessions.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** What an admin route needs. With `any-scope` it checks further itself. Default: `read` for a GET, and otherwise `act`. */
    access?: keyof typeof ADMIN_SCOPES | 'any-scope';
  }
}

/** Puts every route of `api` behind the check. */
export function requireAccess(api: FastifyInstance, options: AdminOptions, sessions: Sessions): void {
  const { authenticator, auth } = options.settings;
  api.addHook('onRequest', async (request, reply) => {
    const refusal = guardApi(request, options.settings);
    if (refusal) throw refusal;
    await authenticateRequest(options, request, reply, () => sessions.find(request));
    const { caller } = authenticationOf(request);
    const { access = ['GET', 'HEAD'].includes(request.method) ? 'read' : 'act' } = request.routeOptions.config;
    if (access === 'any-scope' && hasOwnScope(caller, auth)) return;
    const scopes = ADMIN_SCOPES[access === 'any-scope' ? 'read' : access];
    // This refuses an anonymous caller too.
    if (!scopes.some((scope) => authenticator.hasScope(caller, scope)))
      authenticator.require(caller, scopes.slice(0, 1));
  });
  // Whoever has a callback's token can send a signal, which is more than looking.
  api.addHook('onSend', async (request, _, payload) => {
    const caller = (authenticationOf(request) as Authentication | undefined)?.caller;
    const mayAct = caller && ADMIN_SCOPES.act.some((scope) => authenticator.hasScope(caller, scope));
    return mayAct ? payload : redactResponse(payload);
  });
}

/** Returns who sent a request that has passed the check. */
export function operatorOf(
  { settings }: AdminOptions,
  request: FastifyRequest,
): Pick<AdminContext, 'operator' | 'hasScope' | 'scopes'> {
  const { caller } = authenticationOf(request);
  return {
    operator: caller.id,
    hasScope: (scope) => settings.authenticator.hasScope(caller, scope),
    scopes: settings.authenticator.scopesOf(caller),
  };
}
