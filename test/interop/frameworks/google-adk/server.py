"""An agent on Google ADK, whose model thinks before it answers."""

from google.adk.a2a.converters.request_converter import convert_a2a_request_to_agent_run_request
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.executor.config import A2aAgentExecutorConfig
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.run_config import StreamingMode
from google.adk.models import BaseLlm, LlmResponse
from google.genai.types import Content, Part

import scripted


def response(*parts, partial=False):
    return LlmResponse(content=Content(role="model", parts=parts), partial=partial)


class ScriptedModel(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        prompt = llm_request.contents[-1].parts[0].text
        thought = Part(text=scripted.THOUGHT, thought=True)
        if stream:
            yield response(thought, partial=True)
            async for token in scripted.tokens(prompt):
                yield response(Part(text=token), partial=True)
                if token == "hold ":
                    await scripted.hold(prompt)
        yield response(thought, Part(text=await scripted.answer(prompt)))


def streaming_request(*arguments):
    request = convert_a2a_request_to_agent_run_request(*arguments)
    request.run_config.streaming_mode = StreamingMode.SSE
    return request


def streaming_executor(runner):
    config = A2aAgentExecutorConfig(request_converter=streaming_request)
    return A2aAgentExecutor(runner=runner, config=config, force_new_version=True)


def app(port, **options):
    agent = LlmAgent(name="echo", description="Says it back.", model=ScriptedModel(model="scripted"))
    return to_a2a(agent, host="127.0.0.1", port=port, **options)


scripted.serve(default=app, streaming=lambda port: app(port, agent_executor_factory=streaming_executor))
