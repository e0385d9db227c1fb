import { expect, onTestFinished, vi } from 'vitest';
import { defaultLogger } from '../../src/server/observe/default-logger.js';
import { test } from '../support/process.js';

test('`baton run` writes the lines of task.log, and repeats none after kill -9', async ({ workspace }) => {
  workspace.write(
    'agent.js',
    `export default { name: 'talker', description: 'Logs.', async run(task) {
      task.log.info('start');
      await task.step('a', () => task.log.info('in a'));
      task.log.info('between');
      await task.step('b', async ({ progress }) => {
        await progress('One');
        await progress('Two');
        if (process.env.CRASH) process.kill(process.pid, 'SIGKILL');
      });
      task.log.info('end');
    } };`,
  );
  const linesOf = ({ stderr }) => stderr.match(/^\{.*"taskId".*/gm).map((line) => JSON.parse(line));
  const before = linesOf(await workspace.run(['run', 'agent.js'], { CRASH: '1' }));
  expect(before).toMatchObject([{ msg: 'start', agent: 'talker' }, { msg: 'in a', step: 'a' }, { msg: 'between' }]);
  const after = await workspace.run(['run', 'agent.js', '--resume', before[0].taskId]);
  expect(linesOf(after)).toMatchObject([{ msg: 'end' }]);
});

test('at a terminal, text can neither send escapes nor pose as another line', async () => {
  const { isTTY } = process.stderr;
  onTestFinished(() => void (process.stderr.isTTY = isTTY));
  process.stderr.isTTY = true;
  const logger = await defaultLogger();
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  logger.info({ 'a\nb': '\u001b[2J' }, 'Hi\u001b[2J\n[10:00:00.000] ERROR: forged');
  const text = write.mock.calls.map(([chunk]) => String(chunk)).join('');
  write.mockRestore();
  expect(text).toContain('\n    [10:00:00.000] ERROR: forged');
  expect(text).not.toContain('\u001b');
  expect(text.match(/^\S/gm)).toHaveLength(1);
});
