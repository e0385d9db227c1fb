/** How much the client reads from an agent: all that a Baton task can show, if the heap has room for it. */
import { isAscii } from 'node:buffer';
import { getHeapStatistics } from 'node:v8';
import { LIMITS } from '../protocol/limits.js';
import { tooLarge } from './failure.js';

const MIB = 2 ** 20;

/** All the replies that this process is waiting for may hold a quarter of its heap. */
export const PROCESS_BYTES = Math.floor(getHeapStatistics().heap_size_limit / 4 / MIB) * MIB;

/** The size of one reply or event. */
export const MAX_REPLY_BYTES = Math.max(LIMITS.replyBytes, Math.min(LIMITS.taskReplyBytes, PROCESS_BYTES));

const SHARED_BYTES = Math.max(LIMITS.replyBytes, PROCESS_BYTES);

/** An event of this size is read whatever else is arriving. It has less than a reply, because it arrives on the heap. */
export const ASSURED_EVENT_BYTES = 4 * MIB;

/** What parsing costs beyond plain text: for an object or an array, for an item, and for text that is not all Latin-1. */
const CONTAINER_BYTES = 32;
const ITEM_BYTES = 4;
const WIDE_TEXT_FACTOR = 1.5;

const [NEWLINE, QUOTE, COMMA, BRACKET, BACKSLASH, BRACE] = [0x0a, 0x22, 0x2c, 0x5b, 0x5c, 0x7b];
/** In UTF-8, a character beyond Latin-1 begins with this byte or a higher one. */
const FIRST_WIDE_BYTE = 0xc4;

let allUnparsed = 0;

/** Weighs a reply or an event that is still arriving, so that neither it nor many at once can fill the heap. */
export class UnparsedBytes {
  private bytes = 0;
  private weight = 0;
  private structureBytes = 0;
  private wide = false;
  private inString = false;
  private escaped = false;

  async *count(body: AsyncIterable<Buffer>, assuredBytes: number = LIMITS.replyBytes): AsyncIterable<Buffer> {
    for await (const chunk of body) {
      if (this.bytes > assuredBytes && allUnparsed > SHARED_BYTES) {
        if (allUnparsed > this.weight)
          throw tooLarge('Together with the others that this process is reading, the reply', SHARED_BYTES);
        // Plain text that is alone is left to its own limit.
        if (this.weight > this.bytes + MIB) throw tooLarge('Once parsed, the reply', SHARED_BYTES);
      }
      this.scan(chunk);
      this.bytes += chunk.length;
      this.setWeight(Math.ceil(this.bytes * (this.wide ? WIDE_TEXT_FACTOR : 1)) + this.structureBytes);
      yield chunk;
    }
  }

  release(): void {
    this.setWeight(0);
    this.bytes = this.structureBytes = 0;
    this.wide = false;
  }

  private setWeight(weight: number): void {
    allUnparsed += weight - this.weight;
    this.weight = weight;
  }

  private scan(chunk: Buffer): void {
    let { inString, escaped } = this;
    // Most of a large reply is a file's base64, which needs no look at each byte.
    if (inString && !escaped && isAscii(chunk) && ![QUOTE, BACKSLASH, NEWLINE].some((byte) => chunk.includes(byte)))
      return;
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index] ?? 0;
      if (byte >= FIRST_WIDE_BYTE) this.wide = true;
      // No JSON string spans lines, and a stream's comment may hold a lone quote.
      if (byte === NEWLINE) inString = escaped = false;
      else if (escaped) escaped = false;
      else if (byte === QUOTE) inString = !inString;
      else if (inString) escaped = byte === BACKSLASH;
      else if (byte === COMMA) this.structureBytes += ITEM_BYTES;
      else if (byte === BRACE || byte === BRACKET) this.structureBytes += CONTAINER_BYTES;
    }
    this.inString = inString;
    this.escaped = escaped;
  }
}
