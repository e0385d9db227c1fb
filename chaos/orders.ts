/** The mixed load: what callers ask for. */
import type { Operation, Order } from './checker/history.js';
import type { Dice } from './dice.js';

/** Over the 5 s after which a waiting task is parked. */
export const LONG_WAIT = 5300;

/** Each caller goes round this list from a place of its own, so all of it is under way from the start. */
export const MIX = [
  'steps',
  'question',
  'stream',
  'workflow',
  'cancel',
  'anything',
  'instant',
  'sleep',
  'resend',
  'steps',
  'cancelled workflow',
  'anything',
] as const;

export type Load = (typeof MIX)[number];

export function newOrder(load: Load, label: string, dice: Dice): Order {
  const step = (): Operation => ({ kind: 'step', ms: dice.between(0, 300) });
  const sleep = (): Operation => ({
    kind: 'sleep',
    ms: load === 'sleep' && dice.oneIn(2) ? LONG_WAIT : dice.between(1, 500),
  });
  const stream = (): Operation => ({ kind: 'stream', ms: dice.between(0, 600), chunks: dice.between(1, 12) });
  const ask = (): Operation => ({ kind: 'ask' });
  const some = (most: number, ...makers: (() => Operation)[]) =>
    Array.from({ length: dice.between(1, most) }, () => dice.pick(makers)());

  switch (load) {
    case 'instant':
      return { label, plan: [] };
    case 'steps':
      return { label, plan: [step(), step(), ...some(8, step)] };
    case 'question':
      return { label, plan: [step(), ask(), ask(), step()] };
    case 'stream':
      return { label, plan: [stream(), ...some(3, step, stream)] };
    case 'sleep':
      return { label, plan: [step(), sleep(), step()] };
    case 'cancel':
      // Nobody answers, so a cancel cannot come too late. Without the question it races the task's end.
      return { label, plan: [...some(3, step, stream), ...(dice.oneIn(3) ? [] : [ask()])] };
    case 'resend':
    case 'anything':
      return { label, plan: some(5, step, step, stream, sleep, ask) };
    case 'workflow':
    case 'cancelled workflow': {
      const part = (id: string) => [id, { label: `${label}.${id}`, plan: some(2, step, stream) }];
      return { label, parts: Object.fromEntries(['first', 'here', 'there'].map(part)) };
    }
  }
}
