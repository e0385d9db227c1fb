import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { TaskDetail } from '../../src/admin/api.js';
import { useMessages } from '../data/log.js';
import { count, dateTime } from '../format.js';
import { Panel, Problem } from '../ui/page.js';
import { Turn } from '../ui/parts.js';

const SHOWN_AT_A_TIME = 50;

/** What passed between a task and its caller, but for the current status, which the top of the page shows. */
export function Messages({ id, statusSeq, statusMessage }: TaskDetail): JSX.Element {
  const { rows, problem } = useMessages(id, statusSeq);
  const [shown, setShown] = useState(SHOWN_AT_A_TIME);
  const messages = rows.filter(({ seq }) => seq !== statusMessage?.seq);
  return (
    <Panel title="Messages">
      <div class="body stack">
        {messages.slice(0, shown).map(({ role, parts, moreParts, at }) => (
          <Turn
            role={role}
            label={<small>{`${role === 'ROLE_USER' ? 'The caller' : 'The agent'}, ${dateTime(at)}`}</small>}
            parts={parts}
            more={moreParts}
          />
        ))}
        {messages.length > shown && (
          <button onClick={() => setShown(shown + SHOWN_AT_A_TIME)}>
            Show later messages ({count(messages.length - shown)})
          </button>
        )}
        <Problem>{problem}</Problem>
      </div>
    </Panel>
  );
}
