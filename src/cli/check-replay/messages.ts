/** What `baton check --replay` and its child process tell each other. */
import type { TaskRecord } from '../../store/contract.js';
import type { FileResult } from '../load-files.js';

export interface LoadRequest {
  files: string[];
  db: string;
}

export interface Loaded {
  files: FileResult[];
  /** The agents in the files, and the local agents that they are known to call. */
  agents: string[];
}

export type Verdict =
  /** A task has `ended` if a live server finished it after it was listed. */
  { outcome: 'fits' | 'ended' } | { outcome: 'mismatch' | 'unknown'; reason: string };

export type ToChild = { load: LoadRequest } | { replay: TaskRecord };

/** `error` is the message of an error that ends the whole check. */
export type FromChild = { loaded: Loaded } | { id: string; verdict: Verdict } | { error: string } | { heartbeat: true };
