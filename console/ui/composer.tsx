import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { AgentSkill } from '../../src/protocol/card.js';
import type { Message } from '../../src/protocol/types.js';
import { FOLLOW_UP, type Draft, type Drafts, type Example } from '../data/drafts.js';
import { useObserved } from '../observable.js';
import { useAction } from './action.js';
import { Code, Disclosure } from './code.js';
import { Problem } from './page.js';
import { RoundingNote } from './rounding-note.js';

interface Props {
  drafts: Drafts;
  /** The key of the question that is shown, if the message will answer one, or `FOLLOW_UP`. */
  question?: string;
  skills?: AgentSkill[];
  /** Each new example replaces the text in the box. */
  example?: Example;
  blocked?: boolean;
  send: (message: Message) => Promise<unknown>;
}

/** A form for one message: text or data, and a file. */
export function Composer({ drafts, question, skills = [], example, blocked = false, send }: Props): JSX.Element {
  useObserved(drafts.changes);
  const { draft, unsent } = drafts.under(question);
  const verb = question === undefined ? 'Send' : question === FOLLOW_UP ? 'Follow up' : 'Answer';
  const busy = drafts.sending;
  const box = useRef<HTMLTextAreaElement>(null);
  const edit = (change: Partial<Draft>): void => drafts.edit(question, change);
  const { start, problem } = useAction(() => drafts.send(question, send));

  useLayoutEffect(() => {
    if (!example) return;
    drafts.takeExample(question, example);
    box.current?.focus();
  }, [example]);

  const submit = (event: Event): void => {
    event.preventDefault();
    if (!blocked && !busy) start();
  };
  const submitOnEnter = (event: KeyboardEvent): void => {
    const isNewLine = event.shiftKey || (draft.isData && !event.ctrlKey && !event.metaKey);
    if (event.key === 'Enter' && !isNewLine && !event.isComposing) submit(event);
  };

  return (
    <form class="composer" onSubmit={submit}>
      {unsent && <Unsent {...unsent} />}
      <textarea
        ref={box}
        aria-label={verb === 'Answer' ? 'Your answer' : 'Message'}
        class={draft.isData ? 'mono' : undefined}
        rows={draft.isData ? 6 : 2}
        placeholder={draft.isData ? 'Any JSON. Ctrl+Enter sends it.' : 'Enter sends. Shift+Enter starts a line.'}
        value={draft.text}
        onInput={(event) => edit({ text: event.currentTarget.value })}
        onKeyDown={submitOnEnter}
      />
      <div class="cluster">
        <select
          aria-label="Send as"
          value={draft.isData ? 'data' : 'text'}
          onChange={(event) => edit({ isData: event.currentTarget.value === 'data' })}
        >
          <option value="text">Text</option>
          <option value="data">Data</option>
        </select>
        {skills.length > 0 && (
          <select
            aria-label="Skill"
            value={draft.skill}
            onChange={(event) => edit({ skill: event.currentTarget.value, isExample: false })}
          >
            <option value="">Any skill</option>
            {skills.map(({ id }) => (
              <option key={id} value={id}>
                {id}
              </option>
            ))}
          </select>
        )}
        {draft.file ? (
          <button type="button" class="attached" onClick={() => edit({ file: undefined })}>
            Remove {draft.file.name}
          </button>
        ) : (
          <label class="button">
            Attach a file
            <input
              type="file"
              class="visually-hidden"
              onChange={(event) => edit({ file: event.currentTarget.files?.[0] })}
            />
          </label>
        )}
        <button class="primary" aria-disabled={busy || blocked}>
          {verb}
        </button>
      </div>
      {draft.isData && <RoundingNote json={draft.text} />}
      <Problem>{problem}</Problem>
    </form>
  );
}

function Unsent({ text, file, question }: Draft): JSX.Element {
  const why =
    question === FOLLOW_UP
      ? 'The task asked this while you were writing.'
      : 'The question that you were answering has closed.';
  return (
    <div class="unsent" role="status">
      <Disclosure summary={`${why} See what you had written.`}>
        {() => <Code text={text || (file?.name ?? '')} />}
      </Disclosure>
    </div>
  );
}
