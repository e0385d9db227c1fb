/** Who is signed in. The session itself is in a cookie that the page cannot read, so the server is asked. */
import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Session } from '../../src/admin/session.js';
import { Observable } from '../observable.js';
import { api, ApiError, delay, lastRefusal, post, request } from './request.js';

const RETRY_MS = 1000;
const CHECK_MS = 10_000;

export type Access =
  /** The server has not said yet. `problem` is why, if it has answered with an error. */
  | { state: 'unknown'; problem?: string }
  | { state: 'signed-in'; session: Session }
  /** `notice` says why, if it is not just that nobody has signed in. */
  | { state: 'signed-out'; notice?: string | undefined };

export const access = new Observable<Access>({ state: 'unknown' });

export const SessionContext = createContext<Session>({
  operator: '',
  mayRead: false,
  mayAct: false,
  mayCall: false,
  maySignOut: false,
});

/** Returns who is using the console. A view is drawn only once that is known. Hide what they may not do. */
export function useSession(): Session {
  return useContext(SessionContext);
}

const SESSION_PATH = api(['session']);
let checks = 0;

/** Asks the server who is signed in. Only the latest answer counts, since an earlier one may predate a sign-in. */
async function checkSession(): Promise<void> {
  const check = ++checks;
  const next = await request<Session>(SESSION_PATH).then(
    (session): Access => ({ state: 'signed-in', session }),
    (error: unknown) => afterError(access.value, error),
  );
  if (check === checks && JSON.stringify(next) !== JSON.stringify(access.value)) access.set(next);
}

/** A server that is down or failing has not ended the session. */
function afterError(last: Access, error: unknown): Access {
  if (!(error instanceof ApiError)) return last;
  if (error.status === 403) return { state: 'signed-out', notice: error.message };
  if (error.status !== 401) return last.state === 'unknown' ? { ...last, problem: error.message } : last;
  if (last.state === 'signed-out') return last;
  return { state: 'signed-out', notice: last.state === 'signed-in' ? 'Your session has ended.' : undefined };
}

/** Keeps `access` up to date: a session may expire, or another tab may sign in or out. */
export async function watchSession(): Promise<never> {
  lastRefusal.listeners.add(
    (refusal) => refusal?.path !== SESSION_PATH && access.value.state === 'signed-in' && void checkSession(),
  );
  addEventListener('visibilitychange', () => document.hidden || void checkSession());
  for (;;) {
    if (!document.hidden || access.value.state === 'unknown') await checkSession();
    await delay(access.value.state === 'unknown' ? RETRY_MS : CHECK_MS);
  }
}

/** Resolves to whether the browser then has a session. It has none if it would not keep the cookie. */
export async function signInWithKey(key: string): Promise<boolean> {
  await post(api(['sign-in', 'key']), { key });
  return request(SESSION_PATH).then(
    () => checkSession().then(() => true),
    (error: unknown) => {
      if (error instanceof ApiError && error.status === 401) return false;
      throw error;
    },
  );
}

export async function signInAtProvider(): Promise<void> {
  const returnTo = location.pathname + location.search;
  location.assign((await post<{ url: string }>(api(['sign-in', 'oidc']), { returnTo })).url);
}

export async function signOut(): Promise<void> {
  await post(api(['sign-out']), {});
  // This leaves nothing that the session read in the tab.
  sessionStorage.clear();
  location.reload();
}
