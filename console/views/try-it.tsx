import type { JSX } from 'preact';
import type { AgentRow } from '../../src/admin/api.js';
import type { Message } from '../../src/protocol/types.js';
import { useConversation, type Thread } from '../data/conversation.js';
import { draftsOf, FOLLOW_UP, type Example } from '../data/drafts.js';
import type { FollowedTask } from '../data/followed-task.js';
import { viewsOf } from '../data/parts.js';
import type { RpcRequest } from '../data/rpc.js';
import { count, countOf } from '../format.js';
import { href } from '../router.js';
import { ActionButton } from '../ui/action.js';
import { Code, Disclosure, JsonCode } from '../ui/code.js';
import { Composer } from '../ui/composer.js';
import { Pill, State } from '../ui/inline.js';
import { Empty, Loading, Panel, Problem } from '../ui/page.js';
import { Parts, Turn } from '../ui/parts.js';
import { RoundingNote } from '../ui/rounding-note.js';

type Props = NonNullable<AgentRow['served']> & { example?: Example };

export function TryIt({ path, card, followUps, example }: Props): JSX.Element {
  const conversation = useConversation(path, card.capabilities.streaming ?? false);
  const { threads, requests, sending, openTask } = conversation;
  const question = openTask && (openTask.question ?? (followUps ? FOLLOW_UP : undefined));
  const actions = (
    <>
      {openTask?.disconnected && <Pill tone="warning">The stream was cut. Re-attaching…</Pill>}
      {openTask && <ActionButton act={() => openTask.cancel()}>Cancel task</ActionButton>}
      {threads.length > 0 && !sending && <button onClick={() => conversation.clear()}>New conversation</button>}
    </>
  );
  return (
    <div class="column">
      <Panel title="Try it" aside={actions}>
        <div class="transcript" role="log" aria-label="Conversation">
          <div class="body stack">
            {threads.length === 0 && !sending && (
              <Empty title="Send a message">Write text or data, attach a file, or choose a skill's example.</Empty>
            )}
            {threads.map((thread) => (
              <ThreadView {...thread} />
            ))}
            {sending && (
              <>
                {turn(sending)}
                <small class="sending">Sending…</small>
              </>
            )}
          </div>
        </div>
        {/* After a reload, what was typed can be shown only once the task's question is known. */}
        {(!openTask || openTask.task) && (
          <Composer
            drafts={draftsOf(path)}
            question={question}
            skills={question === undefined ? card.skills : []}
            example={example}
            blocked={openTask && question === undefined}
            send={(message) => conversation.send(message, question)}
          />
        )}
      </Panel>
      {requests.length > 0 && <RequestLog requests={requests} />}
    </div>
  );
}

function ThreadView({ messages, task }: Thread): JSX.Element {
  return task ? <TaskThread followed={task} sent={messages} /> : <>{messages.map(turn)}</>;
}

function TaskThread({
  followed: { task, question, problem },
  sent,
}: {
  followed: FollowedTask;
  sent: Message[];
}): JSX.Element {
  if (!task) return problem ? <Problem>{problem}</Problem> : <Loading />;
  // The server's copy of a message may have rounded numbers, so the one that was sent is shown.
  const asSent = (message: Message): Message =>
    sent.find(({ messageId }) => messageId === message.messageId) ?? message;
  const messages = task.history?.map(asSent) ?? sent;
  const statusMessage = task.status.message;
  const position = messages.findLastIndex(({ messageId }) => messageId === statusMessage?.messageId);
  const isUnlisted = statusMessage && position < 0;
  // The open question comes last, so that no artifact pushes it out of sight.
  const earlier = question === undefined || position < 0 ? messages.length : position;
  return (
    <>
      {messages.slice(0, earlier).map(turn)}
      {task.artifacts?.map(({ artifactId, name, parts }) => (
        <div key={artifactId} class="turn">
          <small>{name ?? 'artifact'}</small>
          <Parts parts={viewsOf(parts, name || 'artifact')} />
        </div>
      ))}
      {messages.slice(earlier).map(turn)}
      <div class="cluster">
        <State state={task.status.state} />
        {isUnlisted && <Parts parts={viewsOf(statusMessage.parts, 'message')} />}
        <a href={href(['tasks', task.id])}>Open the task</a>
      </div>
      <Problem>{problem}</Problem>
    </>
  );
}

function turn({ role, parts }: Message): JSX.Element {
  const label = <span class="visually-hidden">{role === 'ROLE_USER' ? 'You:' : 'The agent:'}</span>;
  return (
    <Turn role={role} label={label} parts={viewsOf(parts, 'message')}>
      {role === 'ROLE_USER' && <RoundingNote json={JSON.stringify(parts.map(({ data }) => data))} />}
    </Turn>
  );
}

function RequestLog({ requests }: { requests: RpcRequest[] }): JSX.Element {
  return (
    <Panel title="On the wire">
      <div class="body stack">
        {requests.map((request) => (
          <Disclosure
            key={request}
            summary={
              <>
                <span class="mono">{request.method}</span>{' '}
                <span class="muted">{countOf(request.received, 'response')}</span>
              </>
            }
          >
            {() => (
              <>
                <h3>As curl</h3>
                <Code text={request.curl} />
                <h3>Request</h3>
                <JsonCode value={request.payload} />
                <h3>
                  Responses
                  {request.received > request.responses.length && `: the last ${count(request.responses.length)}`}
                </h3>
                <Code text={request.responses.map((each) => JSON.stringify(each, null, 2)).join('\n')} isJson />
              </>
            )}
          </Disclosure>
        ))}
      </div>
    </Panel>
  );
}
