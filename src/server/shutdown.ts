type Stop = () => Promise<void>;

/** What a server has to stop, in order. Each stop runs once, even if the one before it failed. */
export class Shutdown {
  private readonly stops: Stop[] = [];
  private running: Promise<void> | undefined;

  /** Stops what `start` has started, if it fails. */
  static async guard<T>(start: (shutdown: Shutdown) => Promise<T>): Promise<T> {
    const shutdown = new Shutdown();
    try {
      return await start(shutdown);
    } catch (error) {
      await shutdown.run();
      throw error;
    }
  }

  first(stop: Stop): void {
    this.stops.unshift(stop);
  }

  last(stop: Stop): void {
    this.stops.push(stop);
  }

  run(): Promise<void> {
    return (this.running ??= this.stops.reduce((before, stop) => before.finally(stop), Promise.resolve()));
  }
}
