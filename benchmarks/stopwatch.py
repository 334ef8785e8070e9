"""A scripted server that times its client, leaving its own work out of the figures."""

import json
import time

from contestants import MINI_IS_DONE, MODEL
from report import TESTS  # noqa: F401 (makes `scripted` importable)

from scripted import Handler, Reply, ScriptedServer, openai_stream

WINDOW = 1_000_000
"""So large that nothing is compacted."""


class Stopwatch(ScriptedServer):
    """Asks for `steps` shell commands, then ends the run. `on_step` is called while the client waits."""

    def __init__(self, steps, on_step=lambda step: None):
        super().__init__(window=WINDOW, models=(MODEL,))
        self.RequestHandlerClass = _Timing
        self.steps = steps
        self.on_step = on_step
        self.arrived = []
        self.answered = []
        self.first = self.last = None

    def step_seconds(self):
        """From sending each call to having the whole request that holds its result."""
        return [after - before for before, after in zip(self.answered, self.arrived[1:], strict=False)]

    def reply_to(self, request, step):
        names = [tool["function"]["name"] for tool in request["tools"]]
        shell = next(name for name in names if name.lower() == "bash")
        if step <= self.steps:
            # Built-ins cost next to nothing. It changes a file, and only running it takes the quotes away.
            return Reply(calls=[(shell, {"command": f"echo {step} > step; echo result-'{step}'"})])
        return Reply("Done.") if request.get("stream") else Reply(calls=[(shell, {"command": MINI_IS_DONE})])


class _Timing(Handler):
    """Answers from the script, and notes how long the client took between requests."""

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["content-length"]))
        server.arrived.append(time.perf_counter())
        step, request = len(server.arrived), json.loads(body)
        server.first, server.last = server.first or request, request
        server.on_step(step)
        reply = server.reply_to(request, step)
        if request.get("stream"):
            body, end = openai_stream(reply, step)
            kind, content = "text/event-stream", "".join([*body, *end]).encode()
        else:
            kind, content = "application/json", json.dumps(completion(reply, step)).encode()
        head = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(content)}\r\n\r\n"
        server.answered.append(time.perf_counter())
        self.wfile.write(head.encode() + content)


def completion(reply, step):
    """The whole reply at once, for a client that does not stream."""
    calls = [
        {"id": f"c{step}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for name, arguments in reply.calls
    ]
    message = {"role": "assistant", "content": reply.text, "tool_calls": calls or None}
    return {
        "id": f"r{step}",
        "object": "chat.completion",
        "created": 0,
        "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }
