import { FOLLOWING, type CommandOptions } from '../../client/connect.js';
import type { Client, SendOptions } from '../../client/types.js';
import type { Content } from '../../protocol/content.js';
import type { Message, SendMessageResponse } from '../../protocol/types.js';
import type { PartFlags } from '../part-flags.js';
import { readMessage } from '../read-message.js';
import { UsageError } from '../usage-error.js';
import type { AgentFlags } from './flags.js';
import { checkReplyFlags, questionToAnswer, type ReplyFlags } from './in-reply-to.js';
import { eventFormat, printResponse } from './output.js';
import { noteOutcome } from './resume.js';
import { withConnection } from './session.js';
import { watch } from './watch.js';
import { requireWebhooks, webhookOf } from './webhooks.js';

interface SendFlags extends AgentFlags, ReplyFlags, PartFlags {
  async?: boolean;
  wait?: boolean;
  pushUrl?: string;
}

/** `baton send` */
export async function send(words: string[], flags: SendFlags): Promise<void> {
  checkReplyFlags(flags);
  const content = await readMessage(words, flags);
  if (!content) throw new UsageError('There is nothing to send. Give some text, or --text, --data or --file.');
  const { taskId, contextId, messageId, metadata, pollInterval, pushUrl, stream } = flags;
  const pushConfig = pushUrl === undefined ? undefined : webhookOf(pushUrl, flags);

  await withConnection(flags, async ({ session, client, signal }) => {
    if (pushConfig) requireWebhooks(client);
    const options: CommandOptions = { taskId, contextId, messageId, metadata, pollInterval, pushConfig, signal };
    options.inReplyTo = await questionToAnswer(client, flags, signal);
    let response: SendMessageResponse;
    // `async` may come from a variable, which the other two flags override.
    if (flags.async && !flags.wait && !stream) {
      response = await sendWithoutWaiting(client, content, options);
    } else {
      // On 0.3 no subscription follows a plain request (see the follower), so the message opens the stream.
      const { protocolBinding, protocolVersion } = client.interface;
      const streamed = taskId !== undefined || (protocolVersion === '0.3' && protocolBinding !== 'HTTP+JSON');
      if (!stream) options[FOLLOWING] = { streaming: streamed || 'later', resultOnly: true };
      response = await watch(session, client.stream(content, options), {
        format: stream ? eventFormat(flags) : undefined,
        onInterrupt: (task) => printResponse(flags, { task }),
      });
    }
    if (!stream) printResponse(flags, response);
    if ('task' in response) noteOutcome(flags, response.task);
  });
}

async function sendWithoutWaiting(
  client: Client,
  content: Content,
  options: SendOptions,
): Promise<SendMessageResponse> {
  const { task, message } = await client.send(content, { ...options, returnImmediately: true });
  return task ? { task } : { message: message as Message };
}
