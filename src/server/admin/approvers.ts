import { ADMIN_SCOPES } from '../../admin/scopes.js';
import type { Caller } from '../../store/entries.js';
import type { AuthOptions } from '../auth/types.js';

/** OpenID Connect's own scopes, which a provider gives to anyone who signs in. */
const IDENTITY_SCOPES = ['openid', 'profile', 'email', 'address', 'phone', 'offline_access'];

/**
 * Whether a caller may sign in to the console, and use the routes that check scopes themselves. An agent's code may ask
 * for an approval with any scope, so any scope will do, but for those that every token has.
 */
export function hasOwnScope({ id, scopes = [] }: Caller, auth: AuthOptions | undefined): boolean {
  const common = id.startsWith('oidc:') ? [...IDENTITY_SCOPES, ...(auth?.oidc?.scopes ?? [])] : [];
  return ADMIN_SCOPES.read.some((scope) => scopes.includes(scope)) || scopes.some((scope) => !common.includes(scope));
}
