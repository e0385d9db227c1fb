import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { AgentCard } from '../../src/protocol/card.js';
import { isAsking, isSettled, isTerminal } from '../../src/protocol/states.js';
import type { Message } from '../../src/protocol/types.js';
import { Conversation, type Exchange } from '../data/conversation.js';
import type { Call } from '../data/rpc.js';
import { count, counted } from '../format.js';
import { useObserved } from '../observable.js';
import { href } from '../router.js';
import { ActionButton } from '../ui/action.js';
import { Code, Disclosure, JsonCode } from '../ui/code.js';
import { Composer, type Example } from '../ui/composer.js';
import { Pill, State } from '../ui/marks.js';
import { Empty, Panel, Problem } from '../ui/page.js';
import { Parts } from '../ui/parts.js';

const MOST_CALLS_SHOWN = 30;

export function TryIt({ path, card, example }: { path: string; card: AgentCard; example?: Example }): JSX.Element {
  const begin = (): Conversation => new Conversation(path, card.capabilities.streaming ?? false);
  const [conversation, setConversation] = useState(begin);
  useObserved(conversation.changes);
  useEffect(() => () => conversation.close(), [conversation]);

  const { exchanges, calls, cut, problem } = conversation;
  const state = conversation.task?.status.state;
  const asking = state !== undefined && isAsking(state);
  const actions = (
    <>
      {cut && <Pill tone="wary">The stream was cut. Re-attaching…</Pill>}
      {state && !isTerminal(state) && <ActionButton act={() => conversation.cancel()}>Cancel task</ActionButton>}
      {exchanges.length > 0 && <button onClick={() => setConversation(begin())}>New conversation</button>}
    </>
  );
  return (
    <div class="column">
      <Panel title="Try it" aside={actions}>
        <div class="transcript" role="log" aria-label="Conversation">
          <div class="body stack">
            {exchanges.length === 0 && (
              <Empty title="Send a message">Write text or data, attach a file, or choose a skill's example.</Empty>
            )}
            {exchanges.map((exchange) => (
              <Turns {...exchange} />
            ))}
            <Problem>{problem}</Problem>
          </div>
        </div>
        <Composer
          verb={asking ? 'Answer' : 'Send'}
          skills={asking ? [] : card.skills}
          example={example}
          blocked={state !== undefined && !isSettled(state)}
          send={(message) => conversation.send(message)}
        />
      </Panel>
      {calls.length > 0 && <Wire calls={calls} />}
    </div>
  );
}

function Turns({ sent, reply, fold }: Exchange): JSX.Element {
  const task = fold?.task;
  const said = task?.history ?? (reply ? [sent, reply] : [sent]);
  const note = task?.status.message;
  const isNews = note && !said.some(({ messageId }) => messageId === note.messageId);
  return (
    <>
      {said.map(turn)}
      {task?.artifacts?.map(({ artifactId, name, parts }) => (
        <div key={artifactId} class="turn">
          <small>{name ?? 'artifact'}</small>
          <Parts parts={parts} />
        </div>
      ))}
      {task && (
        <div class="cluster">
          <State state={task.status.state} />
          {isNews && <Parts parts={note.parts} />}
          <a href={href(['tasks', task.id])}>Open the task</a>
        </div>
      )}
    </>
  );
}

function turn({ role, parts }: Message): JSX.Element {
  return (
    <div class={role === 'ROLE_USER' ? 'turn mine' : 'turn'}>
      <span class="unseen">{role === 'ROLE_USER' ? 'You:' : 'The agent:'}</span>
      <Parts parts={parts} />
    </div>
  );
}

function Wire({ calls }: { calls: Call[] }): JSX.Element {
  const first = Math.max(0, calls.length - MOST_CALLS_SHOWN);
  return (
    <Panel title="On the wire">
      <div class="body stack">
        {calls.slice(first).map((call, index) => (
          <Disclosure
            key={first + index}
            summary={
              <>
                <span class="mono">{call.method}</span> <span class="muted">{counted(call.received, 'response')}</span>
              </>
            }
          >
            {() => (
              <>
                <h3>As curl</h3>
                <Code text={call.curl} />
                <h3>Request</h3>
                <JsonCode value={call.request} />
                <h3>
                  Responses{call.received > call.responses.length && `: the last ${count(call.responses.length)}`}
                </h3>
                <Code text={call.responses.map((each) => JSON.stringify(each, null, 2)).join('\n')} isJson />
              </>
            )}
          </Disclosure>
        ))}
      </div>
    </Panel>
  );
}
