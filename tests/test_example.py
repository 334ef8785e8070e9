"""examples/one-on-one, end to end. Only the model is scripted."""

import shutil
from pathlib import Path

from scripted import bash, call, everything


def test_preparing_a_one_on_one(user, server):
    shutil.copytree(Path(__file__).parents[1] / "examples/one-on-one", user.project, dirs_exist_ok=True)
    script = [
        call("ToolSearch", query="agenda slack"),
        call("CallTool", name="mcp__agenda__search_events", arguments={"query": "ana"}),
        call("Read", file_path="vault/planejamento.md"),
        call("Grep", pattern="Ana"),
        call("Glob", pattern="vault/*.md"),
        lambda request: bash(
            request["messages"][-1]["content"].partition("with: ")[2].replace("WORD", "Ana")
        ),
        call("Read", file_path="people/ana.md"),
        call("mcp__slack__search_messages", query="Ana"),
        call("Skill", skill="prep-1-on-1", args="Ana"),
        call("Write", file_path="1-1-prep-ana.md", content="# 1:1 com Ana\n"),
        "Pronto.",
    ]
    done = user.ask(server, *script, prompt="tenho 1:1 com a Ana, do que preciso saber?", flags=["--trust"])
    assert done.returncode == 0, done.stderr
    assert (user.project / "1-1-prep-ana.md").exists()
    _, meeting, *denied, notes, profile, slack, skill, _ = server.results
    assert meeting.startswith(
        "2027-01-08 14:00 | 1:1 com a Ana (fictício) | Carreira, plantões e a migração do fat"
    )
    assert len(denied) == 3
    for result in denied:
        assert result.startswith("Refused by a hook: The vault")
    assert "orçamento da conferência" in notes
    assert "Bruno" not in notes
    assert "Engenheira" in profile
    assert "bloqueada" in slack
    assert "cobrir o plantão" in slack
    assert "escritório" not in slack
    assert "Procure Ana na agenda." in skill
    assert "## O que prometi" in skill
    assert "- prep-1-on-1: Prepara a pauta de uma 1:1, com" in everything(server.requests[0])
    for mark in "■◈⚡▶":
        assert mark in done.stderr


def test_a_small_model_takes_the_steps_one_at_a_time(user, serve):
    shutil.copytree(Path(__file__).parents[1] / "examples/one-on-one", user.project, dirs_exist_ok=True)
    server = serve(weights=10**9)
    script = ['"prep-1-on-1"', '{"nome": "Ana"}', "\n# 1:1 com Ana\n```"]
    done = user.ask(server, *script, prompt="tenho 1:1 com a Ana, do que preciso saber?", flags=["--trust"])
    assert done.returncode == 0, done.stderr
    assert (user.project / "1-1-prep-ana.md").read_text() == "# 1:1 com Ana\n"
    for fact in (
        "2027-01-08 14:00",
        "orçamento da conferência",
        "Engenheira",
        "bloqueada",
        "## O que prometi",
    ):
        assert fact in everything(server.requests[-1])
