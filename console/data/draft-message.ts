/** Turns what was typed and attached into a message. */
import type { Json, Message, Part } from '../../src/protocol/types.js';
import { messageOf } from '../format.js';
import { parseExactly } from './numbers.js';

export interface Contents {
  /** The id is kept until the message is sent, so that sending again after a lost reply opens no second task. */
  messageId: string;
  text: string;
  isData: boolean;
  skill: string;
  file?: File;
}

/** Throws at once if the contents make no message, and rejects only if the file cannot be read. */
export function toMessage({ messageId, text, skill, isData, file }: Contents): Promise<Message> {
  const parts: Part[] = text.trim() === '' ? [] : [isData ? { data: parseData(text) } : { text }];
  if (parts.length === 0 && !file) throw new Error('There is nothing to send. Write something, or attach a file.');
  const message: Message = { messageId, role: 'ROLE_USER', parts, metadata: skill ? { skill } : undefined };
  if (!file) return Promise.resolve(message);
  const about = { filename: file.name, mediaType: file.type || 'application/octet-stream' };
  return base64(file).then((raw) => ({ ...message, parts: [...parts, { raw, ...about }] }));
}

function parseData(text: string): Json {
  try {
    return parseExactly(text);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new Error(`This is not JSON: ${messageOf(error)}. Fix it, or send it as text.`, { cause: error });
  }
}

function base64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).split(',')[1] ?? '');
    reader.onerror = () => reject(new Error(`${file.name} could not be read. Attach it again.`));
    reader.readAsDataURL(file);
  });
}
