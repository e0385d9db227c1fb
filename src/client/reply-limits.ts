/** How much the client reads from an agent: all that a Baton task can show, if the heap has room for it. */
import { getHeapStatistics } from 'node:v8';
import { LIMITS } from '../protocol/limits.js';
import { tooLarge } from './failure.js';

const MIB = 2 ** 20;

/** All the replies that this process is waiting for may hold a quarter of its heap. */
export const PROCESS_BYTES = Math.floor(getHeapStatistics().heap_size_limit / 4 / MIB) * MIB;

/** The size of one reply or event. */
export const MAX_REPLY_BYTES = Math.max(LIMITS.replyBytes, Math.min(LIMITS.taskReplyBytes, PROCESS_BYTES));

let allUnparsed = 0;

/** Counts the bytes of a reply or an event that is still arriving, so that many large ones cannot fill the memory. */
export class UnparsedBytes {
  private bytes = 0;

  async *count(body: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    for await (const chunk of body) {
      // A reply that is alone is left to its own limit.
      if (this.bytes > LIMITS.replyBytes && allUnparsed > Math.max(PROCESS_BYTES, this.bytes)) {
        throw tooLarge('Together with the others that this process is reading, the reply', PROCESS_BYTES);
      }
      this.bytes += chunk.length;
      allUnparsed += chunk.length;
      yield chunk;
    }
  }

  release(): void {
    allUnparsed -= this.bytes;
    this.bytes = 0;
  }
}
