/** Turns a task, in whatever state, into the result of a tool. */
import { isUtf8 } from 'node:buffer';
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/server';
import { resultParts, replyOf, withoutThoughts } from '../../../client/reply.js';
import { readParts } from '../../../protocol/content.js';
import { openQuestionId } from '../../../protocol/messages.js';
import { isAsking, isTerminal, stateName } from '../../../protocol/states.js';
import type { Message, Part, Task } from '../../../protocol/types.js';
import { isObject } from '../../../util/json.js';
import { essence } from '../../media-types.js';
import { describesObject } from './object-schemas.js';
import type { SkillTool } from './tools.js';

/** A form that is refused or left open may ask for an approval, which the model must not give in its user's place. */
const LEFT_TO_USER = 'The user was asked this in a form, and has not answered. Do not answer for them.';

/**
 * Anything but a completed task is marked as an error, so that no program takes a handle for the skill's result.
 * `wasForm` says that the client's user has been shown the task's question.
 */
export function taskResult(task: Task, tool: SkillTool | undefined, wasForm = false): CallToolResult {
  const { id: taskId, status } = task;
  const _meta = { 'baton/task': { taskId, state: stateName(status.state), questionId: openQuestionId(status) } };
  if (status.state !== 'TASK_STATE_COMPLETED') {
    const said = contentOf(status.message?.parts ?? []);
    return { content: [{ type: 'text', text: explain(task, wasForm) }, ...said], isError: true, _meta };
  }
  const artifactParts = resultParts(task);
  const parts = artifactParts.length > 0 ? artifactParts : (replyOf({ task }).message?.parts ?? []);
  // The output schema describes what `run` returned, and not the task's other artifacts.
  const returned = readParts(task.artifacts?.find(({ artifactId }) => artifactId === 'result')?.parts ?? parts);
  return { content: contentOf(parts), ...structured(returned, tool), _meta };
}

export function messageResult({ parts }: Message): CallToolResult {
  return { content: contentOf(parts), ...structured(readParts(parts), undefined) };
}

export function textResult(text: string, isError = false): CallToolResult {
  return { content: [{ type: 'text', text }], isError };
}

/** A message as one text, for a progress report or a form. */
export function inWords(message: Message | undefined): string {
  return withoutThoughts(message?.parts ?? [])
    .map(({ text, data, url, filename }) => text ?? (data === undefined ? (url ?? filename) : JSON.stringify(data)))
    .join('\n');
}

function structured(
  { data, text }: { data: unknown; text: string },
  tool: SkillTool | undefined,
): Pick<CallToolResult, 'structuredContent'> {
  if (tool?.output && !describesObject(tool.output)) {
    return { structuredContent: { result: data === undefined ? text : data } };
  }
  return isObject(data) ? { structuredContent: data } : {};
}

/** Tells a model what became of the task, and what to call next. */
function explain({ id: taskId, status }: Task, wasForm: boolean): string {
  if (isTerminal(status.state)) return `The task ${taskId} has ended as ${stateName(status.state)}.`;
  if (!isAsking(status.state)) {
    const next = `To wait for its result, call get_task with ${JSON.stringify({ taskId })}.`;
    return `The task is still running. Do not start it again. ${next} To stop it, call cancel_task.`;
  }
  const ids = JSON.stringify({ taskId, questionId: openQuestionId(status) });
  if (wasForm)
    return `${LEFT_TO_USER} If they tell you their answer, call answer_task with ${ids} and their words as "text". If they want to stop, call cancel_task. The task asks:`;
  const need = status.state === 'TASK_STATE_AUTH_REQUIRED' ? 'needs authorization' : 'has a question';
  return `The task ${need}. Call answer_task with ${ids} and the answer as "text", or call cancel_task. It asks:`;
}

function contentOf(parts: Part[]): ContentBlock[] {
  return withoutThoughts(parts).map(({ text, data, url, raw, filename, mediaType: mimeType }, index): ContentBlock => {
    if (url !== undefined) return { type: 'resource_link', uri: url, name: filename ?? url, mimeType };
    if (raw === undefined) return { type: 'text', text: text ?? JSON.stringify(data) };
    // A2A also allows the URL-safe alphabet, and MCP does not.
    const bytes = Buffer.from(raw, 'base64');
    const [kind] = essence(mimeType ?? '').split('/');
    if (mimeType && (kind === 'image' || kind === 'audio')) {
      return { type: kind, data: bytes.toString('base64'), mimeType };
    }
    const uri = `baton:///${index}/${encodeURIComponent(Buffer.from(filename ?? 'file').toString())}`;
    const body = kind === 'text' && isUtf8(bytes) ? { text: bytes.toString() } : { blob: bytes.toString('base64') };
    return { type: 'resource', resource: { uri, mimeType, ...body } };
  });
}
