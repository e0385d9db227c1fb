/** Small things that stand in a line of text. */
import type { ComponentChildren, JSX } from 'preact';
import { stateName } from '../../src/protocol/states.js';
import type { TaskState } from '../../src/protocol/types.js';
import { dateTime, relative } from '../format.js';

/** A class that sets `--tone`. */
export type Tone = 'plain' | 'busy' | 'good' | 'wary' | 'bad' | 'far';

export const STATE_TONES: Record<TaskState, Tone> = {
  TASK_STATE_UNSPECIFIED: 'plain',
  TASK_STATE_SUBMITTED: 'plain',
  TASK_STATE_WORKING: 'busy',
  TASK_STATE_INPUT_REQUIRED: 'wary',
  TASK_STATE_AUTH_REQUIRED: 'wary',
  TASK_STATE_COMPLETED: 'good',
  TASK_STATE_FAILED: 'bad',
  TASK_STATE_CANCELED: 'plain',
  TASK_STATE_REJECTED: 'bad',
};

export function Pill({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`pill ${tone}`}>{children}</span>;
}

export function State({ state }: { state: TaskState }): JSX.Element {
  return <Pill tone={STATE_TONES[state]}>{stateName(state)}</Pill>;
}

export function When({ time }: { time: number }): JSX.Element {
  return <span title={dateTime(time)}>{relative(time)}</span>;
}

/** Someone else's URL. It is never loaded, and is a link only if following it can run nothing here. */
export function Address({ url }: { url: string }): JSX.Element {
  if (!/^https?:\/\//i.test(url)) return <span class="mono">{url}</span>;
  return (
    <a class="mono" href={url} target="_blank" rel="noreferrer">
      {url}
    </a>
  );
}
