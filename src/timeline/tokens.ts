/** The tokens that calls of models used. The console's page imports this file too. */
import type { Entry, TokenUsage } from '../store/entries.js';

export interface TokenCount {
  calls: number;
  inputTokens: number;
  outputTokens: number;
}

/** The tokens of several calls: in all, and for each model in the order of its first call. */
export interface TokenTotal extends TokenCount {
  models: (TokenCount & { model: string })[];
}

/** The tokens that an entry's own task paid for. A result that a retry kept was paid for by the task that it retries. */
export function usageOf(entry: Entry): TokenUsage | undefined {
  return entry.type === 'result' && !entry.kept ? entry.usage : undefined;
}

export class TokenSum {
  private readonly byModel = new Map<string, TokenTotal['models'][number]>();

  /** It is undefined until a call has been added. */
  get total(): TokenTotal | undefined {
    const models = [...this.byModel.values()];
    if (models.length === 0) return undefined;
    const sum = (field: keyof TokenCount): number => models.reduce((total, each) => total + each[field], 0);
    return { calls: sum('calls'), inputTokens: sum('inputTokens'), outputTokens: sum('outputTokens'), models };
  }

  add(entry: Entry): void {
    const usage = usageOf(entry);
    if (!usage) return;
    const { model } = usage;
    const { calls = 0, inputTokens = 0, outputTokens = 0 } = this.byModel.get(model) ?? {};
    this.byModel.set(model, {
      model,
      calls: calls + 1,
      inputTokens: inputTokens + usage.inputTokens,
      outputTokens: outputTokens + usage.outputTokens,
    });
  }
}

/** As in `1,200 tokens in, 35 out (gpt-5)`. */
export function describeUsage(usage: TokenUsage): string {
  return `${inAndOut(usage)} (${usage.model})`;
}

/** As in `2,400 tokens in, 70 out, over 2 calls (gpt-5)`. Several models each have their share. */
export function describeTotal(total: TokenTotal): string {
  const { calls, models } = total;
  const shares = models.map((each) => (models.length === 1 ? each.model : `${each.model}: ${inAndOut(each)}`));
  return `${inAndOut(total)}, over ${calls} ${calls === 1 ? 'call' : 'calls'} (${shares.join('; ')})`;
}

function inAndOut({ inputTokens, outputTokens }: Omit<TokenCount, 'calls'>): string {
  return `${inputTokens.toLocaleString('en-US')} tokens in, ${outputTokens.toLocaleString('en-US')} out`;
}
