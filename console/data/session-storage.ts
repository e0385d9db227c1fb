/** Keeps values over a reload. They last as long as the tab, and other tabs do not see them. */

/** Stores the first of these values that fits. A browser allows a few megabytes in all, or may allow nothing. */
export function store(key: string, ...values: unknown[]): void {
  for (const value of [...values, null]) {
    try {
      return sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      // The next value is smaller.
    }
  }
}

export function load(key: string): unknown {
  try {
    return JSON.parse(sessionStorage.getItem(key) ?? 'null');
  } catch {
    return null;
  }
}
