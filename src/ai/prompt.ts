import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import type { FilePart, ModelMessage, TextPart } from 'ai';
import mime from 'mime';
import { isDeliberate } from '../agent/api/outcomes.js';
import type { Received, StepContext, Turn } from '../agent/api/task.js';
import type { Contents } from '../protocol/content.js';
import type { Part } from '../protocol/types.js';

/** Providers take few types of text as a file, so these go into the prompt as text. */
const TEXT_TYPE = /^text\/|^application\/(.+\+)?(json|xml|yaml)\b/;
const MEDIA_TYPE = /^(image|audio|video)\/|^application\/pdf\b/;

/** A message from the caller, whose files are read when a model call first needs them. */
interface CallerMessage {
  parts: Part[];
  /** A file of an earlier task may be gone by now, which must not end the conversation. */
  earlier: boolean;
}

/** The messages of a loop so far. None of this is logged as such: a replay adds the same messages again. */
export class Prompt {
  private readonly messages: (ModelMessage | CallerMessage)[];

  constructor(turns: Turn[], request: Received) {
    this.messages = turns.flatMap((turn): (ModelMessage | CallerMessage)[] => {
      const parts = partsOf(turn);
      if (parts.length === 0) return [];
      return [
        turn.role === 'user' ? { parts, earlier: true } : { role: 'assistant', content: parts.map(inWords).join('\n') },
      ];
    });
    this.addFromCaller([request]);
  }

  add(messages: ModelMessage[]): void {
    this.messages.push(...messages);
  }

  addFromCaller(received: Received[]): void {
    for (const { message } of received) this.messages.push({ parts: message.parts, earlier: false });
  }

  /** Files are read by the step, because the AI SDK's own download would not pass the server's address guard. */
  async read(step: StepContext): Promise<ModelMessage[]> {
    for (const [index, message] of this.messages.entries()) {
      if ('role' in message) continue;
      const content = [];
      for (const part of message.parts) content.push(await modelPart(part, step, message.earlier));
      this.messages[index] = { role: 'user', content };
    }
    return [...this.messages] as ModelMessage[];
  }

  /** The messages as a tool is given them. After a replay, files that no model call has read since are only named. */
  get known(): ModelMessage[] {
    return this.messages.map((message) =>
      'role' in message ? message : { role: 'user', content: message.parts.map(inWords).join('\n') },
    );
  }
}

export function partsOf({ text, data, files }: Contents): Part[] {
  return [...(text ? [{ text }] : []), ...(data === undefined ? [] : [{ data }]), ...files];
}

/** A part as text. A file is only named. */
export function inWords(part: Part): string {
  const { text, data, filename = 'with no name', url } = part;
  if (text !== undefined) return text;
  if (data !== undefined) return JSON.stringify(data);
  const at = url && !url.startsWith('data:') ? `, at ${url}` : '';
  return `[A file, ${filename}, of the type ${mediaTypeOf(part)}${at}. Its content is not shown.]`;
}

async function modelPart(part: Part, step: StepContext, earlier: boolean): Promise<TextPart | FilePart> {
  const mediaType = mediaTypeOf(part);
  const isFile = part.raw !== undefined || part.url !== undefined;
  const named: TextPart = { type: 'text', text: inWords(part) };
  if (!isFile || !(TEXT_TYPE.test(mediaType) || MEDIA_TYPE.test(mediaType))) return named;
  const bytes = await step.read(part).catch((error: unknown) => {
    if (!earlier || !isDeliberate(error)) throw error;
  });
  if (!bytes) return named;
  if (!TEXT_TYPE.test(mediaType)) return { type: 'file', data: bytes, mediaType, filename: part.filename };
  const charset = normalizeEncoding(/charset="?([\w-]+)/.exec(mediaType)?.[1] ?? '') ?? 'utf-8';
  return { type: 'text', text: `The file ${part.filename ?? 'with no name'}:\n${legacyHookDecode(bytes, charset)}` };
}

function mediaTypeOf({ mediaType, filename = '' }: Part): string {
  return mediaType?.toLowerCase() || mime.getType(filename) || 'application/octet-stream';
}
