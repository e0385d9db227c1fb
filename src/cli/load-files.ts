import type { Agent } from '../agent/api/define.js';
import { SetupError } from '../util/setup-error.js';
import { Loader } from '../workflow/index.js';
import { packageExports } from './package-exports.js';

/** What is wrong with a file, if anything. */
export interface FileResult {
  file: string;
  mistakes: string[];
}

/** Loads every file that can be loaded, and notes the mistakes of the others. */
export async function loadFiles(names: string[]): Promise<{ files: FileResult[]; agents: Agent[] }> {
  const loader = new Loader(packageExports);
  const files: FileResult[] = [];
  const agents = new Set<Agent>();
  for (const file of names) {
    try {
      agents.add(await loader.load(file));
      files.push({ file, mistakes: [] });
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      files.push({ file, mistakes: error.message.split('\n') });
    }
  }
  return { files, agents: [...agents] };
}
