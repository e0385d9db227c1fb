/** What has been typed into a message box. It outlasts the box, and its text outlasts a reload. */
import type { Message } from '../../src/protocol/types.js';
import { looksLikeData } from '../format.js';
import { Observable } from '../observable.js';
import { toMessage, type Contents } from './draft-message.js';
import { load, store } from './session-storage.js';

export interface Example {
  text: string;
  skill: string;
}

export interface Draft extends Contents {
  /** The key of the question that this was written for. It is never shown under another, nor sent to one. */
  question?: string;
  /** Set if an example chose the skill, which then goes when the text is replaced. */
  isExample?: boolean;
}

/** Stands for a question's key while the box is under a task that works, and takes follow-ups. */
export const FOLLOW_UP = 'follow-up';

const known = new Map<string, Drafts>();

/** Returns the drafts of one agent's conversation, or of one task's page. */
export function draftsOf(name: string): Drafts {
  const drafts = known.get(name) ?? new Drafts(`draft ${name}`);
  known.set(name, drafts);
  return drafts;
}

/** Each method takes the key of the question that the box is under, if it is under one. */
export class Drafts {
  readonly changes = new Observable(0);
  private draft: Draft;
  /** A draft whose question closed before it was sent. */
  private unsent: Draft | undefined;
  private inFlight: Draft | undefined;
  /** The question that was last answered from here. It may still be shown for a moment. */
  private answered: string | undefined;

  constructor(private readonly key: string) {
    this.draft = (load(key) as Draft | null) ?? newDraft();
  }

  get sending(): boolean {
    return this.inFlight !== undefined;
  }

  /** Returns what the box holds, and what was written for a question that has closed. */
  under(question: string | undefined): { draft: Draft; unsent: Draft | undefined } {
    const { draft, unsent } = this;
    if (draft.question === undefined || draft.question === question) return { draft, unsent };
    // A follow-up that its task did not wait for can open the next task.
    if (draft.question === FOLLOW_UP && question === undefined) return { draft, unsent };
    return { draft: newDraft(), unsent: isEmpty(draft) ? unsent : draft };
  }

  edit(question: string | undefined, change: Partial<Draft>): void {
    const { draft, unsent } = this.under(question);
    // Once an answer is on its way, new text is meant for whatever comes next.
    const isAnswered = this.sending || question === this.answered;
    const endsExample = draft.isExample && isReplaced(draft.text, change.text ?? draft.text);
    const kept = endsExample ? { ...draft, skill: '', isExample: false } : draft;
    this.unsent = unsent;
    this.set({ ...kept, ...change, question: isAnswered ? undefined : question });
  }

  takeExample(question: string | undefined, { text, skill }: Example): void {
    this.edit(question, { text, skill, isData: looksLikeData(text), isExample: true });
  }

  /** Empties the box at once, so that the next message can be typed. If the send fails, the draft is put back. */
  async send(question: string | undefined, send: (message: Message) => Promise<unknown>): Promise<void> {
    const draft = { ...this.under(question).draft, question };
    // An answer goes to a task whose skill has been chosen.
    const message = toMessage(question === undefined ? draft : { ...draft, skill: '' });
    this.inFlight = draft;
    this.unsent = undefined;
    this.set(newDraft());
    try {
      await send(await message);
      if (question !== FOLLOW_UP) this.answered = question;
    } catch (error) {
      this.draft = joined(draft, this.draft);
      throw error;
    } finally {
      this.inFlight = undefined;
      this.set(this.draft);
    }
  }

  private set(draft: Draft): void {
    this.draft = draft;
    // A reload cuts off a send, which has then failed as far as the page knows.
    store(this.key, { ...(this.inFlight ? joined(this.inFlight, draft) : draft), file: undefined });
    this.changes.set(this.changes.value + 1);
  }
}

function newDraft(): Draft {
  return { messageId: crypto.randomUUID(), text: '', skill: '', isData: false };
}

function isEmpty({ text, file }: Draft): boolean {
  return text.trim() === '' && !file;
}

function joined(first: Draft, second: Draft): Draft {
  return { ...first, text: [first.text, second.text].filter(Boolean).join('\n'), file: first.file ?? second.file };
}

/** Whether one change to a text has removed most of it, as typing over it does and correcting a word does not. */
function isReplaced(before: string, after: string): boolean {
  let start = 0;
  while (start < before.length && before[start] === after[start]) start++;
  let kept = start;
  for (let end = -1; kept < before.length && before.at(end) === after.at(end); end--) kept++;
  return kept < before.length / 2;
}
