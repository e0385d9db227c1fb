import type { StepInspector } from '../agent/replay/host.js';
import type { Logger } from '../util/logger.js';
import { CallSites, type CallSite } from './call-sites.js';

interface FirstStep {
  code: string;
  site: CallSite | undefined;
  /** The count of the last step that was compared with it. A replay meets the earlier ones again. */
  compared: number;
}

/**
 * Warns of different steps that have one name in one scope. Two steps differ if their functions read differently. A
 * helper that wraps each body makes them all read the same, so the calls that give the name are compared too.
 */
export function sharedNameInspector(logger: Logger): StepInspector {
  const sites = new CallSites();
  const firstSteps = new Map<string, FirstStep>();
  const warned = new Set<string>();

  return ({ taskId, op, name, source }) => {
    const countAt = op.lastIndexOf('#');
    const key = `${taskId} ${op.slice(0, countAt)}`;
    const count = Number(op.slice(countAt + 1));
    const first = firstSteps.get(key);
    if (first && count <= first.compared) return;
    const code = Function.prototype.toString.call(source).replace(/\s+/g, '');
    const site = sites.findCallWith(name);
    if (!first) {
      firstSteps.set(key, { code, site, compared: count });
      return;
    }
    first.compared = count;
    if (code === first.code && (!site || !first.site || site.text === first.site.text)) return;
    const places = site && first.site && site.place !== first.site.place ? [first.site.place, site.place] : [];
    const pair = JSON.stringify([name, ...places.toSorted()]);
    if (warned.has(pair)) return;
    warned.add(pair);
    logger.warn(
      {},
      `Two different steps are named "${name}"${places.length > 0 ? `, at ${places.join(' and ')}` : ''}. ` +
        'Only their order tells them apart, so after an edit one may get the result of the other. ' +
        'Give each its own name.',
    );
  };
}
