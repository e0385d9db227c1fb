import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Errand, Status } from './checker/history.js';
import { answerTo, isAsking, isFinal, statusOf, wordsOf } from './checker/reading.js';
import type { Cluster } from './cluster.js';
import type { Dice } from './dice.js';
import { LONG_WAIT, newOrder, type Load } from './orders.js';
import { Refusal, request } from './wire.js';

const TASK_NOT_CANCELABLE = -32002;
const POLL = 200;

/** Sees one message through, as a careful client would: it tries any node until one answers, and notes all it is told. */
export class Caller {
  readonly errand: Errand;
  private readonly manner: 'wait' | 'poll' | 'stream' | 'subscribe';
  /** A signal of its own, since fetch leaves a listener on it for each request. */
  private readonly waiting = new AbortController();
  private id = '';
  private status!: Status;

  constructor(
    private readonly load: Load,
    label: string,
    private readonly dice: Dice,
    private readonly cluster: Cluster,
  ) {
    const order = newOrder(load, label, dice);
    // A workflow's events can be checked only against a full record of them.
    const webhook = order.parts !== undefined || dice.oneIn(2);
    this.errand = { order, webhook, sentAt: Date.now(), acknowledged: 0, views: [], refusals: [], finished: false };
    const manner = dice.pick(['wait', 'poll', 'stream', 'subscribe'] as const);
    this.manner = load.startsWith('cancel') ? 'poll' : load === 'stream' ? 'stream' : manner;
  }

  async run(): Promise<void> {
    try {
      await this.open();
      if (this.load === 'resend') await this.open();
      if (this.load.startsWith('cancel')) await this.cancel();
      while (!isFinal(this.status)) await (isAsking(this.status) ? this.answer() : this.follow());
      if (this.load === 'resend') await this.open();
    } catch (error) {
      if (this.waiting.signal.aborted) return;
      if (!(error instanceof Refusal)) throw error;
      this.note(error);
    }
    this.errand.finished = true;
  }

  giveUp(): void {
    this.waiting.abort();
  }

  private async open(): Promise<void> {
    const { order, webhook } = this.errand;
    const push = webhook && { taskPushNotificationConfig: { url: this.cluster.receiver.urlFor(order.label) } };
    await this.send({ messageId: order.label, parts: [{ data: order }] }, push || {});
    this.errand.acknowledged++;
  }

  private async answer(): Promise<void> {
    const text = answerTo(this.errand.order.label, wordsOf(this.status) ?? '');
    const message = { messageId: text, taskId: this.id, parts: [{ text }] };
    const slow = this.load === 'question' && wordsOf(this.status) === 'question 1' && this.dice.oneIn(3);
    await delay(slow ? LONG_WAIT : this.dice.between(0, 200));
    await this.send(message);
    // By now the next question may be open, and this must not answer it.
    if (this.dice.oneIn(3)) await this.send(message);
  }

  private async cancel(): Promise<void> {
    await delay(this.dice.between(0, 800));
    this.errand.cancel = 'sent';
    try {
      await this.ask('CancelTask', { id: this.id });
    } catch (error) {
      if (!(error instanceof Refusal) || error.code !== TASK_NOT_CANCELABLE) throw error;
      this.errand.cancel = 'too late';
      await this.ask('GetTask', { id: this.id });
    }
  }

  private async follow(): Promise<void> {
    if (this.manner === 'poll') await delay(POLL);
    else {
      try {
        return await this.ask('SubscribeToTask', { id: this.id });
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        this.note(error);
      }
    }
    await this.ask('GetTask', { id: this.id });
  }

  private send(message: object, configuration: object = {}): Promise<void> {
    return this.ask(this.manner === 'stream' ? 'SendStreamingMessage' : 'SendMessage', {
      message: { ...message, role: 'ROLE_USER' },
      configuration: { ...configuration, returnImmediately: this.manner === 'poll' || this.manner === 'subscribe' },
    });
  }

  /** It has no timeout, which would hide a request that hangs. */
  private async ask(method: string, params: object): Promise<void> {
    const { signal } = this.waiting;
    const { order, views } = this.errand;
    for (; ; await delay(50, undefined, { signal })) {
      const serving = this.cluster.nodes.filter((node) => node.serving);
      if (serving.length === 0) continue;
      const url = `${this.dice.pick(serving).url}/agents/${order.parts ? 'flow' : 'worker'}`;
      const view = await request(url, method, params, signal).catch((error: unknown) => {
        if (error instanceof Refusal) throw error;
      });
      if (!view) continue;
      if (!isDeepStrictEqual(view, views.at(-1))) views.push(view);
      const task = view.events[0]?.task;
      if (!task) throw new Refusal(method, 0, `an answer with no task: ${JSON.stringify(view)}`);
      this.id = task.id;
      this.status = statusOf(view.events.findLast(statusOf)) ?? task.status;
      return;
    }
  }

  private note({ method, code, message }: Refusal): void {
    this.errand.refusals.push({ method, code, message });
  }
}
