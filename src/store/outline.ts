/**
 * An outline lists a log's entries without their content, so that a reader can choose which of them to load.
 *
 * The table has no column for what an entry is about, so a driver returns the start of the entry's JSON. Whatever cannot
 * be told from that is left undefined here, and the reader must then load the entry.
 */
import type { EntryType } from './entries.js';

/** Selects the newest `limit` entries of these types with `after < seq <= through`. */
export interface OutlineRange {
  after: number;
  through: number;
  types: readonly EntryType[];
  limit: number;
}

export interface OutlineEntry {
  seq: number;
  type: EntryType;
  bytes: number;
  /** Whether it is certain to add a message to the task's history. */
  addsMessage: boolean;
  artifactId: string | undefined;
  /** Whether it may add to an artifact, and not replace it. */
  mayAppend: boolean;
  /** Whether chunks may follow it. */
  opensStream: boolean;
}

/** A row that selects `outlineColumns`. */
export interface OutlineRow {
  seq: number;
  type: EntryType;
  bytes: number;
  start: string | null;
  appends: number | boolean | null;
}

/** The SQL for all but `seq`. `find` names the database's function that finds one string in another. */
export function outlineColumns(find: 'instr' | 'strpos'): string {
  // Only an SDK executor appends, and its entries name no operation or step.
  return `type, octet_length(body) AS bytes,
    CASE WHEN type IN ('artifact', 'question', 'ended') THEN substr(body, 1, 1000) END AS start,
    CASE WHEN type = 'artifact' THEN CASE WHEN substr(body, 1, 23) IN ('{"type":"artifact","op"', '{"type":"artifact","ste')
      THEN false ELSE ${find}(body, '"append":true') > 0 END END AS appends`;
}

/**
 * The SQL for an entry's JSON with its artifact emptied. `op` and `step` are written before `artifact`, and the text that
 * is looked for cannot occur in a JSON string. The start is searched first, so that PostgreSQL decompresses no more.
 */
export function bodyWithEmptyArtifact(find: 'instr' | 'strpos'): string {
  const positionIn = (text: string): string => `nullif(${find}(${text}, ',"artifact":{'), 0)`;
  const keys = `substr(body, 1, coalesce(${positionIn('substr(body, 1, 1000)')}, ${positionIn('body')}))`;
  return `CASE WHEN type = 'artifact' THEN ${keys} || '"artifact":{"artifactId":"","parts":[]}}' ELSE body END`;
}

const STRING = String.raw`"(?:[^"\\]|\\.)*"`;
const SIMPLE_FIELDS = String.raw`^\{(?:"\w+":(?:${STRING}|\w+),)*`;
const MESSAGE = new RegExp(String.raw`${SIMPLE_FIELDS}"message":\{`);
const ARTIFACT_ID = new RegExp(String.raw`${SIMPLE_FIELDS}"artifact":\{"artifactId":(${STRING})`);

export function toOutlineEntry({ seq, type, bytes, start, appends }: OutlineRow): OutlineEntry {
  const id = ARTIFACT_ID.exec(start ?? '')?.[1];
  return {
    seq,
    type,
    bytes,
    addsMessage: type === 'accepted' || type === 'answer' || type === 'follow-up' || MESSAGE.test(start ?? ''),
    artifactId: id === undefined ? undefined : (JSON.parse(id) as string),
    mayAppend: Boolean(appends),
    opensStream: start?.startsWith('{"type":"artifact","step"') ?? false,
  };
}
