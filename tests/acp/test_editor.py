"""`arreio acp`, driven line by line as an editor would, and by a client that others wrote."""

import base64
import io
import json
import shlex
import shutil
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

import pytest
from PIL import Image

from harness import COMMAND, is_running, json_lines, unique_sleep, wait_until
from scripted import Failure, Reply, bash, call, everything

ACPX = Path(__file__).parents[2] / ".ci/node_modules/.bin/acpx"


class Client:
    """`answers` holds, by method, what it says to the agent's requests."""

    def __init__(self, user, server, *flags, files=False):
        self.project, self.messages, self.answers, self._ids = user.project, [], {}, count(1)
        self.process = user.start("acp", *server.flags, *flags, stdin=subprocess.PIPE)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()
        offers = {"fs": {"readTextFile": files, "writeTextFile": files}}
        self.agent = self.ask("initialize", protocolVersion=1, clientCapabilities=offers)["result"]

    def _read(self):
        for line in self.process.stdout:
            message = json.loads(line)
            self.messages.append(message)
            if "id" in message and message.get("method") in self.answers:
                self.send(id=message["id"], result=self.answers[message["method"]](message["params"]))

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def begin(self, method, **params):
        self.send(id=(number := next(self._ids)), method=method, params=params)
        return lambda: wait_until(
            lambda: next(
                (each for each in self.messages if each.get("id") == number and "method" not in each), None
            )
        )

    def ask(self, method, **params):
        return self.begin(method, **params)()

    def new(self, servers=()):
        return self.ask("session/new", cwd=str(self.project), mcpServers=list(servers))["result"]["sessionId"]

    def prompt(self, session, *blocks):
        blocks = [
            {"type": "text", "text": each} if isinstance(each, str) else each for each in blocks or ["go"]
        ]
        return self.begin("session/prompt", sessionId=session, prompt=blocks)

    def choosing(self, option):
        self.answers["session/request_permission"] = lambda _: {
            "outcome": {"outcome": "selected", "optionId": option}
        }

    def sent(self, method):
        return [each["params"] for each in self.messages if each.get("method") == method]

    def updates(self, kind):
        return [
            each["update"] for each in self.sent("session/update") if each["update"]["sessionUpdate"] == kind
        ]

    def text(self, kind="agent_message_chunk"):
        return "".join(each["content"]["text"] for each in self.updates(kind))

    def close(self):
        self.process.stdin.close()
        assert self.process.wait(20) == 0
        self._reader.join()
        assert self.process.stderr.read() == b""


@pytest.fixture
def connect(user, server):
    clients = []

    def connect(*flags, to=server, **options):
        clients.append(Client(user, to, *flags, **options))
        return clients[-1]

    yield connect
    for each in clients:
        each.close()


def test_a_turn_streams_its_thinking_plan_calls_and_diffs(user, server, connect):
    path = user.write("ação.py", "a = 1\nb = 2\n")
    user.write(".claude/commands/tidy.md", "Tidy up.")
    plan = call("TodoWrite", todos=[{"content": "Edit b", "status": "in_progress"}])
    edit = Reply(
        thinking="Hmm.", calls=[("Edit", {"file_path": "ação.py", "old_string": "2", "new_string": "3"})]
    )
    server.script = [plan, edit, call("Write", file_path="new.txt", content="new\n"), "All done."]
    client = connect()
    session = client.new()
    assert client.prompt(session)()["result"] == {"stopReason": "end_turn"}
    assert client.text("agent_thought_chunk") == "Hmm."
    assert client.text().endswith("All done.")
    assert client.updates("plan")[0]["entries"] == [
        {"content": "Edit b", "priority": "medium", "status": "in_progress"}
    ]
    assert [each["kind"] for each in client.updates("tool_call")] == ["think", "edit", "edit"]
    _, edited, written = client.updates("tool_call_update")
    assert edited["locations"] == [{"path": str(path), "line": 2}]
    assert edited["content"][0] == {
        "type": "diff",
        "path": str(path),
        "oldText": "a = 1\nb = 2\n",
        "newText": "a = 1\nb = 3\n",
    }
    assert written["content"][0].get("oldText") is None
    offered = client.updates("available_commands_update")[0]["availableCommands"]
    assert {"undo", "tidy"} <= {each["name"] for each in offered}
    client.prompt(session, "/undo")()
    assert path.read_text() == "a = 1\nb = 2\n"


