import { idsEndingWith, isShortId } from '../admin/queries/blocks.js';
import { readRunningSteps } from '../admin/running-steps.js';
import type { Store, TaskRecord } from '../store/contract.js';
import type { PauseCause } from '../store/entries.js';
import { stepName } from '../timeline/annotations.js';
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
  const read = async () => {
    const whole = await wholeId(store, id);
    const [timeline, tasks] = await Promise.all([readTimeline(store, whole), store.correlated(whole)]);
    return { timeline, tasks, running: output === 'text' ? await describeRunningSteps(store, tasks) : [] };
  };
  const { timeline, tasks, running } = await read().finally(() => store.close());
  if (timeline.length === 0)
    throw new SetupError(`The store has no task or run "${oneLine(id)}". Check the id, and --db.`);
  for (const text of FORMATS[output](timeline)) {
    print(text);
    await drained();
  }
  if (running.length > 0) print(`\n${running.join('')}`);
  if (output === 'text') printPauses(tasks, db);
}

/** A caller may choose a correlation id that looks like a short id, so the text is first taken as it is. */
async function wholeId(store: Store, id: string): Promise<string> {
  if (!isShortId(id) || (await store.correlated(id)).length > 0) return id;
  const ids = await idsEndingWith(store.dialect, id);
  if (ids.length > 1) throw new SetupError(`"${id}" fits several tasks. Choose from: ${ids.join(', ')}.`);
  return ids[0] ?? id;
}

/** A step has no entry until its attempt ends, so the timeline does not show it. */
async function describeRunningSteps(store: Store, tasks: TaskRecord[]): Promise<string[]> {
  const lines: string[] = [];
  for (const task of tasks) {
    for (const { op, attempt, startedAt } of await readRunningSteps(store, task)) {
      const step = `the step ${oneLine(stepName(op))}, attempt ${attempt}`;
      lines.push(`Task ${task.id} of ${task.agent} is running ${step}, since ${new Date(startedAt).toISOString()}.\n`);
    }
  }
  return lines;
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
