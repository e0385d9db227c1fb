/** What `baton dev` and the processes that serve for it say to each other. */

/** The free ports that were taken for a port of 0. Each later process uses them again. */
export type Ports = Partial<Record<'port' | 'grpcPort', number>>;

export type ToChild =
  | { type: 'start'; args: string[]; variables: Record<string, string>; ports: Ports }
  | { type: 'stop' }
  | { type: 'exit' };

export type FromChild =
  | { type: 'ready' }
  | { type: 'stopped' }
  | { type: 'files'; paths: string[]; readAfter: number }
  | { type: 'serving'; banner: string; ports: Ports }
  | { type: 'failed'; message: string; missingImport: boolean };
