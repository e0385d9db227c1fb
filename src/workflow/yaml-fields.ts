/** The schemas of values that both workflow files and `baton.yaml` have. */
import { z } from 'zod';
import { toMilliseconds } from '../util/duration.js';
import { parseUrl } from '../util/urls.js';

export const DURATION = 'must be a duration with its unit, such as 500ms, 30s or 2h';

export const text = z.string().trim().min(1);

/** A duration needs its unit, because in a file 30 is as likely to mean seconds as milliseconds. */
export const duration = z.string(DURATION).refine((value) => {
  try {
    return toMilliseconds(value, '') >= 0;
  } catch {
    return false;
  }
}, DURATION);

export const positiveDuration = duration.refine((value) => /[1-9]/.test(value), 'must be longer than 0');

export const webAddress = text.refine(
  (url) => /^https?:\/\//i.test(url) && parseUrl(url) !== undefined,
  'must be a URL that begins with http:// or https://',
);
