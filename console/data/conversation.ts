import { useEffect } from 'preact/hooks';
import type { Message, Part, StreamResponse } from '../../src/protocol/types.js';
import { Observable, useObserved } from '../observable.js';
import { FOLLOW_UP } from './drafts.js';
import { FollowedTask, type AgentConnection, type OpenStream } from './followed-task.js';
import { asAnswer } from './questions.js';
import { RpcRequest, type Method } from './rpc.js';
import { load, store } from './session-storage.js';

const MAX_KEPT_REQUESTS = 30;
/** If a conversation does not fit in the browser's storage, parts with more characters of JSON than this are left out. */
const LARGE_PART = 100_000;

/** A message that did not continue a task, with the direct reply or the new task that it got. */
export interface Thread {
  /** The message and its direct reply, or the messages that this page has sent to the task. */
  messages: Message[];
  task?: FollowedTask;
}

/** What outlasts a reload. The server has the tasks, but it keeps no direct reply. */
interface Stored {
  contextId?: string;
  threads: { messages: Message[]; taskId?: string }[];
}

const conversations = new Map<string, Conversation>();

/** Returns this tab's conversation with the agent at `path`, and keeps it up to date while the component is shown. */
export function useConversation(path: string, streaming: boolean): Conversation {
  const conversation = conversations.get(path) ?? new Conversation(path, streaming);
  conversations.set(path, conversation);
  conversation.streaming = streaming;
  useObserved(conversation.changes);
  useEffect(() => conversation.watch(), [conversation]);
  return conversation;
}

/** Sends messages to one agent in one context. */
class Conversation implements AgentConnection {
  readonly changes = new Observable(0);
  threads: Thread[];
  /** The latest requests that the server has responded to. */
  requests: RpcRequest[] = [];
  /** The message that is on its way. */
  sending: Message | undefined;
  private contextId: string | undefined;
  private isWatched = false;

  constructor(
    private readonly path: string,
    public streaming: boolean,
  ) {
    const { contextId, threads } = (load(this.storageKey) as Stored | null) ?? { threads: [] };
    this.contextId = contextId;
    this.threads = threads.map(({ messages, taskId }) => ({
      messages,
      task: taskId === undefined ? undefined : new FollowedTask(this, taskId),
    }));
  }

  /** The task that has not ended yet, if there is one. */
  get openTask(): FollowedTask | undefined {
    const task = this.threads.at(-1)?.task;
    return task?.isOver ? undefined : task;
  }

  /** Follows the conversation's tasks until the returned function is called. */
  watch(): () => void {
    this.isWatched = true;
    for (const { task } of this.threads) task?.follow();
    return () => {
      this.isWatched = false;
      for (const { task } of this.threads) task?.stop();
    };
  }

  /** Sends a message, a follow-up, or the answer to the question with this key. It resolves once the agent has it. */
  async send(draft: Message, question: string | undefined): Promise<void> {
    const continued = question === undefined ? undefined : this.threads.at(-1);
    const taskId = continued?.task?.id;
    let message: Message = { ...draft, contextId: this.contextId, taskId };
    this.sending = message;
    this.changed();
    try {
      if (question === FOLLOW_UP) message.metadata = { inReplyTo: null };
      else if (taskId && question) message = await asAnswer(message, taskId, question);
      this.receive(message, await this.open(message), continued);
    } finally {
      this.sending = undefined;
      this.changed();
    }
  }

  /** Begins a new conversation. The tasks of this one carry on. */
  clear(): void {
    for (const { task } of this.threads) task?.stop();
    this.threads = [];
    this.requests = [];
    this.contextId = undefined;
    this.save();
    this.changed();
  }

  request(method: Method, params: object): RpcRequest {
    return new RpcRequest(this.path, method, params, (request) => {
      if (request.received === 1) this.requests = [...this.requests, request].slice(-MAX_KEPT_REQUESTS);
      this.changed();
    });
  }

  changed(): void {
    this.changes.set(this.changes.value + 1);
  }

  private async open(message: Message): Promise<OpenStream> {
    const request = this.streaming
      ? this.request('SendStreamingMessage', { message })
      : this.request('SendMessage', { message, configuration: { returnImmediately: true } });
    const connection = new AbortController();
    const rest = request.results(connection.signal);
    return { first: (await rest.next()).value as StreamResponse, rest, connection };
  }

  private receive(sent: Message, stream: OpenStream, continued: Thread | undefined): void {
    const { first } = stream;
    const thread = continued ?? { messages: [] };
    thread.messages.push(sent);
    if ('task' in first) {
      this.contextId ??= first.task.contextId;
      thread.task ??= new FollowedTask(this, first.task.id);
      thread.task.follow(stream);
      if (!this.isWatched) thread.task.stop();
    } else if ('message' in first) {
      this.contextId ??= first.message.contextId;
      thread.messages.push(first.message);
    }
    if (!continued) this.threads.push(thread);
    this.save();
  }

  private get storageKey(): string {
    return `conversation ${this.path}`;
  }

  private save(): void {
    const stored = (keep: (part: Part) => Part): Stored => ({
      contextId: this.contextId,
      threads: this.threads.map(({ messages, task }) => ({
        taskId: task?.id,
        messages: task ? [] : messages.map((message) => ({ ...message, parts: message.parts.map(keep) })),
      })),
    });
    const small = (part: Part): Part => (JSON.stringify(part).length > LARGE_PART ? leftOut(part) : part);
    store(this.storageKey, ...[(part: Part) => part, small, leftOut].map(stored));
  }
}

function leftOut({ filename = 'A part' }: Part): Part {
  return { text: `${filename} was too large for the browser to keep over a reload.`, mediaType: 'text/plain' };
}
