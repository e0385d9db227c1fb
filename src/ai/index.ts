/** The entry `baton-a2a/ai`: a durable tool loop on the AI SDK. Nothing else imports this folder. Begin with tool-loop.ts. */
export { agentTool, type AgentToolOptions } from './agent-tool.js';
export type { Approver, ToolLoopOptions, ToolLoopResult, Usage } from './options.js';
export { toolLoop } from './tool-loop.js';
