/**
 * Whose schedules count while nodes run different code, as in a rolling deploy. An agent's row lists the live nodes that
 * serve it. The one with the highest version, and of those the last to start, writes its own schedules into the row.
 * When it goes, the next one does. So a deploy takes effect with its first node, and a rollback with its last.
 */
import type { Agent } from '../../agent/api/define.js';
import { chooseSkill } from '../../agent/api/skills.js';
import { toParts } from '../../protocol/content.js';
import type { OutboxChange } from '../../store/outbox.js';
import type { AgentSchedules, ServingNode, StoredSchedule } from '../../store/schedules.js';
import { CronTimes } from '../../util/cron.js';
import { toMilliseconds } from '../../util/duration.js';
import { versionOf } from '../agent-registry.js';

type Declared = Pick<StoredSchedule, 'definition' | 'settings'>;

/** What one node says of one agent's schedules. */
export class Declaration {
  private readonly declared: Declared[];
  private readonly version: number;
  /** It is kept here, so that a node which was taken for dead does not come back as the last to start. */
  private order: number | undefined;

  constructor(agent: Agent, outboxEntry: OutboxChange | undefined) {
    this.version = versionOf(agent);
    this.declared = (agent.schedules ?? []).map((schedule) => {
      const { id, cron, timezone = 'UTC', overlap = 'skip', missed = 'once', content = '' } = schedule;
      const { skill } = chooseSkill(agent, { message: {}, metadata: { skill: schedule.skill ?? null } });
      const timeout = skill?.timeout === undefined ? undefined : toMilliseconds(skill.timeout, 'timeout');
      return {
        definition: { id, cron, timezone, overlap, missed, parts: toParts(content), skill: skill?.id },
        settings: { version: this.version, timeout, outbox: outboxEntry && [outboxEntry] },
      };
    });
  }

  get hasSchedules(): boolean {
    return this.declared.length > 0;
  }

  /** Gives the row as this node would have it. */
  applyTo(row: AgentSchedules, self: string, live: Set<string>, now: number): AgentSchedules {
    const { version, hasSchedules } = this;
    const nodes = row.nodes.filter(({ id }) => live.has(id));
    if (live.has(self) && !nodes.some(({ id }) => id === self)) {
      const order = this.order ?? Math.max(0, ...row.nodes.map((node) => node.order)) + 1;
      nodes.push({ id: self, version, order, hasSchedules });
    } else this.order ??= nodes.find(({ id }) => id === self)?.order;
    if (decidingNode(nodes)?.id !== self) return { nodes, schedules: row.schedules };
    return { nodes, schedules: this.declared.map((declared) => replace(row.schedules, declared, now)) };
  }
}

function decidingNode(nodes: ServingNode[]): ServingNode | undefined {
  return nodes.toSorted((a, b) => a.version - b.version || a.order - b.order).at(-1);
}

/** A schedule that is new or has changed starts from now, and so never fires for the past. */
function replace(stored: StoredSchedule[], { definition, settings }: Declared, now: number): StoredSchedule {
  const old = stored.find((each) => each.definition.id === definition.id);
  if (old && JSON.stringify(old.definition) === JSON.stringify(definition)) return { ...old, settings };
  return { ...old, definition, settings, nextAt: new CronTimes(definition.cron, definition.timezone).next(now) };
}
