"""No conversation gets stuck on what a server refuses, and no reply runs on for ever."""

import io
import json
import random
from base64 import b64decode

import PIL.Image
import pytest

from arreio import Agent, events
from arreio.core.errors import ContextOverflow, GarbledCall
from arreio.core.messages import AssistantMessage, ToolCall, ToolResult, UserMessage
from arreio.providers.faults import Transient, classify
from arreio.providers.history import in_strict_order
from arreio.providers.runaway import Repeats
from scripted import Failure, Reply, bash, call

PWD = [("Bash", {"command": "pwd"})]


def refusal(message, status=400):
    return Failure(status, {"error": {"message": message}})


def picky(server, objection, *replies):
    """Answers with the next reply, unless it has an objection to the request."""
    left = list(replies)
    server.script = [lambda request: objection(request) or left.pop(0)] * 30


def notices(seen):
    return " ".join(each.text for each in seen if isinstance(each, events.Notice))


def picture(size, kind="PNG"):
    saved = io.BytesIO()
    PIL.Image.new("RGB", size).save(saved, kind)
    return saved.getvalue()


@pytest.mark.parametrize("kind", ["llama.cpp", "ollama", "anthropic"])
@pytest.mark.parametrize("failure", [refusal("Could not process image"), refusal("no"), refusal("oops", 500)])
def test_a_refused_image_gives_way_to_a_line_and_the_others_stay(user, talk, serve, kind, failure):
    user.write("good.gif", b"GIF89a")
    user.write("bad.png", b"\x89PNG\r\n\x1a\n")
    server = serve(kind, vision=True)
    reads = [call("Read", file_path=each) for each in ("good.gif", "bad.png")]
    picky(server, lambda request: "iVBOR" in json.dumps(request) and failure, *reads, "one", "two")
    seen = talk(server)
    assert seen[-1].answer == "one"
    assert "Trying without the latest image" in notices(seen)
    before = len(server.requests)
    assert talk(server, resume=True)[-1].answer == "two"
    (resumed,) = map(json.dumps, server.requests[before:])
    assert "R0lGODlh" in resumed
    assert "The server refused this image" in resumed


def test_nothing_is_withheld_when_that_did_not_help(user, talk, serve):
    user.write("a.gif", b"GIF89a")
    server = serve(vision=True)
    result = talk(server, call("Read", file_path="a.gif"))[-1]
    assert (result.exit_code, "the script has ended" in result.reason) == (2, True)
    talk(server, "ok", resume=True)
    assert "R0lGODlh" in json.dumps(server.requests[-1])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("anthropic/tiny", "messages.1.content.0: Invalid `signature` in `thinking` block"),
        ("openai/gpt-5.6", "The encrypted content for item rs_1 could not be verified."),
        ("anthropic/tiny", "Bad request"),
    ],
)
def test_refused_reasoning_is_dropped(host, chat, model, message):
    server = host(model.partition("/")[0])
    steps = [Reply(thinking="Hm.", calls=PWD), Reply(thinking="So.", calls=[("Bash", {"command": "true"})])]
    picky(server, lambda request: "signed1" in json.dumps(request) and refusal(message), *steps, "ok")
    seen = chat(model)
    assert seen[-1].answer == "ok"
    assert notices(seen).count("without the model's earlier reasoning") == 1
    assert "signed3" in json.dumps(server.requests[-1])


def breaks_mistrals_rules(request):
    roles = [each["role"] for each in request["messages"]]
    if "tool user" in " ".join(roles) or "user user" in " ".join(roles):
        return refusal("Unexpected role 'user' after role 'tool'")
    if any(len(each.get("tool_call_id", "123456789")) != 9 for each in request["messages"]):
        return refusal("Tool call id was c1_0 but must be a-z, A-Z, 0-9, with a length of 9.")
    return None


