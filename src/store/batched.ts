import DataLoader from 'dataloader';

/** Gathers the reads of one turn of the event loop into one call of `load`, which answers them in order. */
export function batched<Key, Value>(load: (keys: readonly Key[]) => Promise<Value[]>): (key: Key) => Promise<Value> {
  const loader = new DataLoader(load, { cache: false, maxBatchSize: 250, batchScheduleFn: setImmediate });
  return (key) => loader.load(key);
}
