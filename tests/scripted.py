"""A real HTTP server that plays a scripted model, in each server's own protocol."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    text: str = ""
    thinking: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a name and arguments. Arguments given as a string are sent as written."""
    finish: str = "stop"
    cut: bool = False
    """Close the connection before the stream's end."""
    error: object = None
    """Sent inside the stream, after a 200."""
    hang: bool = False
    prompt_tokens: int = 100
    # The rest are for chat completions.
    thinking_field: str = "reasoning_content"
    deltas: list = field(default_factory=list)
    on_call: dict = field(default_factory=dict)
    usage: dict = field(default_factory=dict)


@dataclass
class Failure:
    status: int
    body: object = "scripted failure"
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """Events sent exactly as given."""

    events: list


def call(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


def bash(command, **more):
    return call("Bash", command=command, **more)


def typed(message):
    """A message's text without the environment that travels with the first one."""
    return re.sub(r"\AFolder: .*?\nFiles: [^\n]*\n\n", "", message["content"], flags=re.DOTALL)


def everything(request):
    """All the text in a request's messages."""
    return "\n".join(each["content"] for each in request["messages"] if isinstance(each["content"], str))


def pieces(text, size=7):
    size = max(size, len(text) // 50)
    return [text[at : at + size] for at in range(0, len(text), size)]


def as_written(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def sse(events):
    return [f"data: {as_written(event)}\n\n" for event in events]


def chunk(*choices, **more):
    return {
        "id": "r",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "m",
        "choices": choices,
        **more,
    }


def delta(**fields):
    return chunk({"index": 0, "delta": fields})


def openai_stream(reply, step):
    deltas = [{reply.thinking_field: piece} for piece in pieces(reply.thinking)]
    deltas += reply.deltas
    deltas += [{"content": piece} for piece in pieces(reply.text)]
    for index, (name, arguments) in enumerate(reply.calls):
        opening = {"index": index, "id": f"c{step}_{index}", "type": "function", "function": {"name": name}}
        deltas.append({"tool_calls": [opening | (reply.on_call if index == 0 else {})]})
        for piece in pieces(as_written(arguments)):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    body = sse(delta(**each) for each in deltas)
    usage = {
        "prompt_tokens": reply.prompt_tokens,
        "completion_tokens": 10,
        "total_tokens": reply.prompt_tokens + 10,
        **reply.usage,
    }
    finish = "tool_calls" if reply.calls and reply.finish == "stop" else reply.finish
    end = [chunk({"index": 0, "delta": {}, "finish_reason": finish}), chunk(usage=usage), "[DONE]"]
    return body, sse([{"error": reply.error}] if reply.error else end)


def responses_stream(reply, step):
    items, events = [], []

    def add(item, kind, text, **place):
        at = {"output_index": len(items)}
        events.append({"type": "response.output_item.added", "item": item, **at})
        for piece in pieces(text):
            events.append(
                {"type": f"response.{kind}.delta", "item_id": item["id"], "delta": piece, **at, **place}
            )
        events.append({"type": "response.output_item.done", "item": item, **at})
        items.append(item)

    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}]
        item = {
            "type": "reasoning",
            "id": f"rs_{step}",
            "summary": summary,
            "encrypted_content": f"signed{step}",
        }
        add(item, "reasoning_summary_text", reply.thinking, summary_index=0)
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        item = {"type": "message", "id": f"msg_{step}", "role": "assistant", "status": "completed"}
        add(item | {"content": content}, "output_text", reply.text, content_index=0, logprobs=[])
    for index, (name, arguments) in enumerate(reply.calls):
        item = {
            "type": "function_call",
            "id": f"fc_{step}_{index}",
            "call_id": f"c{step}_{index}",
            "name": name,
        }
        add(item | {"arguments": as_written(arguments)}, "function_call_arguments", as_written(arguments))
    usage = {
        "input_tokens": reply.prompt_tokens,
        "input_tokens_details": {"cached_tokens": 80, "cache_write_tokens": 0},
        "output_tokens": 10,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": reply.prompt_tokens + 10,
    }
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reply.finish)
    status = "failed" if reply.error else "incomplete" if reason else "completed"
    response = {
        "id": "r",
        "object": "response",
        "created_at": 1,
        "model": "m",
        "status": status,
        "output": items,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": usage,
        "incomplete_details": reason and {"reason": reason},
        "error": reply.error,
    }
    events.append({"type": f"response.{status}", "response": response})
    *body, end = sse(each | {"sequence_number": number} for number, each in enumerate(events))
    return body, [end]


def ollama_stream(reply, step):
    lines = [json.dumps({"message": {"thinking": piece}}) for piece in pieces(reply.thinking)]
    lines += [json.dumps({"message": {"content": piece}}, ensure_ascii=False) for piece in pieces(reply.text)]
    for name, arguments in reply.calls:
        function = f'{{"name": {json.dumps(name)}, "arguments": {as_written(arguments)}}}'
        lines.append(f'{{"message": {{"tool_calls": [{{"function": {function}}}]}}}}')
    end = {
        "done": True,
        "done_reason": reply.finish,
        "prompt_eval_count": reply.prompt_tokens,
        "eval_count": 10,
    }
    return [f"{line}\n" for line in lines], [
        json.dumps({"error": reply.error} if reply.error else end) + "\n"
    ]


