import type { JSX } from 'preact';
import { signOut, useSession } from '../data/session.js';
import { ActionButton } from './action.js';

/** Says who is signed in. A server that asks for no credentials calls everyone `local`, which is not worth saying. */
export function Account(): JSX.Element | null {
  const { operator, name, mayRead, mayAct, maySignOut } = useSession();
  if (operator === 'local') return null;
  return (
    <section class="account" aria-label="Account">
      <bdi title={operator}>{name ?? operator}</bdi>
      {mayRead && !mayAct && <span class="pill plain">Read only</span>}
      {maySignOut && <ActionButton act={signOut}>Sign out</ActionButton>}
    </section>
  );
}
