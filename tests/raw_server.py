"""An MCP server on the 2025 protocol that sends what no SDK would let it. Its argument lists its tools."""

import json
import os
import signal
import sys
import time
from pathlib import Path

tools = json.loads(sys.argv[1])


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def called(name, arguments):
    said = json.dumps(arguments)
    if name == "grow":
        tools.append({"name": "sprout", "inputSchema": {"type": "object"}})
        send(method="notifications/tools/list_changed")
    elif name == "ask":
        send(
            id="form",
            method="elicitation/create",
            params={"message": "About the pot", "requestedSchema": arguments},
        )
        said = json.dumps(json.loads(input())["result"])
    elif name == "variable":
        said = os.environ.get(arguments["name"], "unset")
    elif name == "measure":
        return {
            "content": [{"type": "text", "text": arguments["text"]}],
            "structuredContent": {"heat": 900, "cone": 6},
        }
    return {"content": [{"type": "text", "text": said}]}


def terminated(*_):
    Path("terminated").touch()
    os._exit(0)


for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params") or {}
    if method == "initialize":
        about = {
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "raw", "version": "1"},
        }
        send(id=request["id"], result={"protocolVersion": "2025-11-25", **about})
    elif method == "tools/list":
        send(id=request["id"], result={"tools": tools})
    elif method == "tools/call":
        send(id=request["id"], result=called(params["name"], params.get("arguments", {})))
    elif "id" in request:
        send(id=request["id"], error={"code": -32601, "message": "no such method"})
if "stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, terminated)
    time.sleep(60)
