"""An agent of A2A 0.3, on the Python SDK that Strands brings. It asks, holds and echoes as ../../peers.ts says."""

import re

from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, TextPart
from a2a.utils import new_task

import scripted


class Echo(AgentExecutor):
    async def execute(self, context, event_queue):
        text = context.get_user_input()
        if not context.current_task:
            await event_queue.enqueue_event(new_task(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        if text == "ask":
            return await task.requires_input(task.new_agent_message([TextPart(text="Echo what?")]), final=True)
        await task.start_work()
        for index, word in enumerate(re.split("(?<= )", text)):
            await task.add_artifact([TextPart(text=word)], artifact_id="echo", append=index > 0)
            if word == "hold ":
                await scripted.hold(text)
        await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def app(port):
    card = AgentCard(
        name="echo",
        description="Says it back.",
        version="1.0.0",
        url=f"http://127.0.0.1:{port}",
        capabilities={"streaming": True},
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[{"id": "echo", "name": "echo", "description": "Says it back.", "tags": ["echo"]}],
    )
    return A2AStarletteApplication(card, DefaultRequestHandler(Echo(), InMemoryTaskStore())).build()


scripted.serve(default=app)