def anthropic_stream(reply, step):
    blocks = []
    if reply.thinking:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(reply.thinking)]
        signature = {"type": "signature_delta", "signature": f"signed{step}"}
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signature]))
    if reply.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces(reply.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for index, (name, arguments) in enumerate(reply.calls):
        deltas = [
            {"type": "input_json_delta", "partial_json": piece} for piece in pieces(as_written(arguments))
        ]
        blocks.append(({"type": "tool_use", "id": f"c{step}_{index}", "name": name, "input": {}}, deltas))
    usage = {"input_tokens": 5, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 15}
    message = {"id": "r", "type": "message", "role": "assistant", "model": "m", "content": []}
    message["usage"] = usage | {"output_tokens": 1}
    events = [{"type": "message_start", "message": message}, {"type": "ping"}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": each} for each in deltas]
        events.append({"type": "content_block_stop", "index": index})
    reason = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}[reply.finish]
    end = [
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    ]
    return sse(events), sse([{"type": "error", "error": reply.error}] if reply.error else end)


STREAMS = {
    "/v1/chat/completions": openai_stream,
    "/v1/responses": responses_stream,
    "/api/chat": ollama_stream,
    "/v1/messages": anthropic_stream,
}


def routes_of(kind, window=8192, tools=True, vision=False, models=("tiny",), weights=None):
    """What each kind of server says about itself."""
    listing = {"data": [{"id": model} for model in models]}
    if kind == "llama.cpp":
        props = {
            "default_generation_settings": {"n_ctx": window},
            "chat_template_caps": {"supports_tools": tools},
            "modalities": {"vision": vision},
        }
        if weights:
            listing["data"][0]["meta"] = {"n_params": weights}
        return {"/props": props, "/v1/models": listing}
    if kind == "ollama":
        capabilities = ["completion", "thinking"]
        if tools:
            capabilities.append("tools")
        if vision:
            capabilities.append("vision")
        return {
            "/api/tags": {"models": [{"name": model} for model in models]},
            "/api/show": {"capabilities": capabilities, "model_info": {"llama.context_length": window}},
            "/api/ps": {"models": []},
            "/v1/models": listing,
        }
    if kind == "vllm":
        return {"/v1/models": {"data": [{"id": model, "max_model_len": window} for model in models]}}
    if kind == "lm-studio":
        model = {
            "key": models[0],
            "loaded_instances": [{"config": {"context_length": window}}],
            "max_context_length": 999_999,
            "capabilities": {"trained_for_tool_use": tools, "vision": vision},
        }
        return {"/v1/models": listing, "/api/v1/models": {"models": [model]}}
    if kind == "anthropic":
        thinking = {"thinking": {"supported": True, "types": {"adaptive": {"supported": True}}}}
        return {
            "/v1/models/tiny": {"max_input_tokens": window, "max_tokens": 64000, "capabilities": thinking}
        }
    return {"plain": {"/v1/models": listing}, "website": {}}[kind]


class ScriptedServer(ThreadingHTTPServer):
    """`script` holds a reply for each request: text, a `Reply`, `Failure` or `Raw`, or a function."""

    daemon_threads = True

    def __init__(self, kind="llama.cpp", **facts):
        super().__init__(("127.0.0.1", 0), Handler)
        self.kind = kind
        self.routes = routes_of(kind, **facts)
        self.script = []
        self.requests = []
        self.visits = []
        self.stopped = threading.Event()
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def flags(self):
        if self.kind == "anthropic":
            return ["--provider", "anthropic", "--model", "tiny", "--base-url", self.url]
        return ["--base-url", f"{self.url}/v1"]

    @property
    def results(self):
        """The tool results in the last request."""
        return [each["content"] for each in self.requests[-1]["messages"] if each["role"] == "tool"]

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # Clients hang up on purpose in these tests.


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        server.visits.append((self.command, self.path, {k.lower(): v for k, v in self.headers.items()}))
        if self.path not in STREAMS or self.path in server.routes:
            found = server.routes.get(self.path, Failure(404, "<html>Not found</html>"))
            found = found(json.loads(body or "null")) if callable(found) else found
            return self.send_whole(found if isinstance(found, Failure) else Failure(200, found))
        server.requests.append(json.loads(body))
        reply = server.script.pop(0) if server.script else Failure(400, "the script has ended")
        reply = reply(server.requests[-1]) if callable(reply) else reply
        reply = Reply(reply) if isinstance(reply, str) else reply
        return self.send_whole(reply) if isinstance(reply, Failure) else self.send_stream(reply)

    do_POST = do_HEAD = do_GET

    def send_whole(self, answer):
        content = as_written(answer.body).encode()
        self.send_response(answer.status)
        headers = {"content-type": "application/json", "content-length": len(content), **answer.headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def send_stream(self, reply):
        self.send_response(200)
        self.send_header(
            "content-type", "application/x-ndjson" if "api" in self.path else "text/event-stream"
        )
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        if isinstance(reply, Raw):
            return self.send_chunks([*sse(reply.events), ""])
        body, end = STREAMS[self.path](reply, len(self.server.requests))
        self.send_chunks(body)
        if reply.hang:
            self.server.stopped.wait(60)
        self.close_connection = reply.cut or reply.hang
        return None if self.close_connection else self.send_chunks([*end, ""])

    def send_chunks(self, chunks):
        self.wfile.write(b"".join(b"%x\r\n%s\r\n" % (len(each.encode()), each.encode()) for each in chunks))
