/** Describes the parts of artifacts and messages with previews of bounded size. */
import type { Artifact, Message, Part } from '../protocol/types.js';
import { digest } from '../util/ids.js';
import type { ArtifactView, MessageView, PartView } from './api.js';
import { describePart, mediaTypeOf, textOf } from './describe-part.js';

const LIMITS = {
  /** The characters in the preview of one part. */
  preview: 20_000,
  /** The characters in all the previews of one task's artifacts, or of one message. */
  previews: 200_000,
  /** The parts that are listed for all the artifacts of one task. */
  parts: 500,
  /** The parts that are listed for a message. */
  messageParts: 20,
};

/** An artifact's parts outlast the changes to the task's other artifacts, so each is hashed only once. */
const digests = new WeakMap<Part, string>();

export interface ArtifactViews {
  artifacts: ArtifactView[];
  /** How many parts were left off the end. */
  moreParts: number;
}

/** Describes a task's artifacts. `path` is the URL path below which their parts are served. */
export function artifactViews(artifacts: Artifact[], path: string): ArtifactViews {
  const left = { ...LIMITS };
  const views = artifacts.slice(0, LIMITS.parts).map(({ artifactId: id, name, description, parts }, artifact) => ({
    id,
    name,
    description: description?.slice(0, LIMITS.preview),
    parts: partViews(parts, left, (part, index) => `${path}/${artifact}/${index}/${digestOf(part)}`),
  }));
  const total = artifacts.reduce((sum, { parts }) => sum + parts.length, 0);
  return { artifacts: views, moreParts: total - (LIMITS.parts - left.parts) };
}

/** Describes a message. `path` is the URL path below which its parts are served. */
export function messageView({ role, parts }: Message, path: string): Omit<MessageView, 'seq' | 'at'> {
  return { role, ...contentView(parts, path, LIMITS.messageParts) };
}

/** Describes the first `most` parts of some content. `path` is the URL path below which its parts are served. */
export function contentView(
  parts: Part[],
  path: string,
  most = LIMITS.parts,
): Pick<MessageView, 'parts' | 'moreParts'> {
  const views = partViews(parts, { ...LIMITS, parts: most }, (_, index) => `${path}/${index}`);
  return { parts: views, moreParts: parts.length - views.length };
}

/** Cuts each part of a status message down to a preview. A file's bytes and all metadata are dropped. */
export function previewParts(parts: Part[]): Part[] {
  return parts.slice(0, LIMITS.messageParts).map((whole) => {
    const part = { ...whole, metadata: undefined };
    if (part.raw !== undefined) return { ...part, raw: '' };
    const text = part.url ?? textOf(part);
    return text.length > LIMITS.preview ? { text: `${text.slice(0, LIMITS.preview)}…` } : part;
  });
}

/** Describes as many parts as `left` allows, and takes them and their previews off it. */
function partViews(parts: Part[], left: typeof LIMITS, pathOf: (part: Part, index: number) => string): PartView[] {
  return parts.slice(0, left.parts).map((part, index) => {
    const isLink = part.url !== undefined;
    const view = describePart(part, isLink ? LIMITS.preview : Math.min(LIMITS.preview, left.previews));
    left.previews = Math.max(left.previews - (view.preview?.length ?? 0), 0);
    left.parts--;
    if (isLink) return view;
    const content = pathOf(part, index);
    return { ...view, content, download: `${content}?download` };
  });
}

function digestOf(part: Part): string {
  const known = digests.get(part) ?? digest(`${mediaTypeOf(part)} ${part.raw ?? textOf(part)}`);
  digests.set(part, known);
  return known;
}
