import type { ComponentChildren, JSX } from 'preact';
import { useErrorBoundary } from 'preact/hooks';
import type { Agents } from '../src/admin/api.js';
import type { Session } from '../src/admin/session.js';
import { once, usePoll } from './data/poll.js';
import { api, disconnectedAt } from './data/request.js';
import { access, SessionContext } from './data/session.js';
import { messageOf, timeOfDay } from './format.js';
import { useObserved } from './observable.js';
import { href, useRoute } from './router.js';
import { Account } from './ui/account.js';
import { Empty, Loading, Page, Problem } from './ui/page.js';
import { SearchBox } from './ui/search-box.js';
import { AgentView } from './views/agent.js';
import { AgentsView } from './views/agents.js';
import { ApprovalsBadge, ApprovalsView } from './views/approvals.js';
import { AuditView } from './views/audit.js';
import { CausesView } from './views/causes.js';
import { DeliveriesView } from './views/deliveries.js';
import { LimitsView } from './views/limits.js';
import { OverviewView } from './views/overview.js';
import { RunView } from './views/run.js';
import { SchedulesView } from './views/schedules.js';
import { SignInView } from './views/sign-in.js';
import { TaskView } from './views/task.js';
import { TasksView } from './views/tasks.js';

const SECTIONS = {
  '': 'Overview',
  agents: 'Agents',
  tasks: 'Tasks',
  approvals: 'Approvals',
  failures: 'Failures',
  limits: 'Limits',
  deliveries: 'Deliveries',
  schedules: 'Schedules',
  audit: 'Audit',
};

export function App(): JSX.Element {
  const current = useObserved(access);
  if (current.state === 'signed-in') return <SignedIn key={current.session.operator} session={current.session} />;
  return (
    <Frame>
      {current.state === 'signed-out' ? (
        <SignInView notice={current.notice} />
      ) : current.problem ? (
        <Problem>{current.problem}</Problem>
      ) : (
        <Loading />
      )}
    </Frame>
  );
}

function SignedIn({ session }: { session: Session }): JSX.Element {
  const route = useRoute();
  // An approver has one view, whatever the address.
  const segments = session.mayRead ? route.segments : ['approvals'];
  const sections = Object.entries(SECTIONS).filter(([path]) => session.mayRead || path === 'approvals');
  const section = segments[0] === 'runs' ? 'tasks' : (segments[0] ?? '');
  const top = (
    <>
      <nav aria-label="Views">
        {sections.map(([path, label]) => (
          <a key={path} href={href([path])} aria-current={path === section ? 'page' : undefined}>
            {label}
            {path === 'approvals' && <ApprovalsBadge />}
          </a>
        ))}
      </nav>
      {session.mayRead && <SearchBox />}
      {session.mayRead && <StoreName />}
      <Account />
    </>
  );
  return (
    <SessionContext.Provider value={session}>
      <Frame top={top}>
        <View key={href(segments)} segments={segments} />
      </Frame>
    </SessionContext.Provider>
  );
}

function Frame({ top, children }: { top?: ComponentChildren; children: ComponentChildren }): JSX.Element {
  const disconnectedSince = useObserved(disconnectedAt);
  return (
    <>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <header class="top">
        <span class="brand">Baton</span>
        {top}
      </header>
      {disconnectedSince !== undefined && (
        <p class="disconnected" role="alert">
          <strong>Disconnected.</strong> The server has not answered since {timeOfDay(disconnectedSince)}. This is what
          it last said; the page catches up when it is back.
        </p>
      )}
      <main id="main" tabIndex={-1}>
        {children}
      </main>
    </>
  );
}

function StoreName(): JSX.Element {
  const store = usePoll<Agents>(api(['agents']), once).data?.store;
  return (
    <span class="store" title={store}>
      <bdi>{store}</bdi>
    </span>
  );
}

function View({ segments }: { segments: string[] }): JSX.Element {
  const [error] = useErrorBoundary() as [unknown, unknown];
  if (error) return <Problem>This view could not be drawn: {messageOf(error)}</Problem>;

  const [section, id = ''] = segments;
  switch (segments.length > 1 ? `${section ?? ''}${'/*'.repeat(segments.length - 1)}` : section) {
    case undefined:
      return <OverviewView />;
    case 'agents':
      return <AgentsView />;
    case 'agents/*':
      return <AgentView name={id} />;
    case 'tasks':
      return <TasksView />;
    case 'tasks/*':
      return <TaskView id={id} />;
    case 'runs/*':
      return <RunView id={id} />;
    case 'approvals':
      return <ApprovalsView />;
    case 'failures':
      return <CausesView />;
    case 'limits':
      return <LimitsView />;
    case 'schedules':
      return <SchedulesView />;
    case 'audit':
      return <AuditView />;
    case 'deliveries':
      return <DeliveriesView />;
    default:
      return (
        <Page title="Not found">
          <Empty title="The console has no view at this address">
            <a href={href([])}>Go to the overview</a>
          </Empty>
        </Page>
      );
  }
}
