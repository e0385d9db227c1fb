import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { pause } from '../data/request.js';
import { counted } from '../format.js';
import { ActionButton } from './action.js';

const MOST_SHOWN = 40_000;
/** Its groups are a key, a string, and any other value. */
const JSON_TOKEN = /("(?:[^"\\]|\\.)*"(?=:))|("(?:[^"\\]|\\.)*"?)|(-?\d[\d.e+-]*|true|false|null)/;
const TOKEN_CLASSES = [undefined, 'key', 'string', 'literal'];

export function Code({ text, isJson = false }: { text: string; isJson?: boolean }): JSX.Element {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    void pause(1500).then(() => setCopied(false));
  };
  const shown = text.slice(0, MOST_SHOWN);
  return (
    <div class="code">
      <pre>
        {isJson
          ? inOrder(shown)
              .split(/(?<=\n)/)
              .map(jsonLine)
          : shown}
      </pre>
      {text !== shown && <p class="muted">And {counted(text.length - MOST_SHOWN, 'more character')}. Copy has all.</p>}
      <ActionButton act={copy}>{copied ? 'Copied' : 'Copy'}</ActionButton>
    </div>
  );
}

export function JsonCode({ value }: { value: unknown }): JSX.Element {
  return <Code text={JSON.stringify(value, null, 2)} isJson />;
}

/** A mark that turns the direction of writing would reorder the JSON around it. Its escape means the same. */
function inOrder(json: string): string {
  return json.replace(/\p{Bidi_Control}/gu, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** A block, so that a line which wraps keeps its indent. */
function jsonLine(line: string): JSX.Element {
  return (
    <span class="json-line" style={{ '--depth': line.length - line.trimStart().length }}>
      {line.split(JSON_TOKEN).map((piece, index) => {
        const kind = TOKEN_CLASSES[index % TOKEN_CLASSES.length];
        return kind && piece ? <span class={kind}>{piece}</span> : piece;
      })}
    </span>
  );
}

/** Its content is drawn only while it is open. */
export function Disclosure(props: { summary: ComponentChildren; children: () => ComponentChildren }): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {open && <div class="stack">{props.children()}</div>}
    </details>
  );
}
