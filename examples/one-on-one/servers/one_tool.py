"""Just enough of MCP over stdio to offer one search tool, so that the example needs no package."""

import json
import re
import sys
import unicodedata
from collections.abc import Callable

MAX_RESULTS = 20


def words(text: str) -> set[str]:
    return set(
        re.findall(r"\w+", unicodedata.normalize("NFD", text).encode("ascii", "ignore").decode().lower())
    )


def serve(name: str, description: str, lines: Callable[[], list[str]]) -> None:
    """The tool returns the last of the `lines` that hold every word of its query."""
    schema = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
    tool = {
        "name": name,
        "description": description,
        "inputSchema": schema,
        "annotations": {"readOnlyHint": True},
    }
    about = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    results = {
        "initialize": {**about, "serverInfo": {"name": name, "version": "1"}},
        "tools/list": {"tools": [tool]},
        "ping": {},
    }
    for request in map(json.loads, sys.stdin):
        if request.get("method") == "tools/call":
            query = words(request["params"]["arguments"]["query"])
            found = [line for line in lines() if query <= words(line)]
            text = "\n".join(found[-MAX_RESULTS:]) or "Nothing found. Try fewer words."
            if len(found) > MAX_RESULTS:
                text += f"\n({len(found) - MAX_RESULTS} older ones left out.)"
            results["tools/call"] = {"content": [{"type": "text", "text": text}]}
        if "id" in request:
            result = results.get(request.get("method"))
            answer = (
                {"error": {"code": -32601, "message": "No such method"}}
                if result is None
                else {"result": result}
            )
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
