/** What the builder and the reviewer take and give. */
import { z } from 'zod';

const words = z.string().trim().min(1).max(2000);
const name = z.string().regex(/^[a-z][\w-]{0,63}$/i, 'Use up to 64 letters, digits, - and _, and begin with a letter');
const severity = z.enum(['blocking', 'minor']);

const field = z.strictObject({
  name,
  label: words,
  type: z.enum(['text', 'email', 'password', 'number', 'tel', 'url', 'date']).default('text'),
  required: z.boolean().default(false),
});

const specification = z.strictObject({
  name,
  title: words,
  text: words.optional(),
  image: z.strictObject({ src: words, description: words }).optional(),
  fields: z
    .array(field)
    .max(100)
    .refine((fields) => new Set(fields.map((each) => each.name)).size === fields.length, 'Two fields have one name')
    .default([]),
  button: words.optional(),
});

const weight = { severity: severity.default('blocking') };
const criterion = z.discriminatedUnion('rule', [
  z.strictObject({ rule: z.literal('labelled_fields'), ...weight }),
  z.strictObject({ rule: z.literal('image_alt'), ...weight }),
  z.strictObject({ rule: z.literal('heading_level'), level: z.int().min(1).max(6), ...weight }),
  z.strictObject({ rule: z.literal('contains_text'), text: words, ...weight }),
  z.strictObject({ rule: z.literal('max_elements'), count: z.int().min(1), ...weight }),
]);

const component = z.object({ name, html: z.string().min(1).max(2_000_000) });
const issue = z.object({ issue: z.string(), location: z.string(), severity, suggestion: z.string() });

export const buildRequest = z.strictObject({
  specification,
  revise: z.strictObject({ component, issues: z.array(issue).max(1000) }).optional(),
});
export const buildResult = z.object({ component, evidence: z.string() });

export const reviewRequest = z.strictObject({ component, criteria: z.array(criterion).min(1).max(100) });
export const verdict = z.object({ approved: z.boolean(), issues: z.array(issue) });

export type Specification = z.infer<typeof specification>;
export type Criterion = z.infer<typeof criterion>;
export type Component = z.infer<typeof component>;
export type Issue = z.infer<typeof issue>;
export type BuildRequest = z.infer<typeof buildRequest>;
export type ReviewRequest = z.infer<typeof reviewRequest>;
export type Verdict = z.infer<typeof verdict>;
