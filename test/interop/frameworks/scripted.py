"""What the frameworks' servers share: the model's script, and how they start and end."""

import asyncio
import json
import os
import re
import socket
import sys
import threading

import uvicorn

THOUGHT = "The user wants an echo."
released = threading.Event()


async def tokens(prompt):
    """Yields the model's answer a word at a time. The pauses let a client subscribe while it is under way."""
    if prompt == "fail":
        raise RuntimeError("The model is out of order.")
    for token in re.split("(?<= )", f"You said: {prompt}"):
        yield token
        await asyncio.sleep(0.02)


async def answer(prompt):
    return "".join([token async for token in tokens(prompt)])


async def hold(prompt):
    """Prints the prompt, and waits until a line has come on stdin."""
    print(prompt, flush=True)
    while not released.is_set():
        await asyncio.sleep(0.1)


def end_with_stdin():
    def wait():
        for _ in sys.stdin:
            released.set()
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def serve(**apps):
    """Serves each app on a port of its own. Each argument is a function that makes an app for a port."""
    # The command line may give the last app's port.
    wanted = dict(zip(reversed(apps), map(int, sys.argv[1:])))
    listeners = {name: socket.create_server(("127.0.0.1", wanted.get(name, 0))) for name in apps}
    ports = {name: listener.getsockname()[1] for name, listener in listeners.items()}
    servers = {name: uvicorn.Server(uvicorn.Config(apps[name](ports[name]), log_level="warning")) for name in apps}

    async def run():
        await asyncio.gather(*(servers[name].serve([listeners[name]]) for name in apps))

    end_with_stdin()
    print(json.dumps({name: f"http://127.0.0.1:{port}" for name, port in ports.items()}), flush=True)
    asyncio.run(run())
