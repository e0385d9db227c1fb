/** A scratch copy of the built package for the nodes to run, broken on purpose if the checker is what is on trial. */
import { cpSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const ROOT = join(import.meta.dirname, '..');

/** `at` must match once in the file. In `put`, `$&` is what it matched. */
export const SABOTAGE = {
  /** The store takes a write whatever its epoch, and a run never learns that its claim is gone. */
  fencing: [
    { file: 'store/changes.js', at: /return \{ refused: 'fenced' \};/g, put: ';' },
    { file: 'runtime/claim.js', at: /head\.epoch > this\.epoch/g, put: 'false' },
  ],
  /** A new task is acknowledged at once, and stored a moment later. */
  'early-answer': [
    {
      file: 'runtime/scheduler.js',
      at: /async create\(task, stored\) \{/g,
      put: `$&
        if (!task.late && !(await this.store.findMessage(task.messageKey))) {
          setTimeout(() => this.create({ ...task, late: true }, () => {}).catch(() => {}), 200);
          return stored((await import('../store/changes.js')).applyCreate({ ...task, node: null }, Date.now()));
        }`,
    },
  ],
  /** Every run stays in memory. */
  leak: [{ file: 'runtime/scheduler.js', at: /this\.runs\.delete\(run\);/g, put: '$& (this.kept ??= []).push(run);' }],
};

export type Sabotage = keyof typeof SABOTAGE;

export function newStage(): string {
  const folder = mkdtempSync(join(tmpdir(), 'baton-chaos-'));
  for (const name of ['dist', 'package.json', 'chaos/agents']) {
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  }
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  return folder;
}

export function sabotage(stage: string, name: Sabotage): void {
  for (const { file, at, put } of SABOTAGE[name]) {
    const path = join(stage, 'dist', file);
    const code = readFileSync(path, 'utf8');
    const matches = code.match(at)?.length ?? 0;
    if (matches !== 1) {
      throw new Error(
        `The sabotage "${name}" no longer applies: /${at.source}/ matches dist/${file} ${matches} times. Mend it in chaos/stage.ts.`,
      );
    }
    writeFileSync(path, code.replace(at, put));
  }
}
