import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that lives outside the components that show it. */
export class Observable<T> {
  readonly listeners = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const listener of this.listeners) listener(value);
  }
}

export function useObserved<T>(observable: Observable<T>): T {
  const [, setValue] = useState(observable.value);
  useLayoutEffect(() => {
    observable.listeners.add(setValue);
    return () => void observable.listeners.delete(setValue);
  }, [observable]);
  return observable.value;
}
