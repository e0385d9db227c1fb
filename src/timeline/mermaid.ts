import { printable } from '../util/printable.js';
import { isWaitOrArrival, type Annotation } from './annotation.js';
import { describeLine } from './describe.js';
import { isFromCallee, type ProtocolLine } from './lines.js';
import { partiesOf, type TimelineEvent } from './timeline.js';
import { truncate } from './truncate.js';

const MAX_LABEL_LENGTH = 80;

/** The annotations that explain a gap between the arrows, or arrows that are missing. */
const NOTED: Annotation['kind'][] = ['accepted', 'kept', 'paused', 'resumed', 'retried'];

/** A note on one party, or an arrow between two. */
interface Note {
  parties: string[];
  text: string;
}

/** Formats a timeline as a Mermaid sequence diagram. */
export function timelineMermaid(timeline: TimelineEvent[]): Iterable<string> {
  const rows = timeline.flatMap((event): (ProtocolLine | Note)[] => {
    if ('line' in event) return [event.line];
    const { kind, text } = event.annotation;
    const shown = NOTED.includes(kind) || isWaitOrArrival(event.annotation);
    return shown ? [{ parties: partiesOf(event), text: `${kind} ${text}` }] : [];
  });
  return [sequenceDiagram(rows)];
}

/** Draws an arrow for each message. A timeout, a retry and a reroute are notes over both parties. */
export function sequenceDiagram(rows: (ProtocolLine | Note)[]): string {
  const namesOf = (row: ProtocolLine | Note): string[] =>
    'parties' in row ? row.parties : [row.sender, row.recipient];
  const aliases = new Map(Array.from(new Set(rows.flatMap(namesOf)), (name, index) => [name, `p${index + 1}`]));
  const participants = Array.from(aliases, ([name, alias]) => `participant ${alias} as ${label(name)}`);
  const messages = rows.map((row) => {
    const [from, to] = namesOf(row).map((name) => aliases.get(name)) as [string, string];
    if ('parties' in row)
      return `${row.parties.length > 1 ? `${from}->>${to}` : `Note over ${from}`}: ${label(row.text)}`;
    const { verb, detail } = describeLine(row);
    if (!row.type.startsWith('task_')) return `Note over ${from},${to}: ${label(`${verb} ${detail}`)}`;
    return `${from}${isFromCallee(row) ? '-->>' : '->>'}${to}: ${label(`${verb} ${detail}`)}`;
  });
  return `${['sequenceDiagram', ...participants, ...messages].join('\n  ')}\n`;
}

/** Escapes text for a diagram. Any character that might be Mermaid syntax, a directive or markup becomes an entity. */
function label(text: string): string {
  return printable(truncate(text, MAX_LABEL_LENGTH)).replace(
    /[^\p{L}\p{M}\p{N} .,_/()?!'…-]/gu,
    (character) => `#${character.codePointAt(0) as number};`,
  );
}
