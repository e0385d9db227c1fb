import type { PartView, Problem } from '../../src/admin/api.js';
import { describePart, fileNameOf, standardBase64, textOf } from '../../src/admin/describe-part.js';
import type { Part } from '../../src/protocol/types.js';
import { ApiError, ServerUnreachable } from './request.js';

/** A part as the server describes it, or as the page does if it has the part itself. */
export interface ShownPart extends PartView {
  /** The name to save it under, where no response will give one. */
  saveAs?: string;
  /** The URL of a saved file. Only its start is ever read into the page. */
  savedAt?: string;
  /** Why a saved file is shown only as a link. */
  problem?: string;
}

/** A conversation is drawn again for each event, and its files are large. */
const views = new WeakMap<Part, ShownPart>();

/** Describes parts that came over A2A. `stem` names those that have no file name. */
export function viewsOf(parts: Part[], stem: string): ShownPart[] {
  return parts.map((part) => {
    const view = views.get(part) ?? viewOf(part, stem);
    views.set(part, view);
    return view;
  });
}

/** A `data:` URL has no origin, so a file that is opened in its own tab cannot act as the console. */
function viewOf(part: Part, stem: string): ShownPart {
  const view = describePart(part, Infinity);
  if (view.kind === 'link' || view.untyped) return view;
  const payload =
    part.raw === undefined
      ? `,${encodeURIComponent(textOf(part).replace(/\p{Cs}/gu, '\ufffd'))}`
      : `;base64,${standardBase64(part.raw)}`;
  return {
    ...view,
    content: `data:${view.mediaType}${payload}`,
    download: `data:application/octet-stream${payload}`,
    saveAs: fileNameOf(part, stem),
  };
}

/** Reads all of a part's text, of which the preview may be only the start. */
export async function readText({ preview = '', cut, content, savedAt }: ShownPart): Promise<string> {
  if (!cut || savedAt || content === undefined) return preview;
  const response = await fetch(content).catch(() => Promise.reject(new ServerUnreachable()));
  if (!response.ok) throw new ApiError(((await response.json()) as Problem).message, response.status);
  return response.text();
}
