import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { tool } from 'ai';
import MiniSearch from 'minisearch';
import { z } from 'zod';

const NOTES = join(import.meta.dirname, 'notes');

export const tools = {
  search: tool({
    description: 'Finds notes by keywords. Gives the name and title of each.',
    inputSchema: z.object({ query: z.string() }),
    execute: ({ query }) => search(query),
  }),
  read: tool({
    description: 'Gives the whole of a note.',
    inputSchema: z.object({ name: z.string().describe('A name that search gave.') }),
    execute: ({ name }) => read(name),
  }),
};

async function search(query: string): Promise<string> {
  const index = new MiniSearch({ idField: 'name', fields: ['text'], storeFields: ['title'] });
  for (const name of await names()) {
    const text = await readFile(join(NOTES, name), 'utf8');
    index.add({ name, text, title: /^# (.*)/m.exec(text)?.[1] ?? name });
  }
  const found = index.search(query, { prefix: true, fuzzy: 0.2 }).slice(0, 3);
  return found.map(({ id, title }) => `${id}: ${title}`).join('\n') || 'No note has those words.';
}

async function read(name: string): Promise<string> {
  // The name is the model's, so it must not be taken for a path.
  if (!(await names()).includes(name)) return `There is no note "${name}". Use search to find one.`;
  return readFile(join(NOTES, name), 'utf8');
}

async function names(): Promise<string[]> {
  return (await readdir(NOTES)).filter((name) => name.endsWith('.md'));
}
