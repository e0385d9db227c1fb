import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { SignInFailure, SignInMethods } from '../../src/admin/session.js';
import { once, usePoll } from '../data/poll.js';
import { api } from '../data/request.js';
import { signInAtProvider, signInWithKey } from '../data/session.js';
import { replace } from '../router.js';
import { useAction } from '../ui/action.js';
import { Loaded, Page, Problem } from '../ui/page.js';

/** The address names a failure and holds no message, so a link cannot put its own words on the page. */
const FAILURES: Record<SignInFailure, string> = {
  denied: 'The sign-in was canceled or refused at the identity provider.',
  scope: 'Your account may not use the console. Ask for the scope baton:read, baton:admin or that of an approval.',
  expired: 'That sign-in took too long, or began in another browser. Try again.',
  limited: 'Too many attempts to sign in have failed. Try again in a minute.',
  fault: "The sign-in could not be completed. The server's log says why.",
};

/** Returns why the last sign-in at the provider failed, and takes that out of the address. */
function takeFailure(): string | undefined {
  const [, message] = Object.entries(FAILURES).find(([name]) => location.hash === `#sign-in=${name}`) ?? [];
  if (message) replace(location.pathname + location.search);
  return message;
}

/** It is shown in place of the view that the address names, so that view appears as soon as there is a session. */
export function SignInView({ notice }: { notice: string | undefined }): JSX.Element {
  const [failure] = useState(takeFailure);
  return (
    <div class="sign-in">
      <Page title="Sign in">
        <Loaded from={usePoll<SignInMethods>(api(['sign-in']), once)}>
          {({ key, provider, consoleUrl }) => (
            <div class="panel">
              {(failure ?? notice) && (
                <div class="body">
                  <Problem>{failure ?? notice}</Problem>
                </div>
              )}
              {provider && <ProviderButton provider={provider} />}
              {key && <KeyForm consoleUrl={consoleUrl} isOnlyMethod={!provider} />}
              {!key && !provider && (
                <p class="body">
                  This browser has sent no credentials that open the console, and the server has no other way to sign
                  in. Its operator can add an API key with the scope baton:read, or set auth.oidc.console.
                </p>
              )}
            </div>
          )}
        </Loaded>
      </Page>
    </div>
  );
}

function ProviderButton({ provider }: { provider: string }): JSX.Element {
  const { start, busy, problem } = useAction(signInAtProvider);
  return (
    <div class="body stack">
      <Problem>{problem}</Problem>
      <button type="button" class="primary" aria-disabled={busy} onClick={start}>
        Sign in at {provider}
      </button>
    </div>
  );
}

function KeyForm({ consoleUrl, isOnlyMethod }: { consoleUrl: string; isOnlyMethod: boolean }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  const { start, busy, problem } = useAction(async () => {
    if (await signInWithKey(field.current?.value ?? '')) return;
    throw new Error(`The key is valid, but the browser kept no session. Allow cookies, and open ${consoleUrl}`);
  });
  const submit = (event: Event): void => {
    event.preventDefault();
    start();
  };
  return (
    <form class="body stack" onSubmit={submit}>
      <label>
        API key
        <input ref={field} type="password" autocomplete="current-password" required />
      </label>
      <Problem>{problem}</Problem>
      <button class={isOnlyMethod ? 'primary' : undefined} aria-disabled={busy}>
        Sign in with the key
      </button>
    </form>
  );
}
