import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { ApprovalId, ApprovalView } from '../../src/admin/api.js';
import type { DecisionResult } from '../../src/admin/operations/decide.js';
import { LIMITS } from '../../src/protocol/limits.js';
import { FINISHED_INTERVAL_MS, poll, type Polled } from '../data/poll.js';
import { adminApi, api, post } from '../data/request.js';
import { useSession } from '../data/session.js';
import { countOf, shortId } from '../format.js';
import { useAction } from '../ui/action.js';
import { Pill, RelativeTime, TaskLink } from '../ui/inline.js';
import { Facts, Loaded, Panel, Problem } from '../ui/page.js';
import { Parts } from '../ui/parts.js';

/** One approval of the inbox. Its buttons are drawn only with its content, and decide no other. */
export function Approval({ taskId, seq, isListed }: ApprovalId & { isListed: boolean }): JSX.Element {
  const { mayRead } = useSession();
  return (
    <Loaded from={useApproval({ taskId, seq }, isListed)}>
      {(approval) => (
        <Panel title={approval.agent} aside={<span class="mono muted">{approval.key}</span>}>
          <div class="body summary">
            <Facts
              of={{
                Task: mayRead ? <TaskLink id={taskId} /> : <span class="mono">{shortId(taskId)}</span>,
                Caller: <bdi>{approval.caller}</bdi>,
                Scope: approval.scope,
                Asked: <RelativeTime time={approval.at} />,
                'Times out': approval.until !== null && !approval.closed && <RelativeTime time={approval.until} />,
              }}
            />
          </div>
          <div class="body stack">
            <Parts parts={approval.parts} />
            {approval.moreParts > 0 && (
              <p class="muted">And {countOf(approval.moreParts, 'more part')}, which baton admin approvals lists.</p>
            )}
          </div>
          <Decision taskId={taskId} seq={seq} approval={approval} />
        </Panel>
      )}
    </Loaded>
  );
}

/** The content never changes. It is read again only when the approval leaves the list, to learn what became of it. */
function useApproval({ taskId, seq }: ApprovalId, isListed: boolean): Polled<ApprovalView> {
  const [state, setState] = useState<Polled<ApprovalView>>({});
  useEffect(() => {
    const stop = poll<ApprovalView>(
      () => api(['approvals', taskId, String(seq)]),
      (data) => {
        setState({ data });
        return isListed || data.closed ? undefined : FINISHED_INTERVAL_MS;
      },
      ({ message, status }) => {
        const isGone = status === 403 || status === 404;
        if (isGone) stop();
        setState(({ data }) => (isGone ? { problem: message } : { data, problem: message }));
      },
    );
    return stop;
  }, [taskId, seq, isListed]);
  return state;
}

function Decision({ taskId, seq, approval }: ApprovalId & { approval: ApprovalView }): JSX.Element {
  const { operator } = useSession();
  const comment = useRef<HTMLTextAreaElement>(null);
  const action = useRef<'approve' | 'deny'>('deny');
  const [result, setResult] = useState<DecisionResult>();
  const { start, busy, problem } = useAction(async () => {
    const body = { key: approval.key, seq, comment: comment.current?.value.trim() || undefined };
    setResult(await post<DecisionResult>(adminApi(['tasks', taskId, action.current]), body));
  });
  if (!approval.mayDecide && !approval.closed) {
    const reason = operator === approval.caller ? "You are this task's caller" : `You lack the scope ${approval.scope}`;
    return <p class="body muted">{reason}, so someone else must decide.</p>;
  }
  const isOpen = !result && !approval.closed;
  // The controls stay, so that the focus does too, and so that nothing below them moves.
  const button = (name: typeof action.current, label: string): JSX.Element => (
    <button
      type="button"
      class={name === 'approve' ? 'primary' : undefined}
      aria-disabled={busy || !isOpen}
      onClick={() => {
        action.current = name;
        if (isOpen) start();
      }}
    >
      {label}
    </button>
  );
  return (
    <div class="composer decision">
      {approval.mayDecide && (
        <textarea
          ref={comment}
          aria-label="Comment"
          placeholder={isOpen ? 'Comment (optional)' : undefined}
          rows={2}
          maxLength={LIMITS.commentLength}
          readOnly={!isOpen}
        />
      )}
      <div class="cluster">
        <div role="status">
          {result ? (
            <Pill tone={result.approved ? 'good' : 'bad'}>{result.approved ? 'You approved it' : 'You denied it'}</Pill>
          ) : (
            (approval.closed ?? <Problem>{problem}</Problem>)
          )}
        </div>
        {approval.mayDecide && [button('deny', 'Deny'), button('approve', 'Approve')]}
      </div>
    </div>
  );
}