@pytest.mark.parametrize(("name", "refusals"), [("mistral", 0), ("xai", 2)])
def test_a_history_is_put_in_strict_order(host, chat, name, refusals):
    server = host(name)
    picky(server, breaks_mistrals_rules, bash("pwd"), bash("true"), "ok")
    assert chat(f"{name}/tiny", max_turns=2)[-1].status == "max_turns"
    assert chat(f"{name}/tiny", resume=True)[-1].answer == "ok"
    assert len(server.requests) == 3 + refusals


def test_any_history_can_be_put_in_strict_order():
    for seed in range(300):
        chance, messages = random.Random(seed), [UserMessage("u0")]
        for number in range(1, 9):
            calls = tuple(ToolCall(f"c{number}-{n}", "T", {}) for n in range(chance.randrange(3)))
            reply = [AssistantMessage(chance.choice(["", f"a{number}"]), calls=calls)]
            reply += [ToolResult(each.id, "T", "r") for each in calls]
            messages += chance.choice([[UserMessage(f"u{number}")], reply])
        ordered = in_strict_order(messages)
        spoken = [
            type(each) for each in ordered if not (isinstance(each, ToolResult) or getattr(each, "calls", 0))
        ]
        assert spoken == ([UserMessage, AssistantMessage] * 9)[: len(spoken)]
        asked = [one.id for each in ordered for one in getattr(each, "calls", ())]
        assert asked == [each.call_id for each in ordered if isinstance(each, ToolResult)]
        assert len(set(asked)) == sum(isinstance(each, ToolResult) for each in messages)
        texts = [getattr(each, "text", "") for each in ordered]
        assert all(getattr(each, "text", "") in " ".join(texts) for each in messages)


@pytest.mark.parametrize(
    ("model", "field", "message"),
    [
        ("anthropic/tiny", "temperature", "`temperature` is deprecated for this model."),
        ("xai/tiny", "top_p", "Unsupported parameter: 'top_p' is not supported with this model."),
        ("xai/tiny", "reasoning_effort", "Model does not support parameter reasoningEffort."),
        ("gemini/tiny", "stream_options", 'Invalid JSON payload received. Unknown name "stream_options"'),
        (
            "deepseek/tiny",
            "max_tokens",
            "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
        ),
    ],
)
def test_a_refused_field_is_left_out_from_then_on(host, chat, model, field, message):
    server = host(model.partition("/")[0])
    picky(server, lambda request: field in request and refusal(message), bash("pwd"), "ok")
    seen = chat(model, temperature=0.2, top_p=0.9, effort="low", max_output_tokens=999)
    assert (seen[-1].answer, len(server.requests)) == ("ok", 3)
    assert message.rstrip(".") in notices(seen)


@pytest.mark.parametrize(
    ("needed", "message"),
    [
        ("thought_signature", "Function call is missing a thought_signature in functionCall parts."),
        ("reasoning_content", "The `reasoning_content` in the thinking mode must be passed back to the API."),
    ],
)
def test_an_unknown_server_is_given_what_it_says_is_missing(talk, serve, needed, message):
    def objection(request):
        return "tool_calls" in json.dumps(request) and needed not in json.dumps(request) and refusal(message)

    server = serve("plain")
    picky(server, objection, bash("pwd"), "ok")
    assert talk(server)[-1].answer == "ok"


def test_the_protocol_follows_what_the_server_takes(talk, serve):
    server = serve("plain")
    server.routes["/v1/chat/completions"] = refusal("Function tools are not supported. Use /v1/responses.")
    assert talk(server, bash("pwd"), "ok")[-1].answer == "ok"
    assert "input" in server.requests[0]
    server = serve("plain")
    server.routes["/v1/responses"] = Failure(404)
    assert talk(server, "ok", model="gpt-5.6")[-1].answer == "ok"
    server.routes["/v1/chat/completions"] = refusal("This model is only supported in v1/responses")
    assert talk(server, model="gpt-5.6")[-1].exit_code == 2


