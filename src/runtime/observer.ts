import type { Written } from '../store/contract.js';

/** Is told how each write of this process to a task came out. It must be quick, and must not throw. */
export interface Observer {
  written(written: Written): void;
  writeFailed(): void;
}
