"""Calls Baton's tools with the official MCP client, which Strands depends on, and prints what it got as JSON."""

import asyncio
import json
import sys

from mcp import Client, types


async def fill_in(_context, form):
    return types.ElicitResult(action="accept", content={"answer": form.message[6:-1]})


async def use(url, mode):
    reports = []

    async def on_progress(_progress, _total, message):
        reports.append(message)

    async with Client(url, mode=mode, elicitation_callback=fill_in) as client:
        await client.list_tools()
        echo = await client.call_tool("shop__echo", {"text": "hi"}, progress_callback=on_progress)
        total = await client.call_tool("shop__total", {"price": 3, "count": 2})
        order = await client.call_tool("shop__order", {"text": "a hat"})
        files = await client.call_tool("shop__files", {"text": "all"})
        version = client.protocol_version
    async with Client(url, mode=mode) as client:
        asked = await client.call_tool("shop__order", {"text": "a hat"})
        task_id = asked.meta["baton/task"]["taskId"]
        await client.call_tool("answer_task", {"taskId": task_id, "text": "small"})
        answered = await client.call_tool("answer_task", {"taskId": task_id, "text": "blue"})
    return {
        "version": version,
        "echo": echo.content[0].text,
        "reports": reports,
        "data": [each.structured_content for each in (total, order, answered)],
        "files": [each.type for each in files.content],
    }


print(json.dumps([asyncio.run(use(sys.argv[1], mode)) for mode in ("legacy", "auto")]))
