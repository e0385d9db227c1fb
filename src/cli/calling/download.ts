import { mkdir, writeFile } from 'node:fs/promises';
import { extname, join, parse } from 'node:path';
import { pathToFileURL } from 'node:url';
import filenamify from 'filenamify';
import mime from 'mime';
import type { Artifact, Part } from '../../protocol/types.js';
import { field, taskFields } from '../terminal/text.js';
import { CliError } from './cli-error.js';
import { printResult } from './output.js';
import { noteOutcome } from './resume.js';
import { calling } from './session.js';
import { fetchTask, type GetFlags } from './task.js';

/** In characters, each of up to four bytes. A file system takes 255 bytes. */
const LONGEST_NAME = 58;

/** `baton task download`. Its JSON is the task, with the URL of a file in place of each part that was saved. */
export function download(id: string, flags: GetFlags & { dir: string }): Promise<void> {
  return calling(flags, async (call) => {
    const task = await fetchTask(call, id, flags);
    const folder = new Folder(flags.dir);
    const artifacts: Artifact[] = [];
    let text = taskFields(task);

    for (const artifact of task.artifacts ?? []) {
      const parts: Part[] = [];
      for (const part of joinTexts(artifact.parts)) {
        const { text: written, raw, data, ...rest } = part;
        if (part.url !== undefined) {
          call.session.warn(`Not fetched, as the agent gave only its address: ${part.url}`);
          text += field('URL', part.url);
          parts.push(part);
          continue;
        }
        const content =
          written ?? (raw === undefined ? `${JSON.stringify(data, null, 2)}\n` : Buffer.from(raw, 'base64'));
        const path = await folder.save(nameOf(part, artifact), content);
        text += field('Saved', path);
        parts.push({ ...rest, url: pathToFileURL(path).href });
      }
      artifacts.push({ ...artifact, parts });
    }
    printResult(flags, { ...task, artifacts }, () => text);
    if (artifacts.length === 0) call.session.warn('The task has no artifacts.');
    noteOutcome(flags, task);
  });
}

/** The pieces of a streamed text are one file, even where each names its media type. */
function joinTexts(parts: Part[]): Part[] {
  const joined: Part[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    const alike = last?.filename === part.filename && last?.mediaType === part.mediaType;
    if (alike && last?.text !== undefined && part.text !== undefined) last.text += part.text;
    else joined.push({ ...part });
  }
  return joined;
}

function nameOf({ filename, mediaType = '', text, raw }: Part, artifact: Artifact): string {
  if (filename) return filename;
  const name = artifact.name ?? artifact.artifactId;
  if (extname(name) && mime.getType(name)) return name;
  return `${name}.${mime.getExtension(mediaType) || (text !== undefined ? 'txt' : raw !== undefined ? 'bin' : 'json')}`;
}

/** Takes names from an agent. It makes only new, visible files directly inside itself. */
class Folder {
  private readonly copies = new Map<string, number>();

  constructor(private readonly path: string) {}

  async save(wanted: string, content: string | Buffer): Promise<string> {
    const { name, ext } = parse(safeName(wanted));
    try {
      await mkdir(this.path, { recursive: true });
      for (;;) {
        const copy = (this.copies.get(name + ext) ?? 0) + 1;
        this.copies.set(name + ext, copy);
        const path = join(this.path, copy === 1 ? name + ext : `${name}-${copy}${ext}`);
        if (await create(path, content)) return path;
      }
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      throw new CliError('INTERNAL', `Cannot write to ${this.path} (${String(code)}).`, 'Choose another --dir.');
    }
  }
}

function safeName(wanted: string): string {
  const last = wanted.split(/[/\\]/).at(-1) ?? '';
  // A leading dot would hide the file, or make it a `.env`, and a dash would make it a flag.
  const visible = filenamify(last, { replacement: '_', maxLength: 1000 }).replace(/^[\s.-]+/, '');
  const { name, ext } = parse(visible);
  const cut = (text: string, length: number): string => Array.from(text).slice(0, length).join('');
  return (cut(name, LONGEST_NAME - 10) || 'artifact') + cut(ext, 10);
}

/** False if the name is taken. `wx` follows no symbolic link. */
async function create(path: string, content: string | Buffer): Promise<boolean> {
  try {
    await writeFile(path, content, { flag: 'wx' });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}
