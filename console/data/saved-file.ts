/** Turns a link to a file of this store into a file. Only the link's token is used: its address is never fetched. */
import { useEffect, useState } from 'preact/hooks';
import { isTextual, mediaTypeOf } from '../../src/admin/describe-part.js';
import type { ShownPart } from './parts.js';
import { api } from './request.js';

const TOKEN_IN_URL = /^https?:\/\/[^?#]*\/files\/(baton_file_[\w-]{32})(?:[?#]|$)/;
const PREVIEW_BYTES = 20_000;
/** A browser loads an image whole, where it loads audio and video by ranges. */
const MAX_IMAGE_BYTES = 20 * 2 ** 20;
const UNREADABLE = 'This saved file cannot be read here. It may be in a bucket that this server cannot reach.';

/** Returns the part as a file once the server has said that it has it, and until then as it is. */
export function useSavedFile(part: ShownPart): ShownPart {
  const token = part.kind === 'link' ? TOKEN_IN_URL.exec(part.preview ?? '')?.[1] : undefined;
  const [found, setFound] = useState<{ token: string; view: Partial<ShownPart> }>();
  useEffect(() => {
    if (token === undefined) return;
    const stop = new AbortController();
    void describe(api(['files', token]), stop.signal)
      .catch(() => ({ problem: UNREADABLE }))
      .then((view) => stop.signal.aborted || setFound({ token, view }));
    return () => stop.abort();
  }, [token]);
  if (!found || found.token !== token) return part;
  return { ...part, ...found.view, savedAt: found.view.kind && part.preview };
}

async function describe(path: string, signal: AbortSignal): Promise<Partial<ShownPart>> {
  const { status, headers } = await fetch(path, { method: 'HEAD', signal });
  if (status === 404) return {};
  if (status !== 200) return { problem: UNREADABLE };
  const mediaType = mediaTypeOf({ mediaType: headers.get('content-type') ?? '' });
  const bytes = Number(headers.get('content-length'));
  const isShown = mediaType.startsWith('image/') ? bytes <= MAX_IMAGE_BYTES : /^(audio|video)\//.test(mediaType);
  const preview = isTextual(mediaType) ? await readStart(path, bytes, signal) : undefined;
  const cut = preview !== undefined && bytes > PREVIEW_BYTES;
  return { kind: 'file', mediaType, bytes, preview, cut, content: isShown ? path : undefined, download: path };
}

async function readStart(path: string, bytes: number, signal: AbortSignal): Promise<string> {
  const isCut = bytes > PREVIEW_BYTES;
  const response = await fetch(path, { signal, headers: isCut ? { range: `bytes=0-${PREVIEW_BYTES - 1}` } : {} });
  if (response.status !== (isCut ? 206 : 200)) {
    await response.body?.cancel();
    throw new Error(UNREADABLE);
  }
  // A character that the range cuts in two is left out.
  return new TextDecoder().decode(await response.arrayBuffer(), { stream: isCut });
}
