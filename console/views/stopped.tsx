/** What stopped a task: its pause, and the operations that failed. */
import type { JSX } from 'preact';
import type { ErrorView, FailureView, TaskDetail } from '../../src/admin/api.js';
import { countOf } from '../format.js';
import { Code, Disclosure } from '../ui/code.js';
import { RelativeTime } from '../ui/inline.js';
import { Panel } from '../ui/page.js';

export function Pause({ pause, failures, cause }: TaskDetail): JSX.Element | undefined {
  return (
    pause && (
      <Panel title="Why it is paused" tone="warning" aside={<RelativeTime time={pause.since} />}>
        <div class="body stack">
          <p class="prose">Paused {pause.why}</p>
          <Failures failures={failures} cause={cause} />
        </div>
      </Panel>
    )
  );
}

/** The task's own error is usually its step's, thrown again, and is then shown only once. */
export function Failures({ failures, cause }: Pick<TaskDetail, 'failures' | 'cause'>): JSX.Element {
  return (
    <>
      {failures.map((failure) => (
        <Failure key={failure.key} failure={failure} />
      ))}
      {cause && !failures.some(({ error }) => error?.trace === cause.trace) && (
        <>
          {failures.length > 0 && <h3>Then the agent threw</h3>}
          <Thrown {...cause} />
        </>
      )}
    </>
  );
}

function Failure({ failure: { name, attempts, error } }: { failure: FailureView }): JSX.Element {
  return (
    <>
      <p class="prose">
        <strong class="mono">{name}</strong> failed after {countOf(attempts, 'attempt')}.
      </p>
      {error && <Thrown {...error} />}
    </>
  );
}

function Thrown({ message, trace }: ErrorView): JSX.Element {
  return (
    <>
      <p class="prose mono">{message}</p>
      <Disclosure summary="Stack trace">{() => <Code text={trace} />}</Disclosure>
    </>
  );
}
