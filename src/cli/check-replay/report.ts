import type { TaskRecord } from '../../store/contract.js';
import type { Verdict } from './messages.js';

const SHOWN = { groups: 20, ids: 3, agents: 10, characters: 600 };
/** A reason may quote a task's own data, so there may be as many reasons as tasks. */
const MAX_GROUPS = 1000;

interface Group {
  heading: string;
  outcome: 'mismatch' | 'unknown';
  reason: string;
  count: number;
  ids: string[];
}

/** Counts the verdicts, and groups the tasks that failed the check by their reason. */
export class Report {
  private readonly counts = { fits: 0, mismatch: 0, unknown: 0 };
  private readonly groups = new Map<string, Group>();
  private readonly otherAgents = new Map<string, number>();

  /** `stored` names the agents that have any task in the store. */
  constructor(
    readonly agents: string[],
    private readonly stored: string[],
  ) {}

  get passed(): boolean {
    return this.counts.mismatch + this.counts.unknown === 0;
  }

  add({ id, agent, version }: TaskRecord, verdict: Verdict): void {
    if (verdict.outcome !== 'ended') this.counts[verdict.outcome]++;
    if (!('reason' in verdict)) return;
    const heading = `"${agent}"${version > 0 ? ` at version ${version}` : ''}`;
    const reason = verdict.reason.slice(0, SHOWN.characters);
    const key = JSON.stringify([heading, reason]);
    const group = this.groups.get(key) ?? { heading, outcome: verdict.outcome, reason, count: 0, ids: [] };
    if (this.groups.size < MAX_GROUPS) this.groups.set(key, group);
    group.count++;
    // Verdicts come in any order. Ids sort by time, so the report names the newest tasks on every run.
    group.ids = [...group.ids, id].sort().reverse().slice(0, SHOWN.ids);
  }

  /** Notes a task whose agent is in none of the files. */
  skip({ agent }: TaskRecord): void {
    this.otherAgents.set(agent, (this.otherAgents.get(agent) ?? 0) + 1);
  }

  lines(): string[] {
    const shown = [...this.groups.values()].sort((a, b) => b.count - a.count).slice(0, SHOWN.groups);
    const others = this.counts.mismatch + this.counts.unknown - sum(shown.map(({ count }) => count));
    const skipped = sum([...this.otherAgents.values()]);
    return [
      ...shown.flatMap(({ heading, outcome, reason, count, ids }) => [
        '',
        `${tasks(count)} of ${heading} ${outcome === 'mismatch' ? 'would not fit' : 'could not be checked'}:`,
        `  ${reason}`,
        `  ${listed(ids, count)}`,
      ]),
      ...(others > 0 ? ['', `${tasks(others, 'more ')} failed the check for other reasons.`] : []),
      '',
      ...(skipped > 0
        ? [`Left out ${tasks(skipped, 'unfinished ')} of other agents: ${names([...this.otherAgents.keys()])}.`]
        : []),
      this.summary(),
    ];
  }

  private summary(): string {
    const { fits, mismatch, unknown } = this.counts;
    const total = fits + mismatch + unknown;
    if (total > 0) {
      const parts = [`${figure(fits)} would fit`, `${figure(mismatch)} would not`];
      if (unknown > 0) parts.push(`${figure(unknown)} could not be checked`);
      return `Checked ${tasks(total, 'unfinished ')}: ${this.passed ? 'all would fit' : parts.join(', ')}.`;
    }
    return this.agents.some((agent) => this.stored.includes(agent))
      ? `Checked 0 tasks: the store has no unfinished task of ${names(this.agents)}.`
      : `Checked 0 tasks: the store has no task of ${names(this.agents)}, finished or not. Is --db the server's store?`;
  }
}

function tasks(count: number, adjective = ''): string {
  return `${figure(count)} ${adjective}task${count === 1 ? '' : 's'}`;
}

function names(agents: string[]): string {
  return listed(
    agents.slice(0, SHOWN.agents).map((agent) => `"${agent}"`),
    agents.length,
  );
}

function listed(shown: string[], total: number): string {
  return shown.join(', ') + (total > shown.length ? ` and ${figure(total - shown.length)} more` : '');
}

function figure(count: number): string {
  return count.toLocaleString('en-US');
}

function sum(counts: number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}
