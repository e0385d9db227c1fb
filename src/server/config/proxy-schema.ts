import { z } from 'zod';
import { auth, headers, limit, tls } from '../../workflow/worker-schema.js';
import { duration, text } from '../../workflow/yaml-fields.js';
import { mapping } from '../../workflow/yaml-file.js';

/** An item of `proxies` in `baton.yaml`. The descriptions are what an editor shows. */
export const proxySchema = mapping({
  name: text.optional().describe("The agent's name in URLs and in the store. Default: from its card."),
  replicas: z.array(text).min(1).describe('The URL of each copy of the agent, or of its card.'),
  auth: auth.optional().describe("The proxy's credentials at the agent."),
  headers: headers.optional(),
  tls: tls.optional(),
  limit: limit.optional().describe('Counts the tasks at all replicas together, on every node.'),
  onLost: z
    .enum(['resend', 'fail'])
    .optional()
    .describe('What to do with a task that the agent has lost. Default: resend.'),
  idleTimeout: duration.optional().describe('A working task that is silent this long is lost. Default: 10m.'),
});

export type ProxySource = z.infer<typeof proxySchema>;
