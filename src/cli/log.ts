import { SetupError } from '../protocol/errors.js';
import { sequenceDiagram } from '../runtime/story/mermaid.js';
import { protocolLines, readStory, type Moment } from '../runtime/story/story.js';
import { openExisting } from './existing-store.js';
import { drained, oneLine, print } from './terminal/screen.js';
import { timeline } from './terminal/timeline.js';

export interface LogFlags {
  db?: string;
  output: keyof typeof FORMATS;
}

const FORMATS = {
  text: timeline,
  *jsonl(story: Moment[]): Iterable<string> {
    for (const line of protocolLines(story)) yield `${JSON.stringify(line)}\n`;
  },
  mermaid: (story: Moment[]): Iterable<string> => [sequenceDiagram(protocolLines(story))],
};

/** `baton log` */
export async function log(id: string, { db, output }: LogFlags): Promise<void> {
  const store = await openExisting(db);
  const story = await readStory(store, id).finally(() => store.close());
  if (story.length === 0)
    throw new SetupError(`The store has no task or run "${oneLine(id)}". Check the id, and --db.`);
  for (const text of FORMATS[output](story)) {
    print(text);
    await drained();
  }
}
