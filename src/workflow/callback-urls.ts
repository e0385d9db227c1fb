/**
 * `$callbackUrl("paid")` in an expression. The URL belongs to the innermost item or round around the expression that
 * has a `receive` step for that signal, or else to the task. So each item's callback reaches that item alone.
 */
import type { ExprNode } from 'jsonata';
import type { StepSource } from './schema.js';
import type { Names, Scope } from './scope.js';
import { suggest } from './suggest.js';

export const CALLBACK_URL = 'callbackUrl';

/** Gives the signals that these steps receive a URL at the depth of `names`. */
export function withSignalsOf(steps: StepSource[] | undefined, names: Names): Names {
  const own = signalsOf(steps).map((signal) => [signal, names.depth] as const);
  return { ...names, signals: new Map([...names.signals, ...own]) };
}

/** Rounds can take turns at one URL. Items cannot, because a callback would go to whichever of them waits first. */
function signalsOf(steps: StepSource[] = []): string[] {
  return steps
    .filter(({ forEach }) => forEach === undefined)
    .flatMap((step) => [step.receive ?? [], signalsOf(step.steps), signalsOf(step.parallel)].flat());
}

export function callbackUrlIn({ handles }: Scope, { signals }: Names): (signal: string) => string | undefined {
  return (signal) => handles[signals.get(signal) ?? 0]?.callbackUrl(signal);
}

/** Throws unless each use among an expression's nodes is a call that names a signal which has a URL there. */
export function checkCallbackUrls(nodes: ExprNode[], { signals, receives }: Names): void {
  for (const use of nodes.filter(({ type, value }) => type === 'variable' && value === CALLBACK_URL)) {
    const [name, ...more] = nodes.find(({ procedure }) => procedure === use)?.arguments ?? [];
    if (name?.type !== 'string' || more.length > 0)
      throw new Error('$callbackUrl takes the name of a signal, in quotes: $callbackUrl("paid").');
    const wanted = String(name.value);
    if (signals.has(wanted)) continue;
    if (receives.some(({ signal }) => signal === wanted))
      throw new Error(`each item of a forEach has its own URL for "${wanted}". Use it inside that forEach.`);
    const hint = signals.size > 0 ? suggest(wanted, signals.keys()) : `Add a step with "receive: ${wanted}".`;
    throw new Error(`no step receives the signal "${wanted}". ${hint}`);
  }
}
