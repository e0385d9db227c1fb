import type { ComponentChildren, JSX } from 'preact';
import type { Metadata } from '../../src/protocol/types.js';
import { once, usePoll } from '../data/poll.js';
import { JsonCode } from './code.js';
import { Loaded, Panel } from './page.js';

interface Props {
  title: string;
  /** Where its JSON is. */
  path: string;
  close: () => void;
  children: ComponentChildren;
}

/** What is stored for the row that was chosen in a list. */
export function Inspector({ title, path, close, children }: Props): JSX.Element {
  const stored = usePoll<Metadata>(path, once);
  return (
    <Panel title={title} aside={<button onClick={close}>Close</button>}>
      <div class="body stack inspector">
        {children}
        {/* A line's body says more than its envelope, so it comes first. */}
        <Loaded from={stored}>
          {(value) => <JsonCode value={{ type: value.type, body: value.body, ...value }} />}
        </Loaded>
      </div>
    </Panel>
  );
}
