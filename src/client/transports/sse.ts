import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { tooLarge } from '../failure.js';
import { MAX_REPLY_BYTES } from '../reply-limits.js';

export interface ServerSentEvent extends EventSourceMessage {
  /** True if the stream ended before the event's empty line. Its data may be whole, or may have been cut. */
  unfinished?: boolean;
}

/** Parses server-sent events, and bounds their size. */
export async function* serverSentEvents(
  body: AsyncIterable<Buffer>,
  limit = MAX_REPLY_BYTES,
): AsyncIterable<ServerSentEvent> {
  const ready: EventSourceMessage[] = [];
  const parser = createParser({
    maxBufferSize: limit,
    onEvent: (event) => ready.push(event),
    onError({ type }) {
      if (type === 'max-buffer-size-exceeded') throw tooLarge('An event', limit);
    },
  });
  const decoder = new TextDecoder();
  let endedInCr = false;

  for await (const chunk of body) {
    const text = decoder.decode(chunk, { stream: true });
    // The parser holds back a final CR in case an LF follows, so it would miss the last event of a stream that has none.
    parser.feed(text.slice(endedInCr && text.startsWith('\n') ? 1 : 0).replace(/\r\n?/g, '\n'));
    endedInCr = text.endsWith('\r');
    for (const event of ready.splice(0)) {
      if (event.data.length > limit) throw tooLarge('An event', limit);
      yield event;
    }
  }
  parser.feed('\n\n');
  for (const event of ready) yield { ...event, unfinished: true };
}
