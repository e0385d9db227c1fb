/** The entries for what reaches a task from outside while it works: signals, follow-ups and decisions on approvals. */
import type { Json, Message, Part } from '../protocol/types.js';

/** What another system or an operator sent to a task. */
export interface Signal {
  /** The body as it was sent, so that a signature can be checked. It is empty if the body is no text. */
  text: string;
  /** The body's JSON, or the fields of its form. */
  data?: Json;
  /** The body's files, or the body itself if it is no text. */
  files: Part[];
  /** The request's headers, with names in lower case. */
  headers: Record<string, string>;
}

/** How an approval was decided. */
export interface Decision {
  approved: boolean;
  /** Who decided, in the form of a caller's id. */
  by: string;
  comment?: string;
}

/** A signal has come. It is unread until a result names it in `read`. */
export interface SignalEntry {
  type: 'signal';
  /** The signal's name, after the path of its scope. */
  name: string;
  signal: Signal;
  /** The operator who sent it. A callback has none. */
  by?: string | undefined;
  /** A retry copied it from its source, so it is older than any that was sent to the retry. */
  kept?: true;
}

/** A message from the caller that answers no question. It is unread until a result names it in `read`. */
export interface FollowUpEntry {
  type: 'follow-up';
  message: Message;
  /** As a signal's. */
  kept?: true;
}

/** The oldest unread signals of one name or, if that is null, the oldest unread follow-ups. */
export interface UnreadCount {
  name: string | null;
  count: number;
  /** The size of their entries as JSON. */
  bytes: number;
}

/** Records that `task.receive` found no signal, and waits for one. It times out at `until`. */
export interface ReceivingEntry {
  type: 'receiving';
  op: string;
  name: string;
  until?: number | undefined;
}

/** Records the URL that `task.callbackUrl` first gave for a signal's name. Whoever has it can send that signal. */
export interface CallbackEntry {
  type: 'callback';
  name: string;
  url: string;
}

/** Asks for an approval. A `result` entry holds the `Decision`, or the timeout at `until`. */
export interface ApprovalEntry {
  type: 'approval';
  op: string;
  parts: Part[];
  scope: string;
  until?: number | undefined;
}

export type IncomingEntry = SignalEntry | FollowUpEntry | ReceivingEntry | CallbackEntry | ApprovalEntry;
