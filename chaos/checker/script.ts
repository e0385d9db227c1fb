/**
 * A plan fixes its task's events, so a feed can be checked with no other feed to compare it to. There are two freedoms:
 * a cancel or a failure may end the task anywhere, and a streaming step that was cut short starts its artifact afresh.
 */
import type { Event, Operation, Status, Task } from './history.js';
import { answersOf, isFinal, stateOf, statusOf, textOf, wordsOf } from './reading.js';

/** A chunk is `STEP/TOKEN/NUMBER;`. This finds the last of a text. */
const CHUNK = /(\d+)\/([^/;]+)\/(\d+);$/;

function linesOf(operation: Operation, step: number): string[] {
  if (operation.kind === 'ask') return [`INPUT_REQUIRED question ${step}`, 'WORKING'];
  if (operation.kind !== 'stream') return [];
  return [...Array.from({ length: operation.chunks }, (_, number) => `chunk ${step}.${number}`), 'last chunk'];
}

function statusLine(status: Status): string {
  const words = isFinal(status) ? undefined : wordsOf(status);
  return words ? `${stateOf(status)} ${words}` : stateOf(status);
}

function chunkIn(text: string): { line: string; step: string; token: string; first: boolean } | undefined {
  const [, step, token, number] = CHUNK.exec(text) ?? [];
  return step && token ? { line: `chunk ${step}.${number}`, step, token, first: number === '0' } : undefined;
}

export class Script {
  private readonly lines: string[];

  constructor(plan: Operation[]) {
    const middle = plan.flatMap((operation, step) => [...linesOf(operation, step), `WORKING done ${step}`]);
    this.lines = ['SUBMITTED', 'WORKING', ...middle, 'result', 'COMPLETED'];
  }

  /** The line of the task's status. A bare "working" comes once at the start, and once for each answer. */
  placeOfStatus(task: Task): number {
    if (isFinal(task.status)) return this.lines.length - 1;
    const line = statusLine(task.status);
    const places = this.lines.flatMap((each, place) => (each === line ? place : []));
    return places[line === 'WORKING' ? answersOf(task).length : 0] ?? -1;
  }

  /** Follows a feed that opens with its task. Returns the place that it reached, or what was wrong. */
  follow([opening, ...events]: Event[]): number | string {
    if (!opening?.task) return 'it does not open with the task';
    let place = this.placeOfStatus(opening.task);
    if (place < 0) return `the plan has no "${statusLine(opening.task.status)}"`;

    const chunks = (opening.task.artifacts ?? []).flatMap((artifact) => chunkIn(textOf(artifact)) ?? []);
    const open = chunks.find(({ line }) => this.lines.indexOf(line) > place);
    if (open) place = this.lines.indexOf(open.line);
    let token = open?.token;

    for (const [index, event] of events.entries()) {
      const { artifact, append = false, lastChunk } = event.artifactUpdate ?? {};
      const [status, chunk] = [statusOf(event), artifact && chunkIn(textOf(artifact))];
      const other = artifact?.artifactId === 'result' ? 'result' : lastChunk ? 'last chunk' : 'something else';
      const line = status ? statusLine(status) : (chunk?.line ?? other);
      // A task does not show whether an artifact has had its last chunk.
      if (index === 0 && this.lines[place + 1] === 'last chunk' && line.startsWith('WORKING')) place++;

      const previous = this.lines[place] as string;
      if (place === this.lines.length - 1) return `"${line}" came after the end`;
      if (chunk && (append === chunk.first || (append && chunk.token !== token))) {
        return `"${line}" does not belong to the text before it`;
      }
      token = chunk?.token;
      if (line === 'CANCELED' || line === 'FAILED') place = this.lines.length - 1;
      else if (chunk?.first && previous.startsWith(`chunk ${chunk.step}.`)) place = this.lines.indexOf(line);
      else if (line !== this.lines[++place]) return `"${line}" came after "${previous}"`;
    }
    return place;
  }

  /** How far a place is in statuses, which unlike chunks never go back. */
  statusesUpTo(place: number): number {
    return this.lines.slice(0, place + 1).filter((line) => /^[A-Z]/.test(line)).length;
  }
}
