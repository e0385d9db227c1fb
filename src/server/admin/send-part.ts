import { create as contentDisposition } from 'content-disposition';
import type { FastifyReply } from 'fastify';
import { fileNameOf, isTextual, mediaTypeOf, textOf } from '../../admin/describe-part.js';
import { throwNotFound } from '../../admin/not-found.js';
import type { Part } from '../../protocol/types.js';
import { safeName } from '../files/headers.js';

const SANDBOX = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'";

/**
 * Only these media types are served as themselves. The page trusts scripts and styles from its own origin, so any other
 * part is served as plain text or as a download.
 */
const INLINE =
  /^(text\/(plain|html)|image\/(png|jpeg|gif|webp|avif|bmp|svg\+xml)|audio\/(mpeg|ogg|wav|webm|mp4|flac)|video\/(mp4|webm|ogg))$/;

/** Serves a part in a sandbox, where it can run no script and load nothing. `stem` names one that has no file name. */
export function sendPart(reply: FastifyReply, part: Part | undefined, stem: string, download: boolean): FastifyReply {
  if (!part || part.url !== undefined) throwNotFound('part');
  const type = mediaTypeOf(part);
  const served = INLINE.test(type) ? type : part.raw === undefined || isTextual(type) ? 'text/plain' : undefined;
  const name = fileNameOf(part, stem);
  const saved = download || !served;
  return reply
    .header('content-security-policy', SANDBOX)
    .header('content-disposition', contentDisposition(safeName(name), { type: saved ? 'attachment' : 'inline' }))
    .type(saved ? 'application/octet-stream' : served.replace(/^text\/.*/, '$&; charset=utf-8'))
    .send(part.raw === undefined ? Buffer.from(textOf(part)) : Buffer.from(part.raw, 'base64'));
}
