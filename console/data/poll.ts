import { useEffect, useState } from 'preact/hooks';
import { pause, Refusal, request } from './request.js';

const INTERVAL = 1000;

/** How long to wait before reading again, or undefined if it can change no more. */
type Pace<T> = (data: T) => number | undefined;

export const once = (): undefined => undefined;

export interface Polled<T> {
  /** The last that was read, kept while the server is away. */
  data?: T;
  /** Why the last read was refused. */
  problem?: string;
}

/** Reads until `onData` has had enough or the returned function is called. It rests while the tab is hidden. */
export function poll<T>(path: () => string, onData: Pace<T>, onProblem: (problem: string) => void): () => void {
  const stop = new AbortController();
  const readAgain = async (): Promise<void> => {
    let wait: number | undefined = INTERVAL;
    try {
      const data = await request<T>(path(), { signal: stop.signal });
      if (!stop.signal.aborted) wait = onData(data);
    } catch (error) {
      if (error instanceof Refusal) onProblem(error.message);
    }
    if (wait === undefined) return;
    await pause(wait);
    if (document.hidden) await new Promise((resolve) => addEventListener('visibilitychange', resolve, { once: true }));
    if (!stop.signal.aborted) void readAgain();
  };
  void readAgain();
  return () => stop.abort();
}

export function usePoll<T>(path: string, pace: Pace<T> = () => INTERVAL): Polled<T> {
  const [state, setState] = useState<Polled<T> & { path?: string }>({});
  useEffect(
    () =>
      poll<T>(
        () => path,
        (data) => {
          setState({ path, data });
          return pace(data);
        },
        (problem) => setState((last) => ({ path, problem, data: last.path === path ? last.data : undefined })),
      ),
    [path],
  );
  return state.path === path ? state : {};
}
