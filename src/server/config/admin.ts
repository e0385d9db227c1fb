import { ADMIN_SCOPES } from '../admin/options.js';
import type { AuthOptions } from '../auth/types.js';
import type { ServeOptions } from './options.js';
import { SettingError } from './setting-error.js';

/** Decides whether a server has the admin API and the console. Refuses to leave them open to anyone, or to no one. */
export function adminFrom({ admin, auth }: ServeOptions, local: boolean): boolean {
  if (admin === undefined) return local && !auth;
  if (typeof admin !== 'boolean') throw new SettingError(['admin'], 'admin must be true or false.');
  if (admin && !auth && !local) {
    throw new SettingError(
      ['admin'],
      'A public server with "admin" needs "auth", or anyone could read and cancel every task. Configure "auth".',
    );
  }
  if (admin && auth && !mayGrantAdminScope(auth)) {
    throw new SettingError(
      ['admin'],
      'No caller could use the admin API or the console. In "auth", give one the scope baton:read or baton:admin.',
    );
  }
  return admin;
}

function mayGrantAdminScope({ authenticate, oidc, apiKeys = [], mtls }: AuthOptions): boolean {
  // The scopes that a function or an identity provider grants are not known in advance.
  if (authenticate || oidc) return true;
  const granted = [...apiKeys, mtls].flatMap((each) => each?.scopes ?? []);
  return ADMIN_SCOPES.read.some((scope) => granted.includes(scope));
}