@pytest.mark.parametrize(
    "message",
    [
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
        "Please reduce the length of the messages or completion.",
        "Invalid request: Your request exceeded model token limit: 262144 (requested: 291351)",
        "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
        "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
        "Input is too long for requested model.",
        "prompt token count of 90000 exceeds the limit of 64000",
        "Range of input length should be [1, 30720]",
        "Your input exceeds the context window of this model.",
    ],
)
def test_each_wording_of_an_overflow_is_known(message):
    for body in ({"error": {"message": message}}, [{"error": {"message": message}}], message):
        assert isinstance(classify("a", 400, body, {}), ContextOverflow)


def test_other_errors_are_told_from_an_overflow():
    assert isinstance(classify("a", 429, "Too many tokens, please wait", {}), Transient)
    assert not isinstance(classify("a", 400, "ThrottlingException: Too many tokens", {}), ContextOverflow)
    garbled = "The model produced output that does not match the expected peg-native format"
    assert isinstance(classify("a", 500, {"error": {"message": garbled}}, {}), GarbledCall)
    relayed = {"message": "Provider returned error", "metadata": {"raw": '{"error": {"message": "Region"}}'}}
    assert "Provider returned error: Region." in str(classify("a", 400, {"error": relayed}, {}))


@pytest.mark.parametrize(("size", "kind"), [((9000, 30), "PNG"), ((100, 4000), "JPEG"), ((2001, 5), "WEBP")])
def test_a_large_picture_is_scaled_and_the_model_is_told(user, talk, serve, size, kind):
    user.write("a.img", picture(size, kind))
    server = serve("anthropic")
    talk(server, call("Read", file_path="a.img"), "ok")
    text, image = server.requests[1]["messages"][-1]["content"][0]["content"]
    sent = PIL.Image.open(io.BytesIO(b64decode(image["source"]["data"])))
    assert (max(sent.size), PIL.Image.MIME[sent.format]) == (2000, image["source"]["media_type"])
    assert f"scaled from {size[0]}x{size[1]} to {sent.width}x{sent.height}" in text["text"]


@pytest.mark.parametrize("field", ["text", "thinking"])
def test_a_reply_that_repeats_itself_is_stopped_and_forgotten(user, talk, server, field):
    endless = Reply(**{field: "I will check the file now. " * 1500}, hang=True)
    assert talk(server, endless, "ok")[-1].answer == "ok"
    assert "check the file" not in json.dumps(server.requests[1]) + user.conversations()[0].read_text()
    result = talk(server, *[endless] * 4)[-1]
    assert (result.exit_code, result.answer) == (10, "")


def test_repeats_are_found_at_any_period_and_varied_text_is_left_alone():
    def is_stopped(text, size):
        repeats = Repeats()
        return any(repeats.are_endless_after(text[at : at + size]) for at in range(0, len(text), size))

    for seed in range(40):
        chance = random.Random(seed)
        words = "".join(chance.choices(["a ", "não ", "the file", ".\n", "x"], k=5000))
        unit, size = words[: chance.choice([1, 7, 60, 900, 2400])], chance.choice([3, 50, 5000])
        assert is_stopped(words + unit * (30_000 // len(unit)), size)
        assert not is_stopped(words + unit[:60] * 5 + words[::-1], size)
    assert not is_stopped("".join(f"| {n} | 0 | 0 |\n" for n in range(2000)), 4)
    assert not is_stopped("```csv\n" + "0,0,0\n" * 2000 + "```", 4)


def test_thinking_past_its_cap_is_stopped_and_the_step_goes_without(user, serve):
    server = serve("ollama")
    long = Reply(thinking=" ".join(map(str, range(400))), hang=True)
    server.script = [long, bash("pwd"), Reply("ok", thinking="Short.")]
    with Agent(base_url=server.url, cwd=user.project, thinking_budget=100) as agent:
        assert agent.run("go").answer == "ok"
    assert [each["think"] for each in server.requests] == [True, False, True]
