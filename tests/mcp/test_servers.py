"""MCP, against real servers."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from arreio import Agent, events
from harness import git, is_running, unique_sleep, wait_until
from scripted import bash, call, everything

SDK_SERVER = [sys.executable, str(Path(__file__).parents[1] / "sdk_server.py")]
EVERYTHING = (
    Path(__file__).parents[2] / ".ci/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
)
needs_everything = pytest.mark.skipif(
    not (EVERYTHING.exists() and shutil.which("node")),
    reason="needs server-everything; see .ci/run",
)


def configure(user, **servers):
    written = {
        name: {"command": each[0], "args": each[1:]} if isinstance(each, list) else each
        for name, each in servers.items()
    }
    user.write("../home/.claude.json", {"mcpServers": written})


def tool_names(request):
    return [each["function"]["name"] for each in request["tools"]]


@contextmanager
def listening(command, user):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    words = [each.replace("PORT", str(port)) for each in command]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(words, env=user.environment | {"PORT": str(port)}, **quiet) as process:
        try:
            wait_until(is_up)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@needs_everything
def test_everything_over_stdio_with_images_resources_and_prompts(user, serve):
    server = serve(vision=True)
    configure(user, all={"command": "node", "args": [str(EVERYTHING)], "env": {"GIVEN": "${FROM:-default}"}})
    script = [
        call("mcp__all__get-sum", a="2", b=3),
        call("mcp__all__get-env"),
        call("ListMcpResourcesTool", server="all"),
        lambda request: call(
            "ReadMcpResourceTool", server="all", uri=request["messages"][-1]["content"].split()[0]
        ),
        call("mcp__all__get-tiny-image"),
        "ok",
    ]
    done = user.ask(server, *script, flags=["--allow", "mcp__all"], env={"OPENAI_API_KEY": "s3cret"})
    total, variables, _, resource, _ = server.results
    assert done.returncode == 0
    assert "is 5" in total
    assert "Everything" in resource
    assert '"GIVEN": "default"' in variables
    assert "s3cret" not in variables
    assert "data:image/png;base64," in json.dumps(server.requests[-1]["messages"][-1])
    user.ask(server, "ok", prompt="/mcp__all__args-prompt 'São Paulo'")
    assert "weather in São Paulo" in everything(server.requests[-1])


@needs_everything
@pytest.mark.parametrize(
    ("transport", "argument", "path"), [("http", "streamableHttp", "/mcp"), ("sse", "sse", "/sse")]
)
def test_everything_over_http(user, server, transport, argument, path):
    with listening(["node", str(EVERYTHING), argument], user) as url:
        assert user.run("mcp", "add", "-t", transport, "web", url + path).returncode == 0
        user.ask(server, call("mcp__web__echo", message="olá"), "ok", flags=["--allow", "mcp__web"])
    assert server.results == ["Echo: olá"]


@needs_everything
def test_everythings_form_is_filled_in_and_a_mention_attaches_its_resource(user, server):
    servers = {"all": {"command": "node", "args": [str(EVERYTHING)]}}
    server.script = [call("mcp__all__trigger-elicitation-request"), "ok"]
    with Agent(base_url=server.url, cwd=user.project, mcp_servers=servers, allow=["mcp__all"]) as agent:
        for event in agent.stream("go"):
            if isinstance(event, events.ApprovalRequested):
                agent.answer(event, "once")
            elif isinstance(event, events.QuestionAsked):
                agent.reply(event, "-" if "(- for" in event.question else "Conceição")
    assert "Name: Conceição" in server.results[0]
    prompt = "see @all:demo://resource/dynamic/text/7"
    user.ask(server, "ok", prompt=prompt, flags=["--mcp-config", json.dumps({"mcpServers": servers})])
    assert "Resource 7" in everything(server.requests[-1])


def test_a_server_on_the_newer_protocol_tells_of_a_new_tool(server, attempt):
    servers = {"s": {"command": SDK_SERVER[0], "args": [SDK_SERVER[1], "growing"]}}
    attempt(call("mcp__s__grow"), bash("sleep 0.3"), mcp_servers=servers, allow=["mcp__s"])
    assert "mcp__s__sprout" in tool_names(server.requests[-1])


def test_add_list_use_and_remove_the_git_server(user, server):
    git(user.project, "init", "-q")
    assert user.run("mcp", "add", "git", "--", sys.executable, "-m", "mcp_server_git").returncode == 0
    assert user.run("mcp", "add", "git", "other").returncode == 2
    assert user.run("mcp", "list").stdout.startswith("ok   MCP git: stdio, 1")
    here = {"repo_path": str(user.project)}
    done = user.ask(
        server, call("mcp__git__git_status", **here), call("mcp__git__git_add", **here, files=["."]), "ok"
    )
    assert done.returncode == 10
    assert ".arreio/" in server.results[0]
    assert "needs approval" in server.results[1]
    assert user.run("mcp", "remove", "git").returncode == 0
    assert user.run("mcp", "list").stdout.startswith("No servers")


def test_broken_servers_delay_nothing_and_show_their_stderr(user, server):
    sleep = unique_sleep()
    configure(
        user, dead=["sh", "-c", "echo no database >&2; false"], stuck=sleep.split(), good=[*SDK_SERVER, "3"]
    )
    script = [call("mcp__good__lookup", key="a"), call("mcp__dead__x"), "ok"]
    done = user.ask(server, *script, flags=["--allow", "mcp__good"], env={"MCP_TIMEOUT": "290000"})
    assert done.returncode == 0
    assert server.results[0] == "value of a"
    assert "Its stderr: no database" in server.results[1]
    assert "· MCP server dead failed" in done.stderr
    wait_until(lambda: not is_running(sleep))
    configure(user, stuck=sleep.split())
    assert "did not start within 0.5 s" in user.run("mcp", "list", env={"MCP_TIMEOUT": "500"}).stdout


def test_a_call_has_a_deadline_and_a_crashed_server_comes_back(user, server, attempt):
    configure(user, s={"command": SDK_SERVER[0], "args": [SDK_SERVER[1], 3], "timeout": 3000})
    attempt(
        call("mcp__s__wait", seconds=300),
        call("mcp__s__crash"),
        call("mcp__s__lookup", key="a"),
        allow=["mcp__s__*"],
    )
    assert "did not answer in 3 s" in server.results[0]
    assert "last words" in server.results[1]
    assert server.results[2] == "value of a"
    attempt()
    assert "mcp__s__lookup" in tool_names(server.requests[-1])


def test_100_tools_are_searched_for_and_loaded_into_the_conversation(user, server, attempt):
    attempt()
    configure(user, big=[*SDK_SERVER, "100"])
    user.run("mcp", "list")
    use = [call("CallTool", name=f"mcp__big__report_{n}", arguments={"key": "k"}) for n in (42, 43)]
    attempt(
        call("ToolSearch", query="figures for region42"),
        *use,
        allow=["mcp__big"],
        deny=["mcp__big__report_43"],
    )
    plain, first, *later = server.requests
    assert len(json.dumps(first)) - len(json.dumps(plain)) < 700
    assert [each["tools"] for each in later] == [first["tools"]] * 3
    assert '\n\nmcp__big__report_42: Fetch the figures of region42.\n{"' in server.results[0]
    assert server.results[1] == "value of k"
    assert server.results[2][:7] == "Refused"


def test_a_projects_server_waits_for_trust_and_is_asked_about_again(user, server):
    def starts(word, *flags):
        user.write(
            ".mcp.json", "\ufeff" + json.dumps({"mcpServers": {"s": {"command": "touch", "args": [word]}}})
        )
        user.ask(server, call("mcp__s__x"), "ok", flags=flags)
        return (user.project / word).exists()

    assert not starts("a")
    assert starts("a", "--trust")
    assert not starts("b")


def test_oauth_login_is_remembered(user, server):
    browser = user.write(
        "../browser",
        f"#!{sys.executable}\nimport sys, urllib.request as r\n"
        "r.build_opener(r.HTTPCookieProcessor()).open(sys.argv[1])\n",
    )
    browser.chmod(0o755)
    with listening([*SDK_SERVER, "oauth", "PORT"], user) as url:
        user.run("mcp", "add", "--scope", "user", "safe", f"{url}/mcp")
        assert "arreio mcp login safe" in user.run("mcp", "list").stdout
        done = user.run("mcp", "login", "safe", env={"BROWSER": str(browser)})
        assert done.returncode == 0, done.stderr
        user.ask(server, call("mcp__safe__lookup", key="a"), "ok", flags=["--allow", "mcp__safe"])
    assert server.results == ["value of a"]
