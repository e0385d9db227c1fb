import { defineAgent, type AgentRequest } from 'baton-a2a';

const skills = [
  { id: 'current-time', description: 'Tells the time, in UTC.', examples: ['What is the current time?'] },
  { id: 'countdown', description: 'Counts down, for up to a day.', examples: ['Count down 60 seconds'] },
  { id: 'countdown-confirm', description: 'Asks, then counts down.', examples: ['Count down 20 seconds with confirm'] },
];

const COUNTDOWN = /^(count\s*down\s+)?(\d+)\s*(second|minute)s?(\s+with\s+confirm)?[.!]?$/i;
const DAY = 24 * 60 * 60;

/** A caller that names a skill need only say for how long. */
function readCountdown({ text, skill }: AgentRequest): { seconds: number; confirm: boolean } | undefined {
  const [, verb, amount, unit = '', withConfirm] = COUNTDOWN.exec(text.trim()) ?? [];
  const seconds = Number(amount) * (unit.toLowerCase() === 'minute' ? 60 : 1);
  if (!(verb ?? skill) || !(seconds <= DAY)) return undefined;
  return { seconds, confirm: skill === 'countdown-confirm' || withConfirm !== undefined };
}

export default defineAgent({
  name: 'clockwork',
  description: 'Tells the time and counts down.',
  version: 1,
  onError: 'pause',
  skills,

  reply(request) {
    const asksTime = request.skill ? request.skill === 'current-time' : /current time|what time/i.test(request.text);
    if (asksTime) return `The current time is ${new Date().toISOString()}.`;
    if (readCountdown(request)) return undefined; // Opens a task, which `run` works on.
    const examples = skills.map((skill) => `"${skill.examples.join()}"`).join(', ');
    return `I understand ${examples}. A countdown takes whole seconds or minutes, up to a day.`;
  },

  async run(task) {
    const { seconds = 0, confirm = false } = readCountdown(task) ?? {};
    for (let waiting = confirm; waiting;) {
      const answer = await task.ask(`Say "confirm" to count down ${seconds} s.`);
      waiting = !/^confirm[.!]?$/i.test(answer.text.trim());
    }
    for (let left = seconds; left > 0;) {
      const tick = left > 60 ? left % 60 || 60 : 1; // By the minute, then by the second.
      await task.progress(`${left} s left`);
      await task.sleep(tick * 1000);
      left -= tick;
    }
    return `Counted down ${seconds} s.`;
  },
});
