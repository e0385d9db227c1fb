/** What a server must know of a bucket before it loads the client. */

export interface Bucket {
  /** The endpoint, with the bucket's name as its path. */
  url: string;
  region: string;
  prefix: string;
  accessKeyId: string;
  secretAccessKey: string;
}

/** S3 takes no more parts than this in one upload. */
const MAX_PARTS = 10_000;
const MIN_PART_MEGABYTES = 8;
/** An upload holds one part in memory. */
const MAX_PART_MEGABYTES = 32;

export const MAX_BUCKET_MEGABYTES = MAX_PARTS * MAX_PART_MEGABYTES;

/** The size of the parts in which a file of up to `maxMegabytes` can be uploaded. */
export function partBytes(maxMegabytes: number): number {
  return Math.max(MIN_PART_MEGABYTES, Math.ceil(maxMegabytes / MAX_PARTS)) * 2 ** 20;
}
