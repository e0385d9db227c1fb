import { holdsCallbackToken, redactCallbackTokens } from '../../runtime/callbacks.js';

/** The bytes of a file part, in JSON. */
const RAW_FIELDS = /(?<="raw":")[\w+/=-]+/g;

/** Removes the tokens of callbacks from the body of a response, which is JSON or the bytes of a part. */
export function redactResponse(body: unknown): unknown {
  if (Buffer.isBuffer(body)) return redactBytes(body);
  if (typeof body !== 'string') return body;
  return redactCallbackTokens(body).replace(RAW_FIELDS, (raw) => {
    const bytes = Buffer.from(raw, 'base64');
    return holdsCallbackToken(bytes) ? redactBytes(bytes).toString('base64') : raw;
  });
}

function redactBytes(bytes: Buffer): Buffer {
  // Latin-1 turns any bytes into text and back unchanged.
  return holdsCallbackToken(bytes) ? Buffer.from(redactCallbackTokens(bytes.toString('latin1')), 'latin1') : bytes;
}
