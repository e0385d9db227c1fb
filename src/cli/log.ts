import { readTimeline, timelineJsonLines, timelineMermaid, timelineText } from '../timeline/index.js';
import { SetupError } from '../util/setup-error.js';
import { openExisting } from './existing-store.js';
import { drained, oneLine, print } from './terminal/screen.js';

export interface LogFlags {
  db?: string;
  output: keyof typeof FORMATS;
}

const FORMATS = { text: timelineText, jsonl: timelineJsonLines, mermaid: timelineMermaid };

/** `baton log` */
export async function log(id: string, { db, output }: LogFlags): Promise<void> {
  const store = await openExisting(db, { readOnly: true });
  const timeline = await readTimeline(store, id).finally(() => store.close());
  if (timeline.length === 0)
    throw new SetupError(`The store has no task or run "${oneLine(id)}". Check the id, and --db.`);
  for (const text of FORMATS[output](timeline)) {
    print(text);
    await drained();
  }
}
