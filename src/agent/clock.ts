import type { Clock } from './host.js';

/** Node fires a longer timeout at once. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  at(time, callback) {
    const arm = (): NodeJS.Timeout =>
      setTimeout(
        () => {
          if (Date.now() >= time) callback();
          else timer = arm();
        },
        Math.min(Math.max(time - Date.now(), 0), LONGEST_TIMEOUT),
      );
    let timer = arm();
    return () => clearTimeout(timer);
  },
};
