import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { ApprovalCount, ApprovalId, ApprovalPage } from '../../src/admin/api.js';
import { usePoll } from '../data/poll.js';
import { api } from '../data/request.js';
import { Empty, Loaded, Page } from '../ui/page.js';
import { Pages, useCursor } from '../ui/paging.js';
import { Approval } from './approval.js';

/** Every view asks for the count, so it asks less often than for its own data. */
const COUNT_INTERVAL_MS = 3000;
const PAGE_NAMES = ['Oldest', 'Older', 'Newer'] as const;

const keyOf = ({ taskId, seq }: ApprovalId): string => `${taskId} ${seq}`;

export function ApprovalsView(): JSX.Element {
  const list = api(['approvals'], { cursor: useCursor() });
  const polled = usePoll<ApprovalPage>(list);
  return (
    <div class="column inbox">
      <Page title="Approvals">
        <Loaded from={polled}>{(page) => <Inbox key={list} page={page} />}</Loaded>
      </Page>
    </div>
  );
}

/** An approval keeps its place after it has closed, and new ones come last, so that none slides under the pointer. */
function Inbox({ page }: { page: ApprovalPage }): JSX.Element {
  const shown = useRef(new Map<string, ApprovalId>()).current;
  const [, redraw] = useState({});
  for (const item of page.items) shown.set(keyOf(item), item);
  const listed = new Set(page.items.map(keyOf));
  const clear = (): void => {
    shown.clear();
    redraw({});
  };
  return (
    <>
      {Array.from(shown, ([key, item]) => (
        <Approval key={key} {...item} isListed={listed.has(key)} />
      ))}
      {listed.size === 0 && (
        <div class="panel">
          <Empty title="No approval is waiting">When a task asks for one that you may see, it appears here.</Empty>
        </div>
      )}
      {shown.size > listed.size && (
        <button type="button" onClick={clear}>
          Hide the closed approvals
        </button>
      )}
      <Pages next={page.next} names={PAGE_NAMES} />
    </>
  );
}

/** How many approvals wait for the person who is signed in. */
export function ApprovalsBadge(): JSX.Element | null {
  const { data } = usePoll<ApprovalCount>(api(['approvals', 'count']), () => COUNT_INTERVAL_MS);
  if (!data?.count) return null;
  return <span class="badge">{` ${data.count}${data.more ? '+' : ''}`}</span>;
}
