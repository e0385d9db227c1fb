import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';

export interface CallSite {
  /** As in `agent.ts:12`. */
  place: string;
  /** The call's arguments as they are written, without white space. */
  text: string;
}

const FRAME = /^\s+at (?:async )?(?:.*? \()?(.+):(\d+):(\d+)\)?$/gm;
const MAX_CALL_LINES = 100;

/** Reads the source text of the calls on the stack. */
export class CallSites {
  private readonly linesByFile = new Map<string, string[]>();
  private readonly textByFrame = new Map<string, string>();

  /** Finds the innermost call that has this string literal among its arguments. */
  findCallWith(literal: string): CallSite | undefined {
    const quoted = ["'", '"', '`'].map((quote) => withoutSpace(quote + literal + quote));
    // The stack is read as text, because that is where test runners apply their source maps.
    for (const [frame, file = '', line = '', column] of String(new Error().stack).matchAll(FRAME)) {
      const text = this.textByFrame.get(frame) ?? argumentsAt(this.linesOf(file), Number(line), Number(column));
      this.textByFrame.set(frame, text);
      if (quoted.some((each) => text.includes(each))) return { place: `${relative('', pathOf(file))}:${line}`, text };
    }
    return undefined;
  }

  private linesOf(file: string): string[] {
    let lines = this.linesByFile.get(file);
    if (!lines) {
      try {
        lines = readFileSync(pathOf(file), 'utf8').split('\n');
      } catch {
        // The frame is Node's own, or its code was made at run time.
        lines = [];
      }
      this.linesByFile.set(file, lines);
    }
    return lines;
  }
}

/** The text in the first pair of parentheses after a position. One inside a string only makes it shorter or longer. */
function argumentsAt(lines: string[], line: number, column: number): string {
  const rest = lines
    .slice(line - 1, line - 1 + MAX_CALL_LINES)
    .join('\n')
    .slice(column - 1);
  let depth = 0;
  for (const { 0: parenthesis, index } of rest.matchAll(/[()]/g)) {
    depth += parenthesis === '(' ? 1 : -1;
    if (depth <= 0) return withoutSpace(rest.slice(rest.indexOf('(') + 1, index)).replace(/,$/, '');
  }
  return '';
}

function pathOf(file: string): string {
  return file.startsWith('file:') ? fileURLToPath(file) : file;
}

function withoutSpace(text: string): string {
  return text.replace(/\s+/g, '');
}
