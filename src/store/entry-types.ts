/**
 * The table of log entry types. Each reader of a log asks it which types to load, and switches over them with no
 * default case. So a new type in `entries.ts` does not compile until it has a row here and a case in every reader.
 */
import type { TaskState } from '../protocol/types.js';
import { SetupError } from '../util/setup-error.js';
import type { Entry, EntryType } from './entries.js';

/** Who loads an entry. */
type Reader =
  /** Deterministic replay, when a node resumes the task. */
  | 'replay'
  /** The fold that builds a task, for its history and metadata. */
  | 'history'
  /** The same fold, for its artifacts. */
  | 'artifacts'
  /** The same fold, for progress, of which only the latest shows. */
  | 'progress'
  /** The timeline, for what the task did. */
  | 'timeline'
  /** The timeline, for what passed between the task and its caller. */
  | 'timeline-caller'
  /** The console, for what it keeps in memory of the task that is open. */
  | 'console';

interface EntryTraits<E extends Entry> {
  readers: readonly Reader[];
  /** Followers, webhooks and Kafka are told of it. */
  event: boolean;
  /** The state that it puts its task in. */
  state?(entry: E): TaskState;
  /** The key of the operation that it finishes. */
  finishes?(entry: E): string | undefined;
}

const ownState = ({ state }: { state: TaskState }): TaskState => state;
const ownOperation = ({ op }: { op?: string }): string | undefined => op;

// prettier-ignore
const ENTRY_TYPES: { [Type in EntryType]: EntryTraits<Extract<Entry, { type: Type }>> } = {
  accepted:  { event: true,  readers: ['replay', 'history', 'timeline-caller'], state: () => 'TASK_STATE_SUBMITTED' },
  working:   { event: true,  readers: ['replay', 'progress', 'timeline-caller'], state: () => 'TASK_STATE_WORKING', finishes: ownOperation },
  question:  { event: true,  readers: ['replay', 'history', 'timeline-caller', 'console'], state: ownState },
  answer:    { event: false, readers: ['replay', 'history', 'timeline-caller', 'console'] },
  ended:     { event: true,  readers: ['replay', 'history', 'timeline-caller'], state: ownState },
  artifact:  { event: true,  readers: ['replay', 'artifacts', 'console'], finishes: ownOperation },
  chunk:     { event: true,  readers: ['artifacts', 'console'] },
  noted:     { event: false, readers: ['history'] },
  result:    { event: false, readers: ['replay', 'timeline', 'console'], finishes: ownOperation },
  timer:     { event: false, readers: ['replay', 'timeline'] },
  attempt:   { event: false, readers: ['replay', 'timeline', 'console'] },
  held:      { event: false, readers: ['replay'], finishes: ownOperation },
  call:      { event: false, readers: ['replay', 'timeline', 'console'] },
  executing: { event: false, readers: ['replay'] },
  recovered: { event: false, readers: ['timeline'] },
  cause:     { event: false, readers: ['replay', 'timeline', 'console'] },
  paused:    { event: false, readers: ['replay', 'timeline', 'console'] },
  resumed:   { event: false, readers: ['replay', 'timeline', 'console'] },
  signal:    { event: false, readers: ['replay', 'timeline'] },
  receiving: { event: false, readers: ['replay', 'timeline'] },
  callback:  { event: false, readers: ['replay'] },
  approval:  { event: false, readers: ['replay', 'timeline'] },
  'follow-up': { event: false, readers: ['replay', 'history', 'timeline-caller'] },
  limited:   { event: false, readers: ['replay', 'timeline'] },
  woken:     { event: false, readers: [] },
  inherited: { event: false, readers: ['replay', 'timeline'] },
  tagged:    { event: false, readers: ['timeline'] },
  printed:   { event: false, readers: ['replay'] },
};

const ALL_TYPES = Object.keys(ENTRY_TYPES) as EntryType[];

/** A log holds an entry that this version of Baton does not know. To skip it could repeat or hide work. */
export class UnknownEntry extends SetupError {
  constructor(taskId: string, seq: number, type: unknown) {
    super(
      `Entry ${seq} of the task ${taskId} has the unknown type ${JSON.stringify(type)}. ` +
        'A newer Baton may have written it. Upgrade Baton.',
    );
  }
}

/** The types that any of these readers loads. */
export function typesFor(...readers: Reader[]): EntryType[] {
  return ALL_TYPES.filter((type) => ENTRY_TYPES[type].readers.some((reader) => readers.includes(reader)));
}

/** A driver filters by the known types that are not wanted, so that an unknown one still reaches `parseEntry`. */
export function typesOtherThan(wanted: readonly EntryType[]): EntryType[] {
  return ALL_TYPES.filter((type) => !wanted.includes(type));
}

/** Reads an entry as it is stored, or throws `UnknownEntry`. */
export function parseEntry(taskId: string, seq: number, body: string): Entry {
  const entry = JSON.parse(body) as Entry;
  if (Object.hasOwn(ENTRY_TYPES, entry.type)) return entry;
  throw new UnknownEntry(taskId, seq, entry.type);
}

/** The state that an entry puts its task in, if it is a status. */
export function stateAfter(entry: Entry): TaskState | undefined {
  return traitsOf(entry).state?.(entry);
}

/** Whether followers are told of an entry. */
export function isEvent(entry: Entry): boolean {
  return traitsOf(entry).event;
}

/** The key of the operation that an entry finishes, if it names one. */
export function finishedOperation(entry: Entry): string | undefined {
  return traitsOf(entry).finishes?.(entry);
}

function traitsOf(entry: Entry): EntryTraits<Entry> {
  return ENTRY_TYPES[entry.type];
}
