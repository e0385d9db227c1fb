/** Says what a part is. The console's page does this too, for the parts that it gets over A2A, so Node's APIs are not used. */
import mime from 'mime';
import type { Part } from '../protocol/types.js';
import type { PartView } from './api.js';

const TEXTUAL = /^text\/|[/+](json|xml|yaml|javascript|x-ndjson)$/;

/** Describes a part, with a preview of up to `maxLength` characters. */
export function describePart(part: Part, maxLength: number): PartView {
  const { raw, url, filename } = part;
  const mediaType = mediaTypeOf(part);
  if (raw !== undefined) {
    const view = { kind: 'file', mediaType, filename, bytes: decodedLength(raw), cut: false } as const;
    if (!isTextual(mediaType)) return view;
    const start = raw.slice(0, Math.ceil(maxLength / 3) * 4);
    return { ...view, preview: decodeText(start), cut: start.length < raw.length };
  }
  const text = url ?? textOf(part);
  const start = { mediaType, filename, preview: text.slice(0, maxLength), cut: text.length > maxLength };
  if (url !== undefined) return { kind: 'link', bytes: 0, ...start };
  const bytes = new TextEncoder().encode(text).length;
  if (part.text === undefined) return { kind: 'data', bytes, ...start };
  return { kind: 'text', bytes, ...start, untyped: !part.mediaType && !filename };
}

/** Returns a text part's text, or a data part's JSON with indents. */
export function textOf({ text, data }: Part): string {
  return text ?? JSON.stringify(data ?? null, null, 2);
}

/** Returns a part's media type in lower case and without parameters. If it has no valid one, the type is inferred. */
export function mediaTypeOf({ mediaType, filename, text, data }: Part): string {
  const given = /^\s*([\w.+-]{1,127}\/[\w.+-]{1,127})\s*(;|$)/.exec(mediaType ?? '')?.[1]?.toLowerCase();
  if (given) return given;
  if (data !== undefined) return 'application/json';
  return mime.getType(filename ?? '') ?? (text === undefined ? 'application/octet-stream' : 'text/plain');
}

/** Returns the name under which a part is saved. One with no name of its own is called `stem`, with an extension. */
export function fileNameOf(part: Part, stem: string): string {
  return part.filename || `${stem}.${mime.getExtension(mediaTypeOf(part)) ?? 'bin'}`;
}

/** Whether a file of this media type holds text. */
export function isTextual(mediaType: string): boolean {
  return TEXTUAL.test(mediaType);
}

/** A part's bytes may be in the URL-safe alphabet, which browsers do not decode. */
export function standardBase64(raw: string): string {
  return raw.replaceAll('-', '+').replaceAll('_', '/');
}

function decodedLength(raw: string): number {
  const padding = raw.endsWith('==') ? 2 : Number(raw.endsWith('='));
  return Math.floor(((raw.length - padding) * 3) / 4);
}

function decodeText(raw: string): string {
  const bytes = Uint8Array.from(atob(standardBase64(raw)), (character) => character.charCodeAt(0));
  return new TextDecoder().decode(bytes);
}
