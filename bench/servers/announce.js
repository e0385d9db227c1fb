import { setTimeout as delay } from 'node:timers/promises';

/** Tells the benchmark where this server listens, and answers each later message with the memory in use. */
export function announce(addresses) {
  process.on('disconnect', () => process.exit());
  process.on('message', async () => {
    // Finalizers run, and pages go back to the system, only some time after a collection.
    for (let pass = 0; pass < 3; pass++) {
      globalThis.gc();
      await delay(100);
    }
    process.send(process.memoryUsage());
  });
  process.send(addresses);
}
