"""An ordinary agent on the official Python SDK. It keeps its tasks in memory, so a restart loses them."""

import asyncio
import os

import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, Part
from starlette.applications import Starlette

PORT = int(os.environ.get("PORT", "8000"))


class Shouter(AgentExecutor):
    async def execute(self, context, event_queue):
        await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work()
        for index, word in enumerate(context.get_user_input().split()):
            await asyncio.sleep(1)
            await task.add_artifact([Part(text=f"{word.upper()} ")], artifact_id="shout", append=index > 0)
        await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


card = AgentCard(
    name="Shouter",
    description="Says it back in capitals, a word a second.",
    version="1.0.0",
    supported_interfaces=[{"url": f"http://127.0.0.1:{PORT}/", "protocol_binding": "JSONRPC", "protocol_version": "1.0"}],
    capabilities={"streaming": True},
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[{"id": "shout", "name": "Shout", "description": "Shouts a text.", "tags": ["text"]}],
)
handler = DefaultRequestHandler(Shouter(), InMemoryTaskStore(), card)
app = Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")])
uvicorn.run(app, host="127.0.0.1", port=PORT)
