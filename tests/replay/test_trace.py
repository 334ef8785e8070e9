"""`arreio trace`."""

import json
import os
import re
import shutil
import subprocess

import pytest

from scripted import Failure, Reply, bash, call

OVERFLOW = Failure(400, {"error": {"message": "prompt is too long"}})


def test_the_replay_has_time_and_tokens_for_each_step(user, server, agent):
    server.script = [Reply("Looking.", "hm", [("Bash", {"command": "echo 'a\x1bb'"})]), "Pronto."]
    agent.run("olá")
    assert re.sub(r"\d+\.\d+ s", "T", user.run("trace").stdout).split("\n")[1:] == [
        "· tiny (openai, 8192 tokens, native tools)",
        "",
        "> olá  [with environment]",
        "Step 1: T, 100 tokens in, 10 out",
        "  ∴ hm",
        "  Looking.",
        "  ■ Bash echo 'a\\x1bb' (T)",
        "    a\\x1bb",
        "Step 2: T, 100 tokens in, 10 out",
        "  Pronto.",
        "",
        "Steps: 2. Model T, tools T. 200 tokens in (0 cached), 20 out.",
        "",
    ]
    assert "This conversation has 2" in user.run("trace", "--request", "3").stderr


@pytest.mark.parametrize(
    ("kind", "mode"), [("llama.cpp", "native"), ("ollama", "grammar"), ("anthropic", "text")]
)
def test_the_printed_request_is_the_one_that_was_sent(user, serve, kind, mode):
    server = serve(kind, vision=True)
    user.write("a.png", b"\x89PNG\r\n\x1a\n")
    user.settings(temperature=0.3, thinking=True)
    script = [call("Read", file_path="a.png"), bash("seq 700"), OVERFLOW, Reply("ok\x9b", "hm")]
    user.ask(server, *script, flags=["--tool-mode", mode])
    user.ask(server, "again", flags=["-c"])
    del server.requests[2]
    assert [
        json.loads(user.run("trace", "--request", str(n)).stdout) for n in (1, 2, 3, 4)
    ] == server.requests


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_shows_hostile_text_as_text_and_loads_nothing(user, server, serve):
    bait = serve("website")
    hostile = "</pre></title><script>document.title='ran'</script>"
    hostile += f"<img src={bait.url}/x onerror=\"document.title='ran'\">"
    user.write("page", hostile * 10)
    script = [
        Reply(hostile, hostile, [("Read", {"file_path": "page"}), (hostile, {hostile: 1})]),
        OVERFLOW,
        hostile,
    ]
    user.ask(server, *script, prompt=hostile)
    assert user.run("trace", "--html", "trace é.html").returncode == 0
    quiet = "--disable-gpu --disable-quic --no-first-run "
    quiet += "--disable-background-networking --disable-component-update"
    browser = ["chromium", "--headless", *quiet.split()]
    if os.geteuid() == 0:
        browser.append("--no-sandbox")
    browser += [
        f"--user-data-dir={user.home}/browser",
        "--dump-dom",
        (user.project / "trace é.html").as_uri(),
    ]
    dom = subprocess.run(browser, capture_output=True, text=True, timeout=120, check=True).stdout
    assert bait.visits == []
    assert re.findall("<script|<img|<title>ran", dom) == []
    assert dom.count("<rect ") == 12
    assert dom.count('class="compaction"') == 1
    assert dom.count('<details class="call"') == 2
    assert "&lt;script&gt;document.title" in dom
