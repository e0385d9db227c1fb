import type { ComponentChildren, JSX } from 'preact';
import type { Metadata } from '../../src/protocol/types.js';
import type { StoredError } from '../../src/store/entries.js';
import { stackTraceOf } from '../../src/timeline/stack-trace.js';
import { once, usePoll } from '../data/poll.js';
import { Code, Disclosure, JsonCode } from './code.js';
import { Loaded, Panel } from './page.js';

interface Props {
  title: string;
  /** The API path that gives the row's JSON. */
  path: string;
  close: () => void;
  children: ComponentChildren;
}

/** Shows the stored JSON of the row that is selected in a list. */
export function Inspector({ title, path, close, children }: Props): JSX.Element {
  const stored = usePoll<Metadata>(path, once);
  return (
    <Panel title={title} aside={<button onClick={close}>Close</button>}>
      <div class="body stack inspector">
        {children}
        <Loaded from={stored}>{(value) => <Stored value={value} />}</Loaded>
      </div>
    </Panel>
  );
}

/** A stack trace is unreadable as a JSON string, so an entry's error is shown as text. */
function Stored({ value }: { value: Metadata }): JSX.Element {
  // The type and body of a protocol log line matter most, so they come first.
  const json = <JsonCode value={{ type: value.type, body: value.body, ...value }} />;
  const { error } = value as { error?: StoredError };
  if (!error) return json;
  return (
    <>
      <Code text={stackTraceOf(error)} />
      <Disclosure summary="As it is stored">{() => json}</Disclosure>
    </>
  );
}
