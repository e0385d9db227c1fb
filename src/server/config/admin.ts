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
  if (admin && auth && !mayGrantScope(auth)) {
    throw new SettingError(
      ['admin'],
      'No caller could use the admin API or the console. In "auth", give one the scope baton:read, baton:admin or that of an approval.',
    );
  }
  return admin;
}

function mayGrantScope({ authenticate, oidc, apiKeys = [], mtls }: AuthOptions): boolean {
  // The scopes that a function or an identity provider grants are not known in advance.
  if (authenticate || oidc) return true;
  // Any scope may be one that an approval asks for.
  return [...apiKeys, mtls].some((each) => each?.scopes?.length);
}
