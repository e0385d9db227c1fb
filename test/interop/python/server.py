"""An agent on the official Python SDK. ../peers.ts says what it does."""

import asyncio
import os
import re
import socket
import sys

import grpc
import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, Part, a2a_pb2_grpc
from starlette.applications import Starlette

released = asyncio.Event()


class Echo(AgentExecutor):
    async def execute(self, context, event_queue):
        text = context.get_user_input()
        if text == "ping":
            return await event_queue.enqueue_event(new_text_message("pong"))
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        if text == "ask":
            return await task.requires_input(task.new_agent_message([Part(text="Echo what?")]))
        await task.start_work()
        if text == "wait":
            await asyncio.Future()
        for index, word in enumerate(re.split("(?<= )", text)):
            await task.add_artifact([Part(text=word)], artifact_id="echo", append=index > 0)
            if word == "hold ":
                print(text, flush=True)
                await released.wait()
        await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


async def main():
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    grpc_server = grpc.aio.server()
    grpc_address = f"127.0.0.1:{grpc_server.add_insecure_port('127.0.0.1:0')}"
    card = AgentCard(
        name="echo",
        description="Says it back.",
        version="1.0.0",
        supported_interfaces=[
            {"url": address, "protocol_binding": binding, "protocol_version": "1.0"}
            for binding, address in {"JSONRPC": f"{url}/rpc", "HTTP+JSON": url, "GRPC": grpc_address}.items()
        ],
        capabilities={"streaming": True},
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[{"id": "echo", "name": "echo", "description": "Says it back.", "tags": ["echo"]}],
    )

    handler = DefaultRequestHandler(Echo(), InMemoryTaskStore(), card)
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), grpc_server)
    await grpc_server.start()
    routes = [*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/rpc"), *create_rest_routes(handler)]
    http_server = uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="warning"))

    print(url, flush=True)
    await asyncio.gather(http_server.serve([listener]), asyncio.to_thread(end_with_stdin, asyncio.get_running_loop()))


def end_with_stdin(loop):
    for _ in sys.stdin:
        loop.call_soon_threadsafe(released.set)
    os._exit(0)


asyncio.run(main())
