/** What followers were told of one task: its caller, its webhook and the Kafka topic. */
import { isDeepStrictEqual } from 'node:util';
import type { Findings } from './findings.js';
import type { Delivery, Event, Task, View } from './history.js';
import { answersOf, groupBy, isAsking, isFinal, orderOf, Picture, stateOf, statusOf } from './reading.js';
import { Script } from './script.js';

export class Feeds {
  /** A workflow has none. Its feeds are held against each other, and against the task. */
  private readonly script: Script | undefined;
  /** Every event of the task, once a webhook or the topic has given them. */
  private record: Event[] | undefined;

  constructor(
    private readonly name: string,
    private readonly task: Task,
    private readonly findings: Findings,
  ) {
    const { plan } = orderOf(task);
    this.script = plan && new Script(plan);
  }

  checkTopic(records: Delivery[]): void {
    const numbers = [...new Set(records.map(({ id }) => Number(id)))];
    if (numbers.some((number, index) => number <= (numbers[index - 1] ?? 0))) {
      this.findings.report('gap or reordering', `${this.name}: the topic has ce_seq ${numbers.join()}`);
    }
    const events = this.checkDeliveries('Kafka', records);
    const answers = events?.flatMap(({ message }) => message ?? []);
    if (answers && !isDeepStrictEqual(answers, answersOf(this.task))) {
      this.findings.report('feeds disagree', `${this.name}: the answers on the topic are not the task's`);
    }
  }

  /** Returns the events without repeats, if they reach the task's end. */
  checkDeliveries(feed: 'webhook' | 'Kafka', deliveries: Delivery[]): Event[] | undefined {
    const about = `${this.name}, ${feed}`;
    const unique = [...groupBy(deliveries, ({ id }) => id)].map(([id, [{ event }, ...repeats]]) => {
      if (repeats.some((repeat) => !isDeepStrictEqual(repeat.event, event))) {
        this.findings.report('feeds disagree', `${about}: two events have the id ${id}`);
      }
      return event;
    });
    this.findings.count(`${feed} events`, unique.length);
    this.findings.count(`${feed} repeats`, deliveries.length - unique.length);

    const events = unique.filter(({ message }) => !message);
    const [opening] = events;
    if (opening && (!opening.task || stateOf(opening.task.status) !== 'SUBMITTED')) {
      this.findings.report('gap or reordering', `${about}: it does not open with the new task`);
    }
    const { status } = new Picture(events);
    if (opening) this.checkFeed(about, events);
    if (!status || !isFinal(status)) {
      this.findings.report('undelivered', `${about}: it stops after ${events.length} events`);
      return undefined;
    }
    if (!isDeepStrictEqual(events, (this.record ??= events))) {
      this.findings.report('feeds disagree', `${this.name}: the webhook and the topic have different events`);
    }
    return unique;
  }

  /** Each view was asked for after the one before had ended, so none may show less. */
  checkViews(views: View[]): void {
    let reached = 0;
    for (const { events, stream } of views) {
      const about = `${this.name}, ${stream ? 'a stream' : 'a response'}`;
      this.findings.count(stream ? 'stream events' : 'responses', events.length);
      if (stream === 'cut') this.findings.count('streams that broke off');

      const place = this.checkFeed(about, events);
      const opening = events[0]?.task;
      if (this.script && opening && place !== undefined) {
        const shown = this.script.statusesUpTo(this.script.placeOfStatus(opening));
        if (shown < reached) this.findings.report('uncommitted', `${about}: it shows less than the caller had seen`);
        reached = this.script.statusesUpTo(place);
      }
      const { status } = new Picture(events);
      if (stream === 'ended' && !(status && (isFinal(status) || isAsking(status)))) {
        this.findings.report('gap or reordering', `${about}: the server ended it early, with no error`);
      }
      this.checkAgainstRecord(about, events);
    }
  }

  /** Returns the place in the script that the feed reached. */
  private checkFeed(about: string, events: Event[]): number | undefined {
    const endings = events.flatMap((event) => statusOf(event) ?? []).filter(isFinal);
    if (endings.length > 1 || endings.some((status) => !isDeepStrictEqual(status, this.task.status))) {
      const states = endings.map(stateOf).join(' and ');
      this.findings.report('two endings', `${about}: it ends as ${states}, the task as ${stateOf(this.task.status)}`);
    } else if (endings.length > 0 && !new Picture(events).equals(new Picture([{ task: this.task }]))) {
      this.findings.report('feeds disagree', `${about}: its events do not add up to the task`);
    }
    const outcome = this.script?.follow(events);
    if (typeof outcome !== 'string') return outcome;
    this.findings.report('gap or reordering', `${about}: ${outcome}`);
    return undefined;
  }

  /** A view must be the task as it was after some event, and then the very events that came next. */
  private checkAgainstRecord(about: string, events: Event[]): void {
    const { record } = this;
    if (!record) return;
    const [shown, later, picture] = [new Picture(events.slice(0, 1)), events.slice(1), new Picture()];
    const starts = record.flatMap((event, index) => (picture.apply(event), picture.equals(shown) ? index + 1 : []));
    if (starts.length === 0) {
      this.findings.report('uncommitted', `${about}: the task was never as it shows`);
    } else if (!starts.some((start) => isDeepStrictEqual(later, record.slice(start, start + later.length)))) {
      this.findings.report('gap or reordering', `${about}: its events are not those that were delivered`);
    }
  }
}
