/** The tools with which any client follows a task that has outlasted its call. */
import type { Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';

const taskId = z.string().min(1).describe('The taskId that an earlier call gave.');

export const taskArguments = z.strictObject({ taskId });

export const answerArguments = z.strictObject({
  taskId,
  questionId: z.string().optional().describe('The questionId that came with the question.'),
  text: z.string().optional().describe('The answer, in words.'),
  data: z.unknown().optional().describe('The answer as JSON, if the question asks for that.'),
});

export const HANDLE_TOOLS: Tool[] = [
  {
    name: 'get_task',
    description: 'Waits for a task that an earlier call left running, and gives its result or its question.',
    inputSchema: jsonSchema(taskArguments),
    annotations: { readOnlyHint: true },
  },
  {
    name: 'answer_task',
    description: "Answers a task's question, then waits for its result or its next question.",
    inputSchema: jsonSchema(answerArguments),
  },
  {
    name: 'cancel_task',
    description: 'Cancels a task that has not ended.',
    inputSchema: jsonSchema(taskArguments),
    annotations: { idempotentHint: true },
  },
  {
    name: 'list_tasks',
    description: 'Lists your latest tasks. A call that timed out or lost its connection carries on, and is found here.',
    inputSchema: { type: 'object', properties: {} },
    annotations: { readOnlyHint: true },
  },
];

function jsonSchema(schema: z.ZodObject): Tool['inputSchema'] {
  return z.toJSONSchema(schema) as Tool['inputSchema'];
}
