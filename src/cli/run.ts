/** `baton run`: starts a node with no server, which works only on the tasks of one run. */
import { Console } from 'node:console';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Agent } from '../agent/api/define.js';
import { startNode } from '../node/index.js';
import { ProtocolError } from '../protocol/errors.js';
import { isAsking, isTerminal, stateName } from '../protocol/states.js';
import type { SendMessageResponse, Task } from '../protocol/types.js';
import { readOpenQuestion } from '../runtime/continuing.js';
import type { Store, TaskRecord } from '../store/contract.js';
import { openStore } from '../store/index.js';
import { newId } from '../util/ids.js';
import { SetupError } from '../util/setup-error.js';
import { Loader } from '../workflow/index.js';
import { BATON, inReplyToFlag, quote } from './calling/resume.js';
import { resolveDb, openExisting } from './existing-store.js';
import { processLogger, stopSignal } from './process-handlers.js';
import { LocalCaller } from './local-caller.js';
import type { PartFlags } from './part-flags.js';
import { packageExports } from './package-exports.js';
import { readMessage } from './read-message.js';
import { RunPauses } from './run-pauses.js';
import { RunWaits } from './run-waits.js';
import { storeFlag } from './store-flag.js';
import { exit, note, oneLine, print } from './terminal/screen.js';
import { messageText, taskText } from './terminal/text.js';
import { UsageError } from './usage-error.js';

/** How long a stop waits for running steps to finish and for cancels to be sent. */
const SHUTDOWN_GRACE_MS = 5000;

export interface RunFlags extends PartFlags {
  db?: string;
  resume?: string;
  inReplyTo?: string;
  output: 'text' | 'json';
}

export async function run(file: string, words: string[], flags: RunFlags): Promise<never> {
  // What an agent logs must not spoil the JSON.
  if (flags.output === 'json') globalThis.console = new Console(process.stderr);
  const logger = await processLogger();
  const content = await readMessage(words, flags);
  if (flags.inReplyTo !== undefined && (flags.resume === undefined || !content))
    throw new UsageError('--in-reply-to needs a task and an answer. Add --resume and a message.');
  const agent = await new Loader(packageExports).load(file);
  const store = await (flags.resume === undefined
    ? openStore(await resolveDb(flags.db), { onProgress: console.error })
    : openExisting(flags.db));

  let signal: NodeJS.Signals | undefined;
  let outcome: SendMessageResponse;
  let pauseNotes: string[];
  const needsServer = new AbortController();
  try {
    const resumed = flags.resume === undefined ? undefined : await resumable(store, flags.resume, agent, !!content);
    // The node may time this question out, and ask the next, before it takes the answer.
    const inReplyTo = resumed && (flags.inReplyTo ?? (await questionOf(store, resumed)));
    const { id = newId(), correlationId = id } = resumed ?? {};
    const pauses = new RunPauses(store, { id, correlationId });
    const waits = new RunWaits(store, flags.db);
    if (resumed && !isTerminal(resumed.state)) {
      await pauses.resume();
      await waits.explainOpen(correlationId);
    }
    const stopped = Promise.race([
      stopSignal().then((name) => (signal = name)),
      pauses.paused,
      once(needsServer.signal, 'abort'),
    ]);
    const node = await startNode({
      store,
      agents: [agent],
      logger,
      onlyCorrelationId: correlationId,
      observer: pauses,
      onNeedsServer: (problem) => needsServer.abort(problem),
    });
    node.services.feed.observe(waits);
    const access = { agent, caller: { id: resumed?.owner ?? 'local' } };
    try {
      outcome = await new LocalCaller(node, access).runTask(resumed?.id, content, inReplyTo, stopped);
      if (signal) note('Stopping. Signal again to stop at once.');
    } finally {
      await node.stop(SHUTDOWN_GRACE_MS);
    }
    // The task is read again, because it may have progressed during the shutdown.
    if ('task' in outcome) outcome = { task: await node.runtime.get(access, outcome.task.id) };
    pauseNotes = await pauses.describe();
  } catch (error) {
    throw error instanceof ProtocolError ? new SetupError(error.message) : error;
  } finally {
    await store.close();
  }

  if (flags.output === 'json')
    print(`${JSON.stringify('task' in outcome ? outcome.task : outcome.message, null, 2)}\n`);
  else print('task' in outcome ? taskText(outcome.task) : messageText(outcome.message));
  if ('message' in outcome || outcome.task.status.state === 'TASK_STATE_COMPLETED') return exit(0);
  noteNextCommand(file, flags, outcome.task, {
    pauseNotes,
    needsServer: needsServer.signal.reason as string | undefined,
  });
  return exit(signal ? 128 + constants.signals[signal] : 1);
}

async function resumable(store: Store, id: string, agent: Agent, answering: boolean): Promise<TaskRecord> {
  const task = await store.get(id);
  if (!task) throw new SetupError(`The store has no task "${oneLine(id)}". Check the id, and --db.`);
  if (task.agent !== agent.name) {
    throw new SetupError(`That task belongs to "${task.agent}", not to "${agent.name}". Name the file that began it.`);
  }
  if (task.version > (agent.version ?? 0) && !isTerminal(task.state)) {
    throw new SetupError(
      `That task is of version ${task.version}, and the file is older. Name a file of that version or higher.`,
    );
  }
  if (answering && !isAsking(task.state) && !agent.followUps) {
    throw new SetupError(`That task is ${stateName(task.state)}, and asks nothing. Resume it without a message.`);
  }
  return task;
}

/** The id of the open question. A message to a task that is not asking is a follow-up, which has null. */
async function questionOf(store: Store, task: TaskRecord): Promise<string | null | undefined> {
  return isAsking(task.state) ? (await readOpenQuestion(store, task))?.message?.messageId : null;
}

function noteNextCommand(
  file: string,
  { db }: RunFlags,
  task: Task,
  { pauseNotes, needsServer }: { pauseNotes: string[]; needsServer: string | undefined },
): void {
  const { id } = task;
  const { state } = task.status;
  const { flag: store, caveat } = storeFlag(db);
  const resume = `  ${BATON} run ${quote(file)}${store} --resume ${id}`;
  if (isTerminal(state)) {
    note(`The task ended as ${stateName(state)}. Read its timeline with:`);
    note(`  ${BATON} log ${id}${store}`);
  } else if (needsServer) {
    note(`The task cannot go on here: ${needsServer}, and baton run has none.`);
    note('Nothing is lost. A server on the same store carries on with it:');
    note(`  ${BATON} serve ${quote(file)}${store}`);
  } else if (pauseNotes.length > 0) {
    for (const line of pauseNotes) note(line);
    note('Nothing is lost. Read the timeline, fix the cause, and carry on with:');
    note(`  ${BATON} log ${id}${store}`);
    note(resume);
  } else if (isAsking(state)) {
    note('The task is waiting for an answer. Give it with:');
    note([resume, "--text 'YOUR ANSWER'", ...inReplyToFlag(task)].join(' '));
  } else {
    note('The task is not finished. Carry on with:');
    note(resume);
  }
  if (caveat) note(caveat);
}
