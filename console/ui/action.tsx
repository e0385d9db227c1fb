import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { disconnectedAt } from '../data/request.js';
import { messageOf } from '../format.js';
import { useObserved } from '../observable.js';
import { Problem } from './page.js';

interface Action {
  /** Starts the action, unless it is already running. Disabling the button instead would make it lose the focus. */
  start: () => void;
  busy: boolean;
  problem?: string;
}

export function useAction(act: () => Promise<unknown>): Action {
  const [state, setState] = useState<Omit<Action, 'start'>>({ busy: false });
  // A problem from while the server was away is out of date once it is back.
  const connected = useObserved(disconnectedAt) === undefined;
  useEffect(() => {
    if (connected) setState((last) => (last.problem ? { busy: false } : last));
  }, [connected]);
  const start = (): void => {
    if (state.busy) return;
    setState({ busy: true });
    act().then(
      () => setState({ busy: false }),
      (error: unknown) => setState({ busy: false, problem: messageOf(error) }),
    );
  };
  return { ...state, start };
}

export function ActionButton(props: { act: () => Promise<unknown>; children: ComponentChildren }): JSX.Element {
  const { start, busy, problem } = useAction(props.act);
  return (
    <>
      <Problem>{problem}</Problem>
      <button type="button" aria-disabled={busy} onClick={start}>
        {props.children}
      </button>
    </>
  );
}
