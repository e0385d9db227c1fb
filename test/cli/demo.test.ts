import { readdirSync } from 'node:fs';
import { expect } from 'vitest';
import { test } from '../support/process.js';

function serverIds(output: string) {
  return Array.from(output.matchAll(/Process (\d+) is serving/g), ([, pid]) => Number(pid));
}

async function refusesConnections(output: string) {
  const urls = output.match(/(?<= at )http:\S+$/gm) as string[];
  const answers = await Promise.allSettled(urls.map((url) => fetch(url)));
  return answers.every(({ status }) => status === 'rejected');
}

test.concurrent('the demo kills a real server, recovers, and leaves nothing behind', async ({ workspace }) => {
  const variables = { TMPDIR: workspace.folder, BATON_DB: workspace.path('mine.db') };
  const { code, stdout, stderr } = await workspace.run(['demo'], variables);

  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const [first, second] = serverIds(stdout);
  expect(stdout).toMatch(new RegExp(`6 s left\\s+kill -9 ${first}\\n[^]*Process ${second} [^]*Counted down 8 s`));
  expect(stdout).toMatch(/Approved in round 2:[^]*<label for="signup-email">/);
  expect(await refusesConnections(stdout)).toBe(true);
  expect(readdirSync(workspace.folder)).toEqual([]);
});

test.concurrent('an interrupted demo leaves nothing behind', async ({ workspace, expect }) => {
  const demo = workspace.spawn(['demo'], { TMPDIR: workspace.folder });
  await demo.printed(/3 s left/);

  expect(await demo.kill('SIGINT')).toMatchObject({ code: 130 });
  await expect.poll(() => refusesConnections(demo.stdout)).toBe(true);
  expect(readdirSync(workspace.folder)).toEqual([]);
});
