import { FileStore } from '../runtime/files/file-store.js';
import { createAdminHandler } from '../server/admin/app.js';
import { CONSOLE_PATH, type AdminOptions } from '../server/admin/options.js';
import { Authenticator } from '../server/auth/authenticator.js';
import { HttpError } from '../server/errors.js';
import { Downloads } from '../server/files/downloads.js';
import { listen } from '../server/http/listener.js';
import { Proxies } from '../server/http/proxies.js';
import { Limiter } from '../server/limits/limiter.js';
import { bodyTimeoutFrom, limitsFrom } from '../server/limits/options.js';
import { defaultLogger } from '../server/observe/default-logger.js';
import { Shutdown } from '../server/shutdown.js';
import type { Store } from '../store/contract.js';
import { SetupError } from '../util/setup-error.js';
import { existingDb, openExisting } from './existing-store.js';
import { stopSignal } from './process-handlers.js';

export interface ConsoleFlags {
  db?: string;
  port?: number;
}

/** `baton console`. It opens the store without starting a node, so it claims no task and no outbox entry. */
export function openConsole({ db: given, port = 4300 }: ConsoleFlags): Promise<void> {
  return Shutdown.guard(async (shutdown) => {
    const db = await existingDb(given);
    const http = await listen('127.0.0.1', port);
    shutdown.last(() => http.close());
    const store = await openExisting(db, { readOnly: true });
    shutdown.last(() => store.close());
    const settings = localSettings();
    const logger = await defaultLogger();
    const handler = await createAdminHandler({
      settings,
      store,
      withWritableStore: (action) => write(db, (writable) => action(writable, writable)),
      downloads: new Downloads(new FileStore(store), settings.limiter, logger),
      db,
      served: new Map(),
      prefix: '',
      logger,
    });
    http.answerWith(handler);
    const stop = stopSignal();
    console.log(`The console is at ${http.url}${CONSOLE_PATH}/`);
    await stop;
    await shutdown.run();
  });
}

/** Opens the store for one action, as a command that writes would. So looking at an older store does not migrate it. */
async function write<T>(db: string, action: (store: Store) => Promise<T>): Promise<T> {
  const store = await openExisting(db).catch((error: unknown) => {
    throw error instanceof SetupError ? new HttpError(409, 'UNSUPPORTED_OPERATION', error.message) : error;
  });
  return action(store).finally(() => store.close());
}

/** The settings of a local server without `auth`. */
function localSettings(): AdminOptions['settings'] {
  return {
    local: true,
    authenticator: new Authenticator(undefined, { local: true }),
    limiter: new Limiter(limitsFrom({}, true)),
    proxies: new Proxies([]),
    bodyTimeout: bodyTimeoutFrom({}),
  };
}