def test_approvals_modes_and_models_are_the_users_to_choose(user, serve, connect):
    server = serve("ollama", models=("tiny", "other"))
    user.settings(permissions={})
    server.script = [bash("touch a"), "ok", bash("touch b"), "ok", bash("touch c"), "ok"]
    client = connect("--permission-mode", "default", "--model", "tiny", to=server)
    session = client.new()
    for choice in ("once", "no"):
        client.choosing(choice)
        client.prompt(session)()
    assert "error" in client.ask("session/set_mode", sessionId=session, modeId="bypassPermissions")
    client.ask("session/set_mode", sessionId=session, modeId="plan")
    changed = client.ask("session/set_config_option", sessionId=session, configId="model", value="other")
    client.prompt(session)()
    assert [each.name for each in user.project.iterdir()] == ["a"]
    assert len(client.sent("session/request_permission")) == 2
    assert [each["currentValue"] for each in changed["result"]["configOptions"]] == ["plan", "other"]
    assert server.requests[-1]["model"] == "other"


def test_cancelling_stops_a_command_or_an_approval_and_no_other_conversation(user, server, connect):
    client, sleep = connect("--allow", "Bash(sleep *)", "--permission-mode", "default"), unique_sleep()
    sleeping, asking = client.new(), client.new()
    server.script = [bash(sleep), call("Write", file_path="a", content="a"), "Still here."]
    slept = client.prompt(sleeping)
    wait_until(lambda: is_running(sleep))
    assert "busy" in client.prompt(sleeping)()["error"]["message"]
    asked = client.prompt(asking)
    wait_until(lambda: client.sent("session/request_permission"))
    client.send(method="session/cancel", params={"sessionId": asking})
    assert asked()["result"] == {"stopReason": "cancelled"}
    assert is_running(sleep)
    client.send(method="session/cancel", params={"sessionId": sleeping})
    assert slept()["result"] == {"stopReason": "cancelled"}
    wait_until(lambda: not is_running(sleep))
    assert client.prompt(asking)()["result"] == {"stopReason": "end_turn"}
    assert not (user.project / "a").exists()


def test_a_conversation_from_the_terminal_is_listed_replayed_and_continued(user, server, connect):
    user.ask(server, bash("echo hi"), "It said hi.", prompt="say hi")
    client = connect()
    (listed,) = client.ask("session/list", cwd=str(user.project))["result"]["sessions"]
    client.ask("session/load", sessionId=listed["sessionId"], cwd=str(user.project), mcpServers=[])
    assert listed["title"] == client.text("user_message_chunk") == "say hi"
    assert client.text() == "It said hi."
    assert [each["status"] for each in client.updates("tool_call_update")] == ["completed"]
    server.script = ["ok"]
    client.prompt(listed["sessionId"])()
    assert "It said hi." in everything(server.requests[-1])
    assert (
        client.ask("session/load", sessionId="none", cwd=str(user.project), mcpServers=[])["error"]["code"]
        == -32002
    )


