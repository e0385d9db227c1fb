"""A client on the official Python SDK. ../peers.ts says what it does."""

import asyncio
import json
import sys

import grpc
import httpx
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from google.protobuf.json_format import MessageToDict, ParseDict


async def perform(http, url, operation, request=None, binding=None, version=None):
    card = await A2ACardResolver(http, url).get_agent_card()
    if operation == "card":
        yield card
        return

    # The SDK takes 0.3 only from a card that offers nothing newer.
    if version == "0.3":
        for newer in [each for each in card.supported_interfaces if each.protocol_version != version]:
            card.supported_interfaces.remove(newer)
    config = ClientConfig(
        streaming=operation != "send",
        httpx_client=http,
        grpc_channel_factory=grpc.aio.insecure_channel,
        supported_protocol_bindings=[binding],
    )
    client = ClientFactory(config).create(card)

    match operation:
        case "send" | "stream":
            async for event in client.send_message(ParseDict(request, types.SendMessageRequest())):
                yield event
        case "subscribe":
            async for event in client.subscribe(ParseDict(request, types.SubscribeToTaskRequest())):
                yield event
        case "get":
            yield await client.get_task(ParseDict(request, types.GetTaskRequest()))
        case "cancel":
            yield await client.cancel_task(ParseDict(request, types.CancelTaskRequest()))
        case _:
            raise ValueError(f"unknown operation {operation}")


async def answer(http, id, **call):
    def write(**fields):
        print(json.dumps({"id": id, **fields}), flush=True)

    try:
        async for value in perform(http, **call):
            write(value=MessageToDict(value))
        write(done=True)
    except Exception as error:
        write(error=f"{type(error).__name__}: {error}")


async def main():
    async with httpx.AsyncClient(timeout=None, trust_env=False) as http:
        calls = []  # The event loop holds tasks only weakly.
        while line := await asyncio.to_thread(sys.stdin.readline):
            calls.append(asyncio.create_task(answer(http, **json.loads(line))))


asyncio.run(main())
