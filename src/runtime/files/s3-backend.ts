/** Keeps each file as one object in an S3-compatible bucket. Only a server that has a bucket loads this. */
import { S3mini, type UploadPart } from 's3mini';
import { z } from 'zod';
import { inPieces, type FileBackend } from './backend.js';
import { partBytes, type Bucket } from './bucket.js';
import { DEFAULT_MAX_FILE_MEGABYTES } from './file-store.js';
import { BucketRefusal, s3Fetch } from './s3-fetch.js';

/** How long the bucket may take to answer a request, or pause in its answer. */
const TIMEOUT_MS = 30_000;

const upload = z.object({ Key: z.string(), UploadId: z.string() });
/** An empty element is parsed as text, and a list of one as its item. */
const uploadList = z.object({
  ListMultipartUploadsResult: z.union([
    z.string(),
    z.object({ Upload: z.union([upload, z.array(upload)]).optional() }),
  ]),
});

export function s3Backend(
  { url, prefix, ...signing }: Bucket,
  maxMegabytes = DEFAULT_MAX_FILE_MEGABYTES,
  timeout = TIMEOUT_MS,
): FileBackend {
  const client = (signal?: AbortSignal): S3mini =>
    new S3mini({ ...signing, endpoint: url, fetch: s3Fetch(timeout, signal) });

  /** The client's errors are replaced, not wrapped, because they may quote what the bucket sent. */
  function explain(error: unknown, signal?: AbortSignal): never {
    signal?.throwIfAborted();
    if (error instanceof BucketRefusal) throw error;
    const { code } = error as { code?: unknown };
    if (code === 'UND_ERR_HEADERS_TIMEOUT' || code === 'UND_ERR_BODY_TIMEOUT')
      throw new Error(`The bucket did not answer within ${timeout / 1000} s.`);
    if (typeof code === 'string') throw new Error(`The bucket cannot be reached: ${code}.`);
    throw new Error("The bucket's answer was not that of an S3 service. Check files.s3.endpoint and any proxy.");
  }

  return {
    async write(id, chunks, signal) {
      const [s3, key, size] = [client(signal), prefix + id, partBytes(maxMegabytes)];
      const fail = (error: unknown): never => explain(error, signal);
      const parts: UploadPart[] = [];
      let uploadId: string | undefined;
      let whole: Buffer = Buffer.alloc(0);
      for await (const piece of inPieces(chunks, size)) {
        if (uploadId === undefined && piece.length < size) whole = piece;
        else {
          uploadId ??= await s3.getMultipartUploadId(key).catch(fail);
          parts.push(await s3.uploadPart(key, uploadId, piece, parts.length + 1).catch(fail));
        }
      }
      const stored =
        uploadId === undefined
          ? (await s3.putObject(key, whole).catch(fail)).headers.get('etag')
          : (await s3.completeMultipartUpload(key, uploadId, parts).catch(fail)).ETag;
      // S3 may answer 200 and then fail to join the parts.
      if (!stored) throw new Error('The bucket did not confirm that it has stored the file.');
    },

    async *read(id, start, end) {
      if (start >= end) return;
      const response = await client()
        .getObjectRaw(prefix + id, false, start, end)
        .catch(explain);
      let left = end - start;
      try {
        if (response.status !== 206 && start > 0) await response.body?.cancel();
        else {
          for await (const chunk of response.body as AsyncIterable<Uint8Array>) {
            if ((left -= chunk.length) < 0) break;
            yield chunk;
          }
        }
      } catch (error) {
        explain(error);
      }
      if (left !== 0) throw new Error('The bucket did not send the bytes that were asked for.');
    },

    async delete(id, signal) {
      const [s3, key] = [client(signal), prefix + id];
      try {
        await s3.deleteObject(key).catch(ignoring('NoSuchKey'));
        const listed = uploadList.parse(await s3.listMultipartUploads('/', '', 'GET', { prefix: key }));
        const { ListMultipartUploadsResult: result } = listed;
        for (const { Key, UploadId } of typeof result === 'string' ? [] : [result.Upload ?? []].flat())
          if (Key === key) await s3.abortMultipartUpload(key, UploadId).catch(ignoring('NoSuchUpload'));
      } catch (error) {
        explain(error, signal);
      }
    },
  };
}

function ignoring(code: string): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof BucketRefusal && error.code === code)) throw error;
  };
}
