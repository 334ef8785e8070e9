"""What a llama.cpp server's chat template can and cannot do."""

import json

import pytest

from arreio import events


@pytest.mark.parametrize(
    ("props", "mode"),
    [
        ({"chat_template_caps": {"supports_tools": True, "supports_tool_calls": True}}, "native"),
        ({"chat_template_caps": {"supports_tools": True, "supports_tool_calls": False}}, "grammar"),
        ({"chat_template_caps": {}, "chat_template": "{{ tools }} {{ message.tool_calls }}"}, "native"),
        ({"chat_template_caps": {}, "chat_template": "{{ tools }}"}, "grammar"),
    ],
)
def test_native_mode_needs_a_template_that_shows_the_model_its_own_calls(talk, server, props, mode):
    server.routes["/props"] |= props
    started = next(each for each in talk(server, "ok") if isinstance(each, events.RunStarted))
    assert started.tool_mode == mode


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        ({"profile": "small"}, {"enable_thinking": False}),
        ({"profile": "small", "thinking": True}, {"enable_thinking": True}),
        ({"profile": "full"}, None),
    ],
)
def test_a_small_model_thinks_only_if_the_user_says_so(user, talk, server, options, sent):
    server.routes["/props"]["chat_template"] = "{% if enable_thinking %}"
    talk(server, "ok", **options)
    assert server.requests[0].get("chat_template_kwargs") == sent
    assert json.loads(user.run("trace", "--request", "1").stdout) == server.requests[0]
