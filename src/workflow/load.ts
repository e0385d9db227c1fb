import { extname, resolve } from 'node:path';
import type { Agent } from '../agent/api/define.js';
import { SetupError } from '../util/setup-error.js';
import type { PackageExports } from './agent-module.js';

const WORKFLOW_EXTENSIONS = ['.yaml', '.yml'];
const MODULE_EXTENSIONS = ['.ts', '.mts', '.cts', '.tsx', '.js', '.mjs', '.cjs', '.jsx'];

/**
 * Loads agents from their files. It reads each file once, however many workers name it. The compilers for YAML and
 * TypeScript are imported only when a file needs them.
 */
export class Loader {
  private readonly loaded = new Map<string, Agent>();

  constructor(private readonly packageExports: PackageExports) {}

  /** `ancestors` lists the workflows that are being loaded and that lead to this file, to detect a cycle. */
  async load(file: string, ancestors: string[] = []): Promise<Agent> {
    const path = resolve(file);
    if (ancestors.includes(path)) throw new SetupError(`${file} would be its own worker. Use a loop instead.`);
    const agent = this.loaded.get(path) ?? (await this.read(file, [...ancestors, path]));
    this.loaded.set(path, agent);
    return agent;
  }

  private async read(file: string, ancestors: string[]): Promise<Agent> {
    const extension = extname(file).toLowerCase();
    if (MODULE_EXTENSIONS.includes(extension)) {
      return (await import('./agent-module.js')).loadModule(file, this.packageExports);
    }
    if (WORKFLOW_EXTENSIONS.includes(extension)) {
      const { compileWorkflow } = await import('./compile.js');
      return compileWorkflow(file, (worker) => this.load(worker, ancestors), this.packageExports);
    }
    const extensions = [...MODULE_EXTENSIONS, ...WORKFLOW_EXTENSIONS].join(', ');
    throw new SetupError(`${file} is not an agent's file. Name one that ends in ${extensions}.`);
  }
}
