import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { delay } from '../data/request.js';
import { countOf } from '../format.js';
import { ActionButton } from './action.js';

const MAX_SHOWN_CHARACTERS = 40_000;
/** The three capture groups match a key, a string, and any other value. */
const JSON_TOKEN = /("(?:[^"\\]|\\.)*"(?=:))|("(?:[^"\\]|\\.)*"?)|(-?\d[\d.e+-]*|true|false|null)/;
const TOKEN_CLASSES = [undefined, 'key', 'string', 'literal'];

interface CodeProps {
  text: string;
  isJson?: boolean;
  /** Reads the whole text for the Copy button, if `text` is only its start. */
  readWhole?: () => Promise<string>;
}

export function Code({ text, isJson = false, readWhole }: CodeProps): JSX.Element {
  const shown = text.slice(0, MAX_SHOWN_CHARACTERS);
  return (
    <div class="code">
      <pre>
        {isJson
          ? escapeBidiControls(shown)
              .split(/(?<=\n)/)
              .map(jsonLine)
          : shown}
      </pre>
      {text !== shown && (
        <p class="muted">And {countOf(text.length - MAX_SHOWN_CHARACTERS, 'more character')}. Copy has all.</p>
      )}
      <CopyButton text={text} readWhole={readWhole} />
    </div>
  );
}

export function CopyButton({ text, readWhole }: Omit<CodeProps, 'isJson'>): JSX.Element {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    if (!isSecureContext) throw new Error('Browsers let a page copy only over HTTPS. Select the text, or download it.');
    // The clipboard takes a promise, since a browser would refuse a write that came long after the click.
    const whole = Promise.resolve(readWhole?.() ?? text).then((all) => new Blob([all], { type: 'text/plain' }));
    await Promise.all([whole, navigator.clipboard.write([new ClipboardItem({ 'text/plain': whole })])]);
    setCopied(true);
    void delay(1500).then(() => setCopied(false));
  };
  return <ActionButton act={copy}>{copied ? 'Copied' : 'Copy'}</ActionButton>;
}

export function JsonCode({ value }: { value: unknown }): JSX.Element {
  return <Code text={JSON.stringify(value, null, 2)} isJson />;
}

/** Escapes the characters that change the direction of writing, which would reorder the JSON around them. */
function escapeBidiControls(json: string): string {
  return json.replace(/\p{Bidi_Control}/gu, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Highlights one row of JSON. The row is a block, so that it keeps its indent when it wraps. */
function jsonLine(line: string): JSX.Element {
  return (
    <span class="json-line" style={{ '--depth': line.length - line.trimStart().length }}>
      {line.split(JSON_TOKEN).map((token, index) => {
        const kind = TOKEN_CLASSES[index % TOKEN_CLASSES.length];
        return kind && token ? <span class={kind}>{token}</span> : token;
      })}
    </span>
  );
}

/** A `details` element whose content is rendered only while it is open. */
export function Disclosure(props: { summary: ComponentChildren; children: () => ComponentChildren }): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {open && <div class="stack">{props.children()}</div>}
    </details>
  );
}
