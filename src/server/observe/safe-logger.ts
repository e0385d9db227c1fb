import type { Logger } from '../../util/logger.js';
import { withoutTokens } from './logged-tokens.js';

/** A logger's methods are declared to return nothing, but an asynchronous one returns a promise. */
type AnyLogger = Record<keyof Logger, (fields: object, message: string) => unknown>;

/**
 * Wraps a logger so that a call that throws or rejects loses only its own line. Baton logs while it handles other
 * failures, where a second error would stop a task or end the process. No line has the token of a callback or a file.
 */
export function safeLogger(logger: AnyLogger): Logger {
  const method = (level: keyof Logger) => (fields: object, message: string) =>
    void new Promise((resolve) => resolve(logger[level](...withoutTokens(fields, message)))).catch(() => undefined);
  return { info: method('info'), warn: method('warn'), error: method('error') };
}
