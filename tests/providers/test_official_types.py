"""What Arreio sends, and what the scripted servers play, has the shape that the official SDKs declare."""

import pytest

from official import check_stream, misfits, request_type
from scripted import Reply, anthropic_stream, openai_stream, responses_stream

PNG = b"\x89PNG\r\n\x1a\n"
PROVIDERS = {
    "openai/tiny": ("openai", []),
    "openai/gpt-5.6": ("responses", []),
    "anthropic/tiny": ("anthropic", []),
    "gemini/tiny": ("openai", ["extra_content"]),
    "openrouter/anthropic/tiny": ("openai", ["reasoning", "cache_control"]),
    "deepseek/tiny": ("openai", ["thinking", "reasoning_content"]),
    "groq/tiny": ("openai", []),
    "mistral/tiny": ("openai", []),
    "xai/tiny": ("openai", []),
    "vllm/tiny": ("openai", ["chat_template_kwargs", "thinking_token_budget"]),
    "lmstudio/tiny": ("openai", []),
}
"""Each with its protocol, and the fields that the provider documents beyond it."""


def test_requests_and_streams_fit_the_official_types(user, host, chat):
    """All in one test, since the packages take seconds to load."""
    user.write("a.png", PNG)
    calls = [("Read", {"file_path": "a.png"}), ("Glob", {"pattern": "*"})]
    for model, (protocol, extensions) in PROVIDERS.items():
        server = host(model.partition("/")[0], vision=True)
        thinking = "" if protocol == "openai" else "A plan."
        for options in ({"effort": "high", "max_output_tokens": 4096}, {"effort": "off", "resume": True}):
            server.script = [Reply("Looking.", thinking, calls), Reply("ok", thinking)]
            assert chat(model, **options)[-1].status == "done"
        server.script = ["ok"]
        assert chat(model, thinking_budget=1500, tool_mode="text", resume=True)[-1].status == "done"
        for request in server.requests:
            assert misfits(request, request_type(protocol), extensions) == [], model

    streams = {"openai": openai_stream, "responses": responses_stream, "anthropic": anthropic_stream}
    for protocol, stream in streams.items():
        for finish in ("stop", "length", "content_filter"):
            body, end = stream(Reply("Looking at it.", "A plan.", calls, finish), 1)
            check_stream(protocol, [*body, *end])

    wrong = {"model": "m", "stream": True, "messages": [{"role": "tool", "content": "a"}], "top_k": 1}
    assert len(misfits(wrong, request_type("openai"))) == 2
    with pytest.raises(ValueError, match="created"):
        check_stream("openai", ['data: {"choices": []}'])
