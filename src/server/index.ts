/**
 * This folder serves agents over the network. It turns each request into one of A2A's operations, and each operation
 * into a request to the runtime.
 *
 * Begin with `serve.ts`, which opens the ports, and `app.ts`, which assembles the rest. A request then passes through:
 *
 * 1. `http/routes.ts`, or the gRPC or Kafka folder in `bindings/`, which receives it;
 * 2. `auth/authenticate.ts`, which identifies the caller and applies `limits/` (a Kafka inbox has a fixed caller);
 * 3. its binding, which decodes it and gets an `OperationContext` from `context.ts`;
 * 4. `operations.ts`, which checks it and calls the runtime.
 *
 * `config/` checks the options, `cards/` builds agent cards, `observe/` has health checks and metrics, and `admin/`
 * serves the console.
 */
export type { Server } from './app.js';
export type { AuthOptions, Presented } from './auth/types.js';
export type { ServerClientOptions } from './bindings/in-process/client.js';
export type { ServeOptions } from './config/options.js';
export type { FileStoreOptions } from './config/files.js';
export type { LimitOptions } from './limits/options.js';
export { mount, type Mounted, type MountOptions } from './mount.js';
export { serve } from './serve.js';
