import { createInterface } from 'node:readline';
import { CallFailed } from '../../client/failure.js';
import type { Client, TaskEvents } from '../../client/types.js';
import { openQuestionId } from '../../protocol/messages.js';
import { isAsking } from '../../protocol/states.js';
import type { Task } from '../../protocol/types.js';
import { Prompt } from '../terminal/prompt.js';
import { note } from '../terminal/screen.js';
import { ChatText } from '../terminal/chat-text.js';
import { UsageError } from '../usage-error.js';
import { classify, reportFailure } from './failures.js';
import type { AgentFlags, TurnFlags } from './flags.js';
import { checkReplyFlags, questionToAnswer } from './in-reply-to.js';
import { Interrupted, interruptible } from './interruptions.js';
import { printResponse } from './output.js';
import { noteOutcome, quote } from './resume.js';
import { Session } from './session.js';
import { watch } from './watch.js';

type ChatFlags = AgentFlags & TurnFlags;

/** `baton chat`. Without a terminal, each line of stdin is a turn, and its result is printed as by `baton send`. */
export async function chat(words: string[], given: ChatFlags): Promise<void> {
  checkReplyFlags(given);
  const interactive = Prompt.available && process.stdout.isTTY;
  if (!interactive && process.stdin.isTTY && words.length === 0) {
    throw new UsageError('The output is not a terminal, so nothing is asked. Give the text, or pipe in lines.');
  }
  // Each turn's JSON is one line.
  const session = new Session({ ...given, stream: given.output === 'json' });
  const client = await interruptible(given.timeout, (signal) => session.connect(signal));
  const conversation = new Conversation(session, client, given, interactive);
  await conversation.findQuestion();
  if (interactive) note(`Talking to ${client.card.name}. Ctrl-D ends the chat.`);

  function report(error: unknown): void {
    if (!interactive || error instanceof Interrupted) throw error;
    reportFailure(error, given);
  }
  for await (const text of turns(words, interactive)) {
    await conversation.send(text).catch(report);
    await conversation.catchUp().catch(report);
  }
  conversation.noteHowToContinue();
}

async function* turns(words: string[], interactive: boolean): AsyncGenerator<string> {
  if (words.length > 0) yield words.join(' ');
  if (interactive) {
    const prompt = new Prompt();
    for (let line = await prompt.ask(); line !== undefined; line = await prompt.ask()) yield line;
  } else if (!process.stdin.isTTY) {
    try {
      for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
        if (line.trim() !== '') yield line.trim();
      }
    } finally {
      process.stdin.destroy();
    }
  }
}

/** Keeps the context id from turn to turn, and the task id while the task waits for an answer. */
class Conversation {
  private contextId: string | undefined;
  private taskId: string | undefined;
  private inReplyTo: string | null | undefined;
  private asking: Task | undefined;
  /** The task that has just refused an answer, because it had gone on. */
  private missed: string | undefined;

  constructor(
    private readonly session: Session,
    private readonly client: Client,
    private readonly flags: ChatFlags,
    private readonly interactive: boolean,
  ) {
    ({ contextId: this.contextId, taskId: this.taskId } = flags);
  }

  /** Ties the first turn to a question now, since it may be typed much later. */
  async findQuestion(): Promise<void> {
    const { client, flags } = this;
    this.inReplyTo = await interruptible(flags.timeout, (signal) => questionToAnswer(client, flags, signal));
  }

  send(text: string): Promise<void> {
    const { client, taskId, contextId, inReplyTo } = this;
    const { metadata, pollInterval } = this.flags;
    return this.show((signal) => client.stream(text, { taskId, contextId, inReplyTo, metadata, pollInterval, signal }));
  }

  /** After an answer that came too late, shows what its task has done since, such as its next question. */
  async catchUp(): Promise<void> {
    const { missed } = this;
    const { pollInterval } = this.flags;
    this.missed = undefined;
    if (missed) await this.show((signal) => this.client.follow(missed, { pollInterval, signal }));
  }

  noteHowToContinue(): void {
    if (this.asking) noteOutcome(this.flags, this.asking);
    else if (this.interactive && this.contextId) note(`To carry on, add: --context-id ${quote(this.contextId)}`);
  }

  private async show(start: (signal: AbortSignal) => TaskEvents): Promise<void> {
    const { session, contextId, flags } = this;
    const asChat = this.interactive && flags.output === 'text' && !flags.verbose;

    await interruptible(flags.timeout, async (signal) => {
      const events = start(signal);
      try {
        const response = await watch(session, events, {
          format: asChat ? new ChatText(this.asking) : undefined,
          onInterrupt: (task) => printResponse(session.flags, { task }),
        });
        if (!asChat) printResponse(session.flags, response);
        if ('message' in response) this.contextId = response.message.contextId ?? contextId;
        else this.rememberTask(response.task);
      } catch (error) {
        if (this.inReplyTo && error instanceof CallFailed && error.reason === 'UNSUPPORTED_OPERATION')
          this.missed = this.taskId;
        // The question stays open only if the answer never reached the agent, so that the user can give it again.
        if (events.task || classify(error, flags).code !== 'A2ACLI_ERR_UNREACHABLE')
          this.taskId = this.inReplyTo = this.asking = undefined;
        this.contextId = events.task?.contextId || contextId;
        throw error;
      }
    });
  }

  private rememberTask(task: Task): void {
    this.contextId = task.contextId || this.contextId;
    this.asking = isAsking(task.status.state) ? task : undefined;
    this.taskId = this.asking?.id;
    this.inReplyTo = openQuestionId(task.status);
    if (!this.asking) noteOutcome(this.flags, task);
  }
}
