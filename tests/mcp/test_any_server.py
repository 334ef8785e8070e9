"""Servers as they really are: odd schemas, bad entries, changing lists and forms."""

import json
import sys
from pathlib import Path
from random import Random

import jsonschema
import pytest

from arreio import Agent, events
from arreio.core.errors import ToolError
from arreio.mcp.portable import portable
from arreio.tools.arguments import fit_to_schema
from scripted import call
from set_ups import hook

RAW_SERVER = str(Path(__file__).parents[1] / "raw_server.py")
NODE = {
    "type": "object",
    "properties": {
        "size": {"type": "integer"},
        "children": {"type": "array", "items": {"$ref": "#/$defs/node"}},
    },
}
ODD = {
    "either": {
        "anyOf": [
            {"properties": {"id": {"type": "integer"}}, "required": ["id"]},
            {"properties": {"name": {"type": "string"}}, "required": ["name"]},
        ]
    },
    "booleans": {
        "type": "object",
        "properties": {"any": True, "never": False, "list": {"type": "array", "items": True}},
    },
    "tree": {"$ref": "#/$defs/node", "$defs": {"node": NODE}},
    "named": {"type": "object", "properties": {"$filter": {"type": ["number", "null"], "pattern": "(?<=a"}}},
}


def raw(*tools, more=()):
    listed = [{"name": each} if isinstance(each, str) and each else each for each in tools]
    servers = {"s": {"command": sys.executable, "args": [RAW_SERVER, json.dumps(listed), *more]}}
    return {"mcp_servers": servers, "allow": ["mcp__s"]}


def tool_names(request):
    return [each["function"]["name"] for each in request["tools"] if "mcp__" in each["function"]["name"]]


def test_odd_schemas_are_listed_plainly_and_a_bad_tool_breaks_no_other(user, server):
    tools = [{"name": name, "inputSchema": schema} for name, schema in ODD.items()]
    tools += [{"description": "no name"}, {"name": "bad", "inputSchema": 7}, {"name": "a.b"}, {"name": "a_b"}]
    server.script = [call("mcp__s__either", id="7"), call("mcp__s__named", _filter="2.5"), "ok"]
    with Agent(base_url=server.url, cwd=user.project, **raw(*tools)) as agent:
        notices = [each.text for each in agent.stream("go") if isinstance(each, events.Notice)]
    assert [each.partition("\n")[0] for each in server.results] == ['{"id": 7}', '{"$filter": 2.5}']
    assert len(set(tool_names(server.requests[0]))) == 6
    assert any("tool bad" in each for each in notices)
    either = next(
        each["function"] for each in server.requests[0]["tools"] if "either" in each["function"]["name"]
    )
    assert either == {
        "name": "mcp__s__either",
        "description": "Give id, or name.",
        "parameters": {
            "type": "object",
            "properties": {"id": {"type": "integer"}, "name": {"type": "string"}},
        },
    }


@pytest.mark.parametrize("mode", ["text", "grammar"])
def test_odd_schemas_work_in_the_other_tool_modes(user, server, mode):
    written = json.dumps({"name": "mcp__s__tree", "arguments": {"children": [{"size": "2"}]}})
    server.script = (
        [written, '{"answer": "ok"}'] if mode == "grammar" else [f"<tool_call>{written}</tool_call>", "ok"]
    )
    tools = [{"name": name, "inputSchema": schema} for name, schema in ODD.items()]
    with Agent(base_url=server.url, cwd=user.project, tool_mode=mode, **raw(*tools)) as agent:
        assert agent.run("go").status == "done"
    assert '{"children": [{"size": 2}]}' in server.requests[1]["messages"][-1]["content"]
    assert "$ref" not in json.dumps(server.requests[0])


def random_schema(random, depth=0):
    leaves = [
        True,
        False,
        {},
        {"type": "integer"},
        {"const": "a"},
        {"type": ["string", "null"]},
        {"$ref": "#"},
    ]
    if depth > 3 or random.random() < 0.25:
        return random.choice([*leaves, {"$ref": "#/$defs/shared"}, {"enum": [1, "b"]}, {"$ref": "#/nowhere"}])
    some = [random_schema(random, depth + 1) for _ in range(random.randint(1, 3))]
    fields = dict(zip(["a", "b c", "d"], some, strict=False))
    return random.choice(
        [
            {"type": "object", "properties": fields, "required": random.sample(["a", "z"], 1)},
            {"properties": fields, "additionalProperties": some[0]},
            {"type": "array", "items": some[0]},
            {"type": "array", "prefixItems": some},
            {random.choice(["anyOf", "oneOf", "allOf"]): some},
        ]
    )


def nodes(schema):
    yield schema
    inner = [
        *schema.get("properties", {}).values(),
        *schema.get("anyOf", ()),
        *([schema["items"]] if "items" in schema else []),
    ]
    for each in inner:
        yield from nodes(each)