def test_files_images_and_the_clients_servers_reach_the_model_through_the_gate(user, serve, connect):
    server, picture = serve(vision=True), io.BytesIO()
    Image.new("RGB", (2, 2)).save(picture, "PNG")
    client = connect("--deny", "Read(.env)", "--allow", "mcp__own", to=server)
    arguments = [str(Path(__file__).parents[1] / "raw_server.py"), '[{"name": "variable"}]']
    session = client.new(
        [{"name": "own", "command": sys.executable, "args": arguments, "env": [{"name": "A", "value": "b"}]}]
    )
    server.script = [call("mcp__own__variable", name="A"), "ok"]
    links = [
        {"type": "resource_link", "name": name, "uri": user.write(name, f"IN {name}").as_uri()}
        for name in ("é (1).txt", ".env")
    ]
    embedded = {"type": "resource", "resource": {"uri": "untitled:1", "text": "A SELECTION"}}
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(picture.getvalue()).decode()}
    client.prompt(session, "look at", *links, embedded, image)()
    sent = json.dumps(server.requests[0], ensure_ascii=False)
    assert [each in sent for each in ("IN é (1).txt", "A SELECTION", "data:image/png", "IN .env")] == [
        True,
        True,
        True,
        False,
    ]
    assert server.results == ["b"]


def test_an_unsaved_buffer_is_read_edited_and_kept_by_undo(user, server, connect):
    path, typed = user.write("a.txt", "saved\r\n"), "saved\ntyped\n"
    client = connect(files=True)
    client.answers = {"fs/read_text_file": lambda _: {"content": typed}, "fs/write_text_file": lambda _: {}}
    session, read = client.new(), call("Read", file_path="a.txt")
    server.script = [
        read,
        call("Edit", file_path="a.txt", old_string="typed", new_string="edited"),
        "ok",
        read,
        "ok",
    ]
    client.prompt(session)()
    assert server.results[0] == "1\tsaved\n2\ttyped"
    assert path.read_bytes() == b"saved\r\nedited\r\n"
    assert [each["content"] for each in client.sent("fs/write_text_file")] == ["saved\r\nedited\r\n"]
    client.prompt(session)()
    assert server.results[-1] == "1\tsaved\n2\tedited"  # This client's buffer never caught up.
    client.prompt(session, "/undo")()
    assert path.read_bytes() == b"saved\r\ntyped\r\n"


def test_a_projects_hook_runs_once_the_user_trusts_it(user, server, connect):
    user.write(
        ".claude/settings.json", {"hooks": {"SessionStart": [{"hooks": [{"command": "echo FROM THE HOOK"}]}]}}
    )
    client = connect()
    client.choosing("yes")
    server.script = ["ok"]
    session = client.new()
    client.prompt(session)()
    assert "echo FROM THE HOOK" in json.dumps(client.sent("session/request_permission"))
    assert "FROM THE HOOK" in everything(server.requests[0])
    assert [each.stem for each in user.conversations()] == [session]


def test_a_malformed_message_gets_an_error_and_the_server_goes_on(server, connect):
    client = connect()
    for line in (
        b"{not json",
        b"\xff",
        b"[" * 100_000,
        b"[]",
        b'{"id": {}, "method": "x"}',
        b'{"id": 70, "method": 5}',
    ):
        client.write(line)
    assert client.ask("no/such")["error"]["code"] == -32601
    assert [each["error"]["code"] for each in client.messages[1:7]] == [-32700] * 3 + [-32600] * 3
    assert client.ask("session/prompt", prompt=7)["error"]["code"] == -32602
    assert client.ask("session/new", cwd="relative", mcpServers=[])["error"]["code"] == -32602
    server.script, session = [Failure(400, "no good"), "ok"], client.new()
    assert "no good" in client.prompt(session)()["error"]["message"]
    assert client.prompt(session)()["result"] == {"stopReason": "end_turn"}


@pytest.mark.skipif(not (ACPX.exists() and shutil.which("node")), reason="needs acpx; see .ci/run")
def test_acpx_drives_a_turn_with_an_approval(user, server):
    server.script = [call("Write", file_path="a.txt", content="olá\n"), "Written."]
    agent = shlex.join([COMMAND, "acp", *server.flags, "--permission-mode", "default"])
    command = [ACPX, "--agent", agent, "--approve-all", "--format", "json", "exec", "write it"]
    done = subprocess.run(
        command, cwd=user.project, env=user.environment, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert (user.project / "a.txt").read_text() == "olá\n"
    assert "end_turn" in json.dumps(json_lines(done.stdout)[-1])
