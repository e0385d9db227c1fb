import type { FastifyRequest } from 'fastify';
import { RateLimiterMemory, type RateLimiterRes } from 'rate-limiter-flexible';
import { HttpError } from '../../errors.js';
import { authenticationOf } from '../../http/request.js';

const FAILURES_PER_MINUTE = 10;

/** Limits how often each network may fail to sign in. Each node counts separately. */
export class Attempts {
  private readonly failures = new RateLimiterMemory({ points: FAILURES_PER_MINUTE, duration: 60 });

  /** An attempt counts as a failure until it succeeds, so sending many at once gains nothing. */
  async run<T>(request: FastifyRequest, attempt: () => Promise<T>): Promise<T> {
    const { limitKey } = authenticationOf(request);
    await this.failures.consume(limitKey).catch((refusal: unknown) => {
      const seconds = Math.ceil((refusal as RateLimiterRes).msBeforeNext / 1000);
      throw new HttpError(429, 'RATE_LIMITED', `Too many attempts to sign in have failed. Try again in ${seconds} s.`, {
        headers: { 'retry-after': String(seconds) },
      });
    });
    const result = await attempt();
    await this.failures.reward(limitKey);
    return result;
  }
}
