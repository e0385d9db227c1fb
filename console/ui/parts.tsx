/** Shows the parts of messages and artifacts, in the same way wherever they come from. */
import type { ComponentChildren, JSX } from 'preact';
import type { Message } from '../../src/protocol/types.js';
import { readText, type ShownPart } from '../data/parts.js';
import { useSavedFile } from '../data/saved-file.js';
import { countOf, looksLikeData, size } from '../format.js';
import { Code, Disclosure } from './code.js';
import { ExternalLink } from './inline.js';
import { Prose } from './prose.js';

const DOCUMENT = /^(text\/html|application\/xhtml\+xml|image\/svg\+xml)$/;
const RASTER = /^image\/(png|jpeg|gif|webp|avif|bmp)$/;

interface PartProps {
  part: ShownPart;
  /** Text that names no media type is then shown as it was written, and not as Markdown. */
  plain?: boolean;
  /** Text and data then have a size and can be saved, as files always can. */
  asFile?: boolean;
}

interface PartsProps extends Pick<PartProps, 'plain'> {
  parts: ShownPart[];
  /** How many parts were left off the end. */
  more?: number;
}

interface TurnProps extends PartsProps {
  role: Message['role'];
  /** Says who sent the message. */
  label: ComponentChildren;
  children?: ComponentChildren;
}

/** One message of a conversation. */
export function Turn(props: TurnProps): JSX.Element {
  const isCallers = props.role === 'ROLE_USER';
  return (
    <div class={isCallers ? 'turn mine' : 'turn'}>
      {props.label}
      <Parts parts={props.parts} more={props.more} plain={isCallers} />
      {props.children}
    </div>
  );
}

export function Parts({ parts, plain, more }: PartsProps): JSX.Element {
  return (
    <div class="stack">
      {parts.map((part) => (
        <Part part={part} plain={plain} />
      ))}
      {!!more && <p class="muted">And {countOf(more, 'more part')}, which GetTask gives.</p>}
    </div>
  );
}

export function Part({ part: given, plain, asFile = false }: PartProps): JSX.Element {
  const part = useSavedFile(given);
  const { kind, filename, mediaType, cut } = part;
  const isFile = asFile || kind === 'file' || kind === 'link' || !!filename || cut || DOCUMENT.test(mediaType);
  return (
    <div class="stack part">
      {isFile && <About {...part} />}
      <Content part={part} plain={plain} asFile={isFile} />
      {part.savedAt && <ExternalLink url={part.savedAt} />}
      {part.problem && <p class="muted">{part.problem}</p>}
    </div>
  );
}

function About({ kind, filename, mediaType, bytes, download, saveAs }: ShownPart): JSX.Element {
  return (
    <div class="cluster">
      {filename && <span class="mono">{filename}</span>}
      <span class="muted">{kind === 'link' ? 'A link, which the console does not load' : mediaType}</span>
      {download && (
        <>
          <span class="muted">{size(bytes)}</span>
          <a href={download} download={saveAs ?? ''}>
            Download
          </a>
        </>
      )}
    </div>
  );
}

/** An element is keyed by its address, so that nothing is left of a part that has been replaced. */
function Content(props: PartProps): JSX.Element {
  const { kind, mediaType, filename = mediaType, content = '', preview = '', cut, savedAt } = props.part;
  if (kind === 'link') return cut ? <p class="prose mono">{preview}…</p> : <ExternalLink url={preview} />;
  if (savedAt && !content) return <Preview {...props} />;
  const image = <img key={content} src={content} alt={filename} loading="lazy" />;
  if (RASTER.test(mediaType)) return image;
  if (mediaType.startsWith('audio/')) return <audio key={content} src={content} controls preload="none" />;
  if (mediaType.startsWith('video/')) return <video key={content} src={content} controls preload="none" />;
  // Only the server can give a document a policy of its own, under which it may have styles.
  const isServed = !savedAt && !content.startsWith('data:');
  if (!DOCUMENT.test(mediaType) || (!isServed && !mediaType.startsWith('image/'))) return <Preview {...props} />;
  return (
    <>
      {isServed ? <iframe key={content} sandbox="" src={content} title={`${filename}, in a sandbox`} /> : image}
      <Disclosure summary="Source">{() => <Preview {...props} />}</Disclosure>
    </>
  );
}

function Preview({ part, plain, asFile }: PartProps): JSX.Element {
  const { kind, mediaType, preview, cut, untyped, savedAt } = part;
  if (preview === undefined) return <p class="muted">This {savedAt ? 'file' : 'type'} has no preview.</p>;
  const isMarkdown = mediaType === 'text/markdown' || (!!untyped && !plain && !looksLikeData(preview));
  const text = { text: preview, readWhole: () => readText(part) };
  return (
    <>
      {isMarkdown || (kind === 'text' && mediaType === 'text/plain') ? (
        <Prose {...text} isMarkdown={isMarkdown} copyable={asFile} />
      ) : (
        <Code {...text} isJson={/json\b/.test(mediaType)} />
      )}
      {cut && <p class="muted">This is only its start. {savedAt ? 'Download has' : 'Copy and Download have'} all.</p>}
    </>
  );
}
