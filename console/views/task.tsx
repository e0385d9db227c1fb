import type { JSX } from 'preact';
import type { TaskDetail } from '../../src/admin/api.js';
import { isAsking, isTerminal } from '../../src/protocol/states.js';
import { describeTotal } from '../../src/timeline/tokens.js';
import { draftsOf } from '../data/drafts.js';
import { FINISHED_INTERVAL_MS, usePoll } from '../data/poll.js';
import { answerQuestion } from '../data/questions.js';
import { api } from '../data/request.js';
import { useSession } from '../data/session.js';
import { countOf, dateTime, duration, looksLikeData, shortId } from '../format.js';
import { href } from '../router.js';
import { Disclosure } from '../ui/code.js';
import { Composer } from '../ui/composer.js';
import { RelativeTime, State, STATE_TONES, TaskLink } from '../ui/inline.js';
import { Facts, Loaded, Page, Panel } from '../ui/page.js';
import { Parts } from '../ui/parts.js';
import { endOf, TaskTags } from '../ui/task-table.js';
import { Artifact } from './artifact.js';
import { Messages } from './messages.js';
import { Failures, Pause } from './stopped.js';
import { TaskActions } from './task-actions.js';
import { Timeline } from './timeline.js';

export function TaskView({ id }: { id: string }): JSX.Element {
  const detail = usePoll<TaskDetail>(api(['tasks', id]), ({ state }) =>
    isTerminal(state) ? FINISHED_INTERVAL_MS : 400,
  );
  const above = (
    <>
      <a href={href(['tasks'])}>Tasks</a> / <span class="mono">{id}</span>
    </>
  );
  return (
    <Page
      title={detail.data ? titleOf(detail.data) : 'Task'}
      above={above}
      aside={detail.data && <Actions {...detail.data} />}
    >
      <Loaded from={detail}>
        {(task) => (
          <>
            <Summary {...task} />
            <Pause {...task} />
            <Status {...task} />
            <Timeline task={task} />
            {task.artifacts.map((artifact) => (
              <Artifact key={artifact.id} {...artifact} />
            ))}
            {!!task.moreParts && <p class="muted">And {countOf(task.moreParts, 'more part')}, which GetTask gives.</p>}
            <Messages {...task} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function titleOf({ gist, agent }: TaskDetail): string {
  return gist === '' || looksLikeData(gist) ? `A task of ${agent}` : gist;
}

function Actions(task: TaskDetail): JSX.Element {
  return (
    <>
      <TaskActions task={task} />
      <a class="button" href={href(['runs', task.correlationId])}>
        See the run
      </a>
    </>
  );
}

function Summary(task: TaskDetail): JSX.Element {
  const isOpen = !isTerminal(task.state);
  return (
    <section class="summary" aria-label="Summary">
      <Facts
        of={{
          State: <State state={task.paused ? 'paused' : task.state} />,
          'Retry of': task.retryOf && <TaskLink id={task.retryOf} />,
          'Retried as': task.retriedAs && <TaskLink id={task.retriedAs} />,
          'Running step': task.runningSteps.map(({ title }) => title).join('; '),
          Agent: <a href={href(['agents', task.agent])}>{task.agent}</a>,
          Version: task.version,
          Caller: <a href={href(['tasks'], { caller: task.owner })}>{task.owner}</a>,
          Tags: Object.keys(task.tags).length > 0 && <TaskTags {...task} />,
          Context: (
            <a class="mono" href={href(['tasks'], { search: task.contextId })}>
              {shortId(task.contextId)}
            </a>
          ),
          Opened: dateTime(task.createdAt),
          Duration: duration(endOf(task) - task.createdAt),
          Usage: task.usage && describeTotal(task.usage),
          Deadline: task.deadline !== null && dateTime(task.deadline),
          Node: isOpen && task.node !== null && <span class="mono">{shortId(task.node)}</span>,
          'Next runs': isOpen && task.node === null && task.dueAt !== null && <RelativeTime time={task.dueAt} />,
        }}
      />
    </section>
  );
}

function Status(task: TaskDetail): JSX.Element | null {
  const { id, state, statusMessage, question, cause, failures, paused } = task;
  const agentPath = useSession().mayCall ? task.agentPath : undefined;
  const tone = STATE_TONES[state];
  const asking = isAsking(state);
  const statusParts = statusMessage?.parts ?? [];
  // A paused task's error is shown with its pause, and its status only tells its caller to wait.
  const failed = !paused && (cause !== undefined || failures.length > 0);
  if (!asking && !failed && (paused || statusParts.length === 0)) return null;

  // A failure's data part repeats its text, so the parts after the text are collapsed.
  const details = tone === 'bad' && statusParts[0]?.kind === 'text' ? statusParts.slice(1) : [];
  return (
    <Panel title={asking ? 'Waiting for an answer' : tone === 'bad' ? 'What went wrong' : 'Status'} tone={tone}>
      <div class="body stack">
        {failed && (
          <>
            <Failures failures={failures} cause={cause} />
            <h3>What its caller was told</h3>
          </>
        )}
        <Parts
          parts={statusParts.filter((part) => !details.includes(part))}
          plain={tone === 'bad'}
          more={statusMessage?.moreParts}
        />
        {details.length > 0 && <Disclosure summary="Details">{() => <Parts parts={details} />}</Disclosure>}
        {asking && agentPath === undefined && (
          <p class="muted">The answer must come from its caller, through a server that serves this agent.</p>
        )}
      </div>
      {question !== undefined && agentPath !== undefined && (
        <Composer
          drafts={draftsOf(id)}
          question={question}
          send={(message) => answerQuestion(agentPath, id, question, message)}
        />
      )}
    </Panel>
  );
}
