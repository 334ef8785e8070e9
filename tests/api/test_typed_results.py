"""A type or a schema in, a validated value out."""

import json
from dataclasses import dataclass

import pydantic
import pytest

from arreio import Agent, ArreioError
from scripted import Failure, bash, everything

SCHEMA = {"type": "object", "properties": {"age": {"type": "integer", "minimum": 0}}, "required": ["age"]}


@dataclass
class Person:
    name: str
    age: int


class Pet(pydantic.BaseModel):
    name: str


def enforced(request):
    return request.get("response_format", {}).get("json_schema", {}).get("schema")


@pytest.mark.parametrize(
    ("wanted", "answer", "value"),
    [
        (Person, '{"name": "João", "age": 3}', Person("João", 3)),
        (Person, '```json\n{"name": "Bash", "age": 3}\n```', Person("Bash", 3)),
        (list[Person], '[{"name": "Ana", "age": 1}]', [Person("Ana", 1)]),
        (int, "42", 42),
        (bool, "false", False),
        (Pet, '{"name": "Rex"}', Pet(name="Rex")),
        (list[Pet], '[{"name": "Rex"}]', [Pet(name="Rex")]),
        (SCHEMA, '{"age": 3}', {"age": 3}),
    ],
)
def test_an_answer_that_fits_is_taken_at_once(agent, server, wanted, answer, value):
    server.script = [answer]
    assert agent.run("go", output_type=wanted).output == value


def test_the_grammar_is_used_only_once_the_work_is_done(agent, server):
    server.script = [bash("echo 3"), "She is three.", '{"age": 3}']
    assert agent.run("go", output_type=SCHEMA).output == {"age": 3}
    assert [enforced(each) for each in server.requests] == [None, None, SCHEMA]


def test_the_enforced_request_extends_the_last_and_allows_no_call(agent, server):
    server.script = ["She is three.", '{"age": 3}']
    agent.run("go", output_type=SCHEMA)
    first, second = server.requests
    assert second["messages"][:2] == first["messages"]
    assert second["tools"] == first["tools"]
    assert second["tool_choice"] == "none"


def test_without_tools_the_first_request_is_enforced(user, serve):
    server = serve("ollama")
    server.script = ['{"age": 3}']
    with Agent(base_url=server.url, cwd=user.project, builtin_tools=False) as agent:
        agent.run("go", output_type=SCHEMA)
    assert server.requests[0]["format"] == SCHEMA


def test_in_grammar_mode_the_value_is_not_taken_for_a_call(user, server):
    server.script = ['{"command": "ls"}', '{"answer": "Use ls."}', '{"command": "rm x"}']
    with Agent(base_url=server.url, cwd=user.project, tool_mode="grammar") as agent:
        assert agent.run("go", output_type=dict[str, str]).output == {"command": "rm x"}


def test_a_server_without_grammars_is_asked_again_with_what_was_wrong(user, serve):
    server = serve("plain")
    server.script = ['{"age": -1}', '{"age": 1}']
    with Agent(base_url=server.url, cwd=user.project) as agent:
        assert agent.run("go", output_type=SCHEMA).output == {"age": 1}
    assert enforced(server.requests[1]) is None
    assert "-1 is less than the minimum of 0 at $.age" in everything(server.requests[1])


def test_a_schema_that_the_server_refuses_is_checked_by_us_alone(agent, server):
    server.script = ["three", Failure(400, "JSON schema conversion failed"), '{"age": 3}']
    assert agent.run("go", output_type=SCHEMA).output == {"age": 3}
    assert enforced(server.requests[-1]) is None


@pytest.mark.parametrize("answer", ["three", '{"age": "3"}', '{"age": NaN}', '{"age": 3} or so', "[" * 5000])
def test_a_result_that_never_fits_is_exit_10(agent, server, answer):
    server.script = [answer] * 4
    result = agent.run("go", output_type=SCHEMA)
    assert result.status == "invalid_result"
    assert result.exit_code == 10
    assert result.output is None


def test_the_next_run_is_free_again(agent, server):
    server.script = ['{"age": 3}', "Prose."]
    agent.run("go", output_type=SCHEMA)
    assert agent.run("and now?").answer == "Prose."


def test_trace_rebuilds_an_enforced_request(user, agent, server):
    server.script = ["three", '{"age": 3}']
    agent.run("go", output_type=SCHEMA)
    assert json.loads(user.run("trace", "--request", "2").stdout) == server.requests[1]


@pytest.mark.parametrize(
    ("wanted", "said"),
    [
        ({"type": "thing"}, r"not valid at \$.type"),
        ({"$ref": "http://127.0.0.1:1/a.json"}, "Put that part under"),
        ({"enum": [object()]}, "not JSON"),
        ({"description": "x" * 100_001}, "over 100000 characters"),
        (Agent, "a type that JSON can carry"),
    ],
)
def test_a_bad_schema_is_refused_before_any_request(agent, server, wanted, said):
    with pytest.raises(ArreioError, match=said):
        agent.run("go", output_type=wanted)
    assert server.visits == []