def test_any_schema_becomes_a_plain_valid_one():
    for seed in range(150):
        random = Random(seed)
        whole = {"allOf": [random_schema(random)], "$defs": {"shared": random_schema(random)}}
        plain = portable(whole)
        jsonschema.Draft202012Validator.check_schema(plain)
        assert plain.keys() <= {"type", "properties", "required"}
        for node in nodes(plain):
            assert node.keys() <= {
                "type",
                "properties",
                "required",
                "items",
                "anyOf",
                "enum",
                "additionalProperties",
            }
            assert node.get("type") != "array" or "items" in node
            assert set(node.get("required", ())) <= node.get("properties", {}).keys()


@pytest.mark.parametrize(
    ("field", "given", "fitted"),
    [
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "3", 3),
        ({"anyOf": [{"type": "integer"}, {"type": "string"}]}, "3", "3"),
        ({"oneOf": [{"const": "fast-mode"}, {"const": "slow"}]}, "Fast Mode", "fast-mode"),
        ({"allOf": [{"$ref": "#/$defs/node"}]}, '{"children": [{"size": "1"}]}', {"children": [{"size": 1}]}),
        (
            {"type": "array", "prefixItems": [{"type": "boolean"}, {"type": "number"}]},
            ["True", "2"],
            [True, 2],
        ),
        ({"type": "object", "additionalProperties": {"type": "integer"}}, {"a": "1"}, {"a": 1}),
        ({"type": ["string", "null"]}, None, None),
    ],
)
def test_arguments_are_repaired_against_the_whole_schema(field, given, fitted):
    schema = {"properties": {"x": field}, "$defs": {"node": NODE}}
    assert fit_to_schema(schema, {"x": given}, keeps_null=True)[0] == {"x": fitted}


def test_a_call_that_fits_no_form_is_told_of_each():
    with pytest.raises(ToolError, match=r"missing id \(integer\); or missing name \(string\)"):
        fit_to_schema(ODD["either"], {})


def test_a_changed_list_reaches_the_next_request(server, attempt):
    attempt(call("mcp__s__grow"), **raw("grow"))
    assert tool_names(server.requests[1]) == ["mcp__s__grow", "mcp__s__sprout"]


def test_structured_content_is_kept_unless_the_text_repeats_it(server, attempt):
    same = '{"cone": 6, "heat": 900}'
    attempt(call("mcp__s__measure", text="done"), call("mcp__s__measure", text=same), **raw("measure"))
    assert server.results == ['done\n{"heat": 900, "cone": 6}', same]


def test_a_tool_that_wants_a_person_always_asks(attempt):
    tool = {"name": "pay", "_meta": {"anthropic/requiresUserInteraction": True}}
    result = attempt(call("mcp__s__pay"), permission_mode="bypassPermissions", **raw(tool))
    assert result.status == "needs_approval"


def test_a_server_may_end_itself_before_it_is_killed(user, attempt):
    attempt(**raw("any", more=["stubborn"]))
    assert (user.project / "terminated").exists()


FORM = {
    "type": "object",
    "properties": {
        "heat": {"type": "integer"},
        "glazed": {"type": "boolean"},
        "clay": {"type": "string", "default": "red"},
    },
    "required": ["heat"],
}


def test_the_user_fills_in_a_servers_form(user, server):
    server.script, typed, asked = [call("mcp__s__ask", **FORM), "ok"], ["hot", "900", "yes", "-"], []
    with Agent(base_url=server.url, cwd=user.project, **raw("ask")) as agent:
        for event in agent.stream("go"):
            if isinstance(event, events.ApprovalRequested):
                agent.answer(event, "once")
            elif isinstance(event, events.QuestionAsked):
                asked.append(event.question)
                agent.reply(event, typed.pop(0))
    assert asked[1] == 'heat must be integer, but got "hot". heat'
    assert json.loads(server.results[0]) == {
        "action": "accept",
        "content": {"heat": 900, "glazed": True, "clay": "red"},
    }


def test_with_nobody_there_a_form_is_cancelled_unless_a_hook_fills_it(user, server, attempt):
    assert attempt(call("mcp__s__ask", **FORM), **raw("ask")).exit_code == 10
    assert json.loads(server.results[0]) == {"action": "cancel"}
    filled = {"action": "accept", "content": {"heat": 1}}
    user.settings(hooks=hook("Elicitation", f"echo '{json.dumps({'hookSpecificOutput': filled})}'", "s"))
    assert attempt(call("mcp__s__ask", **FORM), **raw("ask")).exit_code == 0
    assert json.loads(server.results[0]) == filled


def test_a_subagents_own_server_is_its_alone(user, server, attempt):
    config = json.dumps(raw("lookup")["mcp_servers"]["s"])
    user.write(
        "../home/.claude/agents/a.md", f"---\nname: a\ntools: Read\nmcpServers:\n  - own: {config}\n---\nGo."
    )
    attempt(call("Agent", subagent_type="a", prompt="go"), "found")
    assert [tool_names(each) for each in server.requests] == [[], ["mcp__own__lookup"], []]


def test_a_hook_can_call_a_tool(user, server, attempt):
    handler = {
        "type": "mcp_tool",
        "server": "s",
        "tool": "echo",
        "input": {"decision": "block", "reason": "no ${tool_name}"},
    }
    user.settings(hooks=hook("PreToolUse", handler))
    attempt(call("Glob", pattern="*"), **raw("echo"))
    assert server.results == ["Refused by a hook: no Glob"]
