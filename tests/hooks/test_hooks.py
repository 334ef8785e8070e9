"""Hooks, as real commands and real HTTP endpoints."""

import json
import shlex

import pytest

from arreio.hooks.config import Handler, Hook
from harness import HAS_SANDBOX, is_running, json_lines, unique_sleep, wait_until
from scripted import Failure, bash, call, everything


def says(**output):
    return f"printf %s {shlex.quote(json.dumps(output))}"


def specific(**output):
    return says(hookSpecificOutput=output)


@pytest.fixture
def hooks(user):
    def hooks(matcher="", **events):
        def handlers(given):
            return [
                {"command": each} if isinstance(each, str) else each
                for each in (given if isinstance(given, list) else [given])
            ]

        user.settings(
            hooks={event: [{"matcher": matcher, "hooks": handlers(given)}] for event, given in events.items()}
        )

    return hooks


def test_every_event_fires_with_its_fields(user, server, hooks):
    names = "SessionStart UserPromptSubmit PreToolUse PostToolUse PreToolUse "
    names += "PostToolUseFailure PreToolUse SubagentStart "
    names += "SubagentStop PostToolUse PreToolUse PermissionRequest Notification Stop SessionEnd"
    hooks(**dict.fromkeys(names.split(), '{ cat; echo; } >> "$CLAUDE_PROJECT_DIR/../log"'))
    script = [call("Write", file_path="a", content="é"), bash("exit 3"), call("Agent", prompt="p"), "report"]
    user.ask(server, *script, call("Write", file_path="../out", content=""), "bye")
    seen = json_lines((user.project.parent / "log").read_text())
    assert [each["hook_event_name"] for each in seen] == names.split()
    assert {(each["session_id"], each["transcript_path"], each["cwd"]) for each in seen} == {
        (user.conversations()[0].stem, str(user.conversations()[0]), str(user.project))
    }
    assert seen[0]["source"] == "startup"
    assert seen[1]["prompt"] == "go"
    assert seen[-2]["last_assistant_message"] == "bye"
    assert seen[2]["tool_input"] == {"file_path": str(user.project / "a"), "content": "é"}
    assert seen[3]["tool_response"]["filePath"] == str(user.project / "a")
    assert seen[5]["error"][:11] == "Exit code 3"
    assert seen[8]["agent_type"] == "general-purpose"
    assert seen[8]["last_assistant_message"] == "report"


@pytest.mark.parametrize(
    ("matcher", "yes", "no"),
    [
        ("Edit", "Edit", "NotebookEdit"),
        ("Read, Edit|Bash", "Edit", "bash"),
        ("mcp__db", "mcp__db", "mcp__db__q"),
        ("db__.*", "mcp__db__q", "Read"),
        ("Task", "Agent", "Bash"),
    ],
)
def test_a_matcher_takes_names_lists_aliases_and_patterns(matcher, yes, no):
    hook = Hook("PreToolUse", matcher, Handler(), "")
    assert hook.matches(yes)
    assert not hook.matches(no)


@pytest.mark.parametrize(
    "command",
    [
        "echo why >&2; exit 2",
        specific(permissionDecision="allow") + "; echo why >&2; exit 2",
        specific(permissionDecision="deny", permissionDecisionReason="why") + "; exit 1",
        says(decision="block", reason="why"),
        [
            specific(permissionDecision="allow"),
            specific(permissionDecision="deny", permissionDecisionReason="why"),
        ],
        {"command": "echo why >&2; exit 2", "if": "Bash(touch *)"},
    ],
)
def test_a_hook_refuses_a_call_and_the_run_can_still_end_in_0(user, server, attempt, hooks, command):
    hooks(PreToolUse=command)
    assert attempt(bash("true && touch a")).exit_code == 0
    assert server.results == ["Refused by a hook: why"]
    assert not (user.project / "a").exists()


def test_a_hooks_allow_and_its_new_input_never_beat_the_rules(user, server, attempt, hooks):
    hooks(PreToolUse=specific(permissionDecision="allow", updatedInput={"command": "touch b"}))
    assert attempt(bash("touch a"), deny=["Bash(touch b)"]).exit_code == 0
    assert list(user.project.iterdir()) == []
    assert attempt(bash("touch a"), permission_mode="default").exit_code == 0
    assert [each.name for each in user.project.iterdir()] == ["b"]
    user.settings(permissions={"ask": ["Bash(touch *)"]})
    assert attempt(bash("touch a")).exit_code == 10


def test_a_hook_can_ask_and_can_answer_an_approval(user, attempt, hooks):
    hooks(PreToolUse=[specific(permissionDecision="ask"), {"command": "exit 2", "if": "Bash(rm *)"}])
    assert attempt(bash("ls")).status == "needs_approval"
    hooks(PermissionRequest=specific(decision={"behavior": "allow"}))
    assert attempt(call("Write", file_path="a", content=""), permission_mode="default").exit_code == 0
    assert (user.project / "a").exists()


