/**
 * This folder is the HTTP face of `src/admin/`: the admin API, the console's built page, and the data of its views.
 * `app.ts` puts them together, and `access.ts` decides who may use them. They are loaded on the first request, so they
 * cost nothing until then.
 */
import type { RequestListener } from 'node:http';
import { isBelow } from '../http/prefix.js';
import { API_PATH, CONSOLE_PATH, type AdminOptions } from './options.js';

/** Answers requests below `/admin/v1` and `/console`, and sends all others to `handler`. */
export function withAdmin(options: AdminOptions, handler: RequestListener): RequestListener {
  let loading: Promise<RequestListener> | undefined;
  return (request, response) => {
    const { url = '' } = request;
    if (!isBelow(API_PATH, url) && !isBelow(CONSOLE_PATH, url)) return handler(request, response);
    loading ??= import('./app.js').then(({ createAdminHandler }) => createAdminHandler(options));
    loading.then(
      (handleAdmin) => handleAdmin(request, response),
      (error: unknown) => {
        options.logger.error({ err: error }, 'The admin API and the console could not be loaded.');
        response.writeHead(500).end();
      },
    );
  };
}
