import type { TaskRecord } from '../store/contract.js';
import type { PauseCause } from '../store/entries.js';
import { readTimeline, timelineJsonLines, timelineMermaid, timelineText } from '../timeline/index.js';
import { SetupError } from '../util/setup-error.js';
import { BATON } from './calling/resume.js';
import { openExisting } from './existing-store.js';
import { storeFlag } from './store-flag.js';
import { drained, oneLine, print } from './terminal/screen.js';

export interface LogFlags {
  db?: string;
  output: keyof typeof FORMATS;
}

const FORMATS = { text: timelineText, jsonl: timelineJsonLines, mermaid: timelineMermaid };

const PAUSE_ADVICE: Record<PauseCause, string> = {
  operator: 'Resume it with:',
  mismatch: 'It goes on when a server starts with code that fits its log. To try the running code again:',
  error: 'It goes on when a server starts with a higher version. To try the running code again:',
};

/** `baton log` */
export async function log(id: string, { db, output }: LogFlags): Promise<void> {
  const store = await openExisting(db, { readOnly: true });
  const [timeline, tasks] = await Promise.all([readTimeline(store, id), store.correlated(id)]).finally(() =>
    store.close(),
  );
  if (timeline.length === 0)
    throw new SetupError(`The store has no task or run "${oneLine(id)}". Check the id, and --db.`);
  for (const text of FORMATS[output](timeline)) {
    print(text);
    await drained();
  }
  if (output === 'text') printPauses(tasks, db);
}

/** A paused task's last status is `working`, and other tasks' events may follow its pause, so the end says it again. */
function printPauses(tasks: TaskRecord[], db: string | undefined): void {
  const { flag, caveat } = storeFlag(db);
  for (const { id, agent, pause } of tasks) {
    if (!pause) continue;
    print(`\nTask ${id} of ${agent} is paused, since ${new Date(pause.at).toISOString()}.\n`);
    print(`${PAUSE_ADVICE[pause.cause]}\n  ${BATON} admin resume ${id}${flag}\n`);
  }
  if (caveat && tasks.some(({ pause }) => pause)) print(`${caveat}\n`);
}
