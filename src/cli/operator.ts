import { userInfo } from 'node:os';

/** The name under which a command that opens the store itself is audited. */
export function operatorName(): string {
  try {
    return `os:${userInfo().username}`;
  } catch {
    // A container's user may have no name.
    return `os:${String(process.getuid?.())}`;
  }
}
