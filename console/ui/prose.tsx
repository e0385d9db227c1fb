import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { CopyButton } from './code.js';
import { renderMarkdown } from './markdown.js';

interface Props {
  text: string;
  readWhole: () => Promise<string>;
  isMarkdown: boolean;
  /** Whether to offer Copy even for text that can be selected just as it was written. */
  copyable?: boolean;
}

/** Shows text that is meant to be read. Rendering drops characters, so the source of Markdown is a click away. */
export function Prose({ text, readWhole, isMarkdown, copyable }: Props): JSX.Element {
  const rendered = useMemo(() => (isMarkdown ? renderMarkdown(text) : undefined), [text, isMarkdown]);
  const [showsSource, setShowsSource] = useState(false);
  return (
    <>
      {rendered && !showsSource ? <div class="prose markdown">{rendered}</div> : <p class="prose">{text}</p>}
      {(rendered ?? copyable) && (
        <div class="cluster">
          <CopyButton text={text} readWhole={readWhole} />
          {rendered && (
            <button onClick={() => setShowsSource(!showsSource)}>{showsSource ? 'Formatted' : 'Source'}</button>
          )}
        </div>
      )}
    </>
  );
}
