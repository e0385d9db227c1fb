import { readData, readFile } from '../../protocol/legacy-readers.js';
import type { Json, Part } from '../../protocol/types.js';
import { isObject } from '../../util/json.js';
import { defined, fieldsOf, hasOnly, lettersOf, metadataOf, textOf, unreadable, type Fields } from './fields.js';

const KNOWN_KIND = /^(file|data|raw|url)?(part)?$|text/;
const FIELDS_BESIDE_CONTENT = ['metadata', 'filename', 'mediaType'];

/**
 * Decodes a part by its content. Returns undefined for one that has nothing in it, and throws for one whose content is
 * of an unknown type. `protoJson` says that the reply has the ProtoJSON form of 0.3, which nests data one level deeper.
 */
export function decodePart(value: unknown, protoJson: boolean): Part | undefined {
  if (typeof value === 'string') return { text: value };
  const given = fieldsOf(value, 'a part');
  // Pydantic writes a part under `root`, unless it is told not to.
  if (isObject(given.root)) return decodePart(given.root, protoJson);
  const kind = lettersOf(given.kind ?? given.type);
  if (!KNOWN_KIND.test(kind)) throw unreadable('a part is of an unknown type', value);

  const fields = isObject(given.file) ? { ...given, ...defined(readFile(fieldsOf(given.file, 'a file'))) } : given;
  // Null is a value of `data`, unless the agent writes null for every unset field.
  if ((value as Fields).data === null && (kind === 'data' || !('text' in (value as Fields)))) fields.data = null;
  const content = contentOf(fields, kind, protoJson, value);
  if (!content) {
    if (hasOnly(fields, FIELDS_BESIDE_CONTENT)) return undefined;
    throw unreadable('a part has no text, data or file', value);
  }
  const { data, metadata } = readData(content.data, fields.metadata);
  return defined(
    Object.assign(content, {
      data: 'data' in content ? ((data ?? null) as Json) : undefined,
      metadata: metadataOf(metadata),
      filename: textOf(fields.filename),
      mediaType: textOf(fields.mediaType ?? fields.mimeType),
    }),
  );
}

function contentOf(fields: Fields, kind: string, protoJson: boolean, part: unknown): Part | undefined {
  const { text, raw, url, data } = fields;
  if (typeof text === 'object') throw unreadable("a part's text must be a string", part);
  // Some agents write an empty string for each unset field, so empty content counts only if there is no other.
  if (text !== undefined && text !== '') return { text: (text as string | number).toString() };
  if (raw) return { raw: base64Of(raw, part) };
  if (typeof url === 'string' && url) return { url };
  if (data !== undefined && (data !== null || (text ?? raw) === undefined)) {
    const nested = protoJson && !kind && isObject(data) && isObject(data.data) && hasOnly(data, ['data']);
    return { data: (nested ? data.data : data) as Json };
  }
  // Go leaves an empty string out of its JSON.
  if (text === '' || (kind === 'text' && hasOnly(fields, [...FIELDS_BESIDE_CONTENT, 'kind', 'type']))) {
    return { text: '' };
  }
  return raw === '' ? { raw } : undefined;
}

/** Returns standard base64, from bytes or from base64 that may be URL-safe, unpadded or broken into lines. */
function base64Of(raw: unknown, part: unknown): string {
  if (Buffer.isBuffer(raw)) return raw.toString('base64');
  if (typeof raw !== 'string' || /[^\w+/=\s-]/.test(raw)) throw unreadable("a file's bytes must be base64", part);
  return Buffer.from(raw, 'base64').toString('base64');
}