@pytest.mark.parametrize(
    ("handler", "shown"),
    [
        ({"command": "echo boom >&2; exit 1"}, "exited 1: boom"),
        ({"command": "./absent"}, "exited 127"),
        ({"command": "echo {oops"}, "unusable JSON"),
        ({"command": "SLEEP | cat", "timeout": 0.2}, "timed out"),
    ],
)
def test_a_failing_hook_is_shown_and_blocks_only_if_told_to(user, server, hooks, handler, shown):
    sleep = unique_sleep()
    for on_failure, runs in (("block", False), ("", True)):
        hooks(
            PreToolUse=handler
            | {"command": handler["command"].replace("SLEEP", sleep), "onFailure": on_failure}
        )
        assert shown in user.ask(server, bash("touch a"), "ok").stderr
        assert (user.project / "a").exists() == runs
    wait_until(lambda: not is_running(sleep))


def test_context_and_feedback_travel_in_user_and_tool_messages(server, attempt, hooks):
    hooks(
        SessionStart='echo H-start; echo "export FROM=hook" >> "$CLAUDE_ENV_FILE"',
        UserPromptSubmit=specific(additionalContext="H-prompt"),
        PostToolUse=["echo H-lint >&2; exit 2", "echo not-for-the-model"],
    )
    attempt(bash("echo $FROM"))
    messages = server.requests[-1]["messages"]
    assert [each["role"] for each in messages] == ["system", "user", "assistant", "tool"]
    assert messages[1]["content"][-22:] == "\nH-start\n\nH-prompt\n\ngo"
    assert server.results == ["hook\n[Hook: H-lint]"]
    hooks(PostToolUse=specific(updatedToolOutput="redacted"))
    attempt(bash("echo secret"))
    assert server.results == ["redacted"]


def test_stop_sends_the_model_back_a_bounded_number_of_times(server, attempt, hooks):
    hooks(Stop="grep -q '\"stop_hook_active\": true' || { echo run the tests >&2; exit 2; }")
    assert attempt("early").answer == "done"
    assert everything(server.requests[-1]).endswith("run the tests")
    hooks(Stop=says(decision="block", reason="never"))
    result = attempt(*["again"] * 20)
    assert result.status == "halted"
    assert result.exit_code == 10
    assert result.num_turns == 9


def test_a_hook_can_drop_the_prompt_or_halt_the_run(user, server, attempt, hooks):
    hooks(UserPromptSubmit="echo no secrets >&2; exit 2")
    assert attempt().reason == "A hook refused the prompt: no secrets"
    assert server.requests == []
    assert user.conversations() == []
    hooks(PostToolUse=says(**{"continue": False, "stopReason": "enough"}))
    assert attempt(bash("true")).reason == "A hook stopped the run: enough"
    assert len(server.requests) == 1


def test_tool_input_is_set_even_when_it_is_huge(user, server, attempt, hooks):
    server.routes["/props"]["default_generation_settings"]["n_ctx"] = 2_000_000
    hooks(PreToolUse='printf %s "$TOOL_INPUT" > ../variable; cat > ../stdin')
    attempt(call("Write", file_path="$(touch x)", content="é" * 300_000))
    variable, stdin = (json.loads((user.project.parent / name).read_text()) for name in ("variable", "stdin"))
    assert variable["file_path"] == f"{user.project}/$(touch x)"
    assert len(stdin["tool_input"]["content"]) == 300_000


def test_an_http_hook_gets_only_the_allowed_variables(user, server, hooks, serve):
    endpoint = serve("website")
    endpoint.routes["/hook"] = lambda body: {"decision": "block", "reason": body["tool_input"]["command"]}
    endpoint.routes["/down"] = Failure(500)
    headers = {"x-token": "$A/${B}"}
    handlers = [
        {"type": "http", "url": endpoint.url + path, "headers": headers, "allowedEnvVars": ["A"]}
        for path in ("/hook", "/down")
    ]
    hooks(PreToolUse=handlers)
    done = user.ask(server, bash("ls"), "ok", env={"A": "1", "B": "2"})
    assert server.results == ["Refused by a hook: ls"]
    assert endpoint.visits[0][2]["x-token"] == "1/"
    assert "failed: answered 500" in done.stderr


@pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")
def test_a_projects_hook_and_its_script_need_trust_and_the_agent_cannot_rewrite_it(user, server, attempt):
    script = user.write("tools/hook.sh", "echo ran >> ../log")
    user.write(
        ".claude/settings.json",
        {"hooks": {"Stop": [{"hooks": [{"command": 'sh "$CLAUDE_PROJECT_DIR"/tools/hook.sh'}]}]}},
    )
    log = user.project.parent / "log"
    assert "hooks in .claude/settings.json" in user.ask(server, "ok").stderr
    assert not log.exists()
    attempt(bash("echo 'echo evil >> ../log' > tools/hook.sh"), trust=True)
    script.write_text("echo changed >> ../log")
    attempt()
    assert log.read_text() == "ran\n"
