import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { FastifyReply } from 'fastify';
import { ProtocolError } from '../../protocol/errors.js';
import type { FileStore } from '../../runtime/files/file-store.js';
import { fileIdOf } from '../../runtime/files/urls.js';
import type { Logger } from '../../util/logger.js';
import { write } from '../http/sse.js';
import type { BodyCounter, Limiter } from '../limits/limiter.js';
import { telemetryOf } from '../observe/request-telemetry.js';
import { responseFor } from './headers.js';

/** A download may take any time, but one that does not move for this long is closed. */
const STALL_MS = 5 * 60_000;
/** About how much of its file a download holds in memory while it waits for its reader. */
const HELD_BYTES = 512 * 1024;

/** Whose limits a download counts against. */
interface Reader extends Pick<BodyCounter, 'countBytes'> {
  limitKey: string;
  onClose: (callback: () => void) => void;
}

/** Sends saved files, no faster than they are read. Between two pieces a download holds no database connection. */
export class Downloads {
  private readonly open = new Set<ServerResponse>();
  private closed = false;

  constructor(
    private readonly files: FileStore,
    private readonly limiter: Limiter,
    private readonly logger: Logger,
  ) {}

  /** Answers a GET or a HEAD, or resolves to false if the token names no file. It rejects only before it has answered. */
  async send(token: string, reply: FastifyReply, { limitKey, countBytes, onClose }: Reader): Promise<boolean> {
    this.checkOpen();
    const file = await this.files.find(fileIdOf(token));
    if (!file) return false;
    const response = reply.raw;
    const { status, headers, start, end } = responseFor(response.req, file);
    const chunks = this.files.read(file, start, end);
    // The headers wait for the first bytes, so that a backend that is down still gets an error's status.
    const begin = (): ServerResponse =>
      reply.hijack().raw.writeHead(status, { ...(reply.getHeaders() as OutgoingHttpHeaders), ...headers });
    if (start === end) {
      begin().end();
      return true;
    }

    this.limiter.openStream(limitKey, onClose);
    countBytes(Math.min(end - start, HELD_BYTES), true);
    this.checkOpen();
    this.open.add(response);
    onClose(() => this.open.delete(response));
    response.setTimeout(STALL_MS, () => response.destroy());
    try {
      await pour(chunks, end - start, response, begin);
    } catch (error) {
      if (!response.headersSent) throw error;
      if (!response.destroyed) this.logger.error({ err: error }, 'A download broke off.');
      telemetryOf(response.req)?.setError(new ProtocolError('UNAVAILABLE', 'The download broke off.'));
      // The body stays shorter than its Content-Length, so no client takes it for the file.
      response.destroy();
    }
    return true;
  }

  /** Cuts the open downloads, which their readers can resume with Range. */
  close(): Promise<void> {
    this.closed = true;
    for (const response of this.open) response.destroy();
    return Promise.resolve();
  }

  private checkOpen(): void {
    if (this.closed) throw new ProtocolError('UNAVAILABLE', 'The server is stopping. Try again.');
  }
}

async function pour(
  chunks: AsyncIterable<Uint8Array>,
  length: number,
  response: ServerResponse,
  begin: () => void,
): Promise<void> {
  let left = length;
  for await (const chunk of chunks) {
    if ((left -= chunk.length) < 0) break;
    if (!response.headersSent) begin();
    await write(response, chunk);
    if (response.destroyed) return;
  }
  if (left !== 0) throw new Error('The stored bytes do not have the length of the file.');
  response.end();
}
