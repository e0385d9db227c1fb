import { createInterface } from 'node:readline';
import { hideStatus } from './screen.js';

/** Asks a person for lines. Between questions the terminal is left as it was, so Ctrl-C is a signal as usual. */
export class Prompt {
  private history: string[] = [];
  /** What was pasted beyond the first line answers the next questions. */
  private readonly lines: string[] = [];
  private unfinished = '';

  /** Whether there is someone to ask. */
  static get possible(): boolean {
    return process.stdin.isTTY && process.stderr.isTTY;
  }

  /** The next line that is not blank. Undefined after Ctrl-D or Ctrl-C, or if the signal aborts. */
  async ask(prompt = '> ', signal?: AbortSignal): Promise<string | undefined> {
    if (this.lines.length === 0) await this.read(prompt, signal);
    return this.lines.shift();
  }

  private async read(prompt: string, signal: AbortSignal | undefined): Promise<void> {
    hideStatus();
    const { stdin: input, stderr: output } = process;
    const reader = createInterface({ input, output, prompt, signal, history: this.history });
    reader.on('history', (history) => (this.history = history));
    reader.on('line', (line) => {
      if (line.trim() !== '') this.lines.push(line);
      // By then the rest of a paste has been read.
      if (this.lines.length > 0) queueMicrotask(() => reader.close());
      else reader.prompt();
    });
    reader.prompt();
    reader.write(this.unfinished);
    await new Promise((resolve) => reader.once('close', resolve));
    this.unfinished = reader.line;
    if (this.lines.length === 0) output.write('\n');
  }
}
