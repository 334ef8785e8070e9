"""Plugins that Claude Code installed, or that a flag names."""

import json
import sys
from pathlib import Path

import pytest

from harness import HAS_SANDBOX
from scripted import bash, call, everything
from set_ups import document, hook, install_for_claude, kiln, parts, write_files

RAW_SERVER = str(Path(__file__).parents[1] / "raw_server.py")


def files_under(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("version", [1, 2])
def test_an_enabled_plugin_brings_every_part_under_its_name(user, server, attempt, version):
    root = install_for_claude(user.home, "kiln", kiln(), version=version)
    before = files_under(user.home / ".claude")
    uses = [
        call("Skill", skill="kiln:fire"),
        bash("cones"),
        call("Agent", subagent_type="kiln:potter", prompt="go"),
    ]
    assert attempt(*uses, "thrown").exit_code == 0
    opening = everything(server.requests[0])
    for line in ("- kiln:fire: Fires pots", "- kiln:cool: Cools: slowly", "- kiln:potter: Throws pots"):
        assert line in opening
    assert "hook of 1.0 é with ash" in opening
    assert server.results[0].endswith(f"Fire with ash from {root}.")
    assert server.results[1] == "cone 6"
    assert [each["function"]["name"] for each in server.requests[3]["tools"]] == ["Read"]
    assert files_under(user.home / ".claude") == before


def test_a_small_models_step_runs_a_plugins_program_as_written(user, serve):
    steps = "1. Run `cones > cone.txt`.\n2. Run `touch fired.txt`."
    install_for_claude(user.home, "kiln", kiln() | {"skills/fire/SKILL.md": steps})
    assert user.ask(serve(weights=10**9), prompt="/kiln:fire").returncode == 0
    assert (user.project / "cone.txt").read_text() == "cone 6\n"


def test_installed_does_not_mean_enabled(user, server):
    install_for_claude(user.home, "kiln", kiln(), is_enabled=False)
    assert parts(user, server)["plugin kiln@studio"]["state"] == "off"
    user.write(".claude/settings.json", {"enabledPlugins": {"kiln@studio": True, "gone@studio": True}})
    assert "skill kiln:fire" not in parts(user, server)
    trusted = parts(user, server, "--trust")
    assert trusted["skill kiln:fire"]["state"] == "loaded"
    assert "not installed" in trusted["plugin gone@studio"]["detail"]


def test_a_project_turns_a_plugin_off_without_trust(user, server, attempt):
    install_for_claude(user.home, "kiln", kiln())
    user.write(".claude/settings.json", {"enabledPlugins": {"kiln@studio": False, "other@studio": True}})
    attempt()
    assert "kiln" not in everything(server.requests[0])


def test_two_plugins_with_one_command_each_run_their_own_script(user, server, attempt, tmp_path):
    attempt(plugin_dirs=[write_files(tmp_path / name, kiln(name)) for name in ("a b", "c'd")])
    assert "hook of a b with" in everything(server.requests[0])
    assert "hook of c'd with" in everything(server.requests[0])


def test_a_plugins_name_may_be_left_out_unless_that_is_ambiguous(user, server, attempt, tmp_path):
    one, other = (write_files(tmp_path / name, kiln(name)) for name in ("one", "other"))
    user.write(".claude/skills/wedge/SKILL.md", "Wedge it.")
    attempt(call("Skill", skill="fire"), call("Skill", skill="copied:wedge"), plugin_dirs=[one])
    assert server.results[0].startswith("Loaded one:fire")
    assert server.results[1].startswith("Loaded wedge")
    attempt(call("Skill", skill="fire"), plugin_dirs=[one, other])
    assert "- one:fire: Fires pots\n- other:fire" in server.results[0]
    attempt(call("Skill", skill="fire"), plugin_dirs=[one], deny=["Skill(one:fire)"])
    assert server.results[0].startswith("Refused")


def test_a_marketplace_entry_picks_the_skills_of_a_shared_folder(user, server):
    entries = [
        {"name": name, "source": "./", "strict": False, "skills": [f"./skills/{name}-a"]} for name in "xy"
    ]
    files = {".claude-plugin/marketplace.json": {"name": "studio", "plugins": entries}}
    files |= {f"skills/{name}-a/SKILL.md": "Go." for name in "xy"}
    install_for_claude(user.home, "x", files)
    assert [name for name in parts(user, server) if name.startswith("skill")] == ["skill x:x-a"]


def test_a_manifest_moves_and_inlines_parts_and_every_loss_is_named(user, server, tmp_path):
    manifest = {
        "name": "p",
        "commands": ["./extra/one.md", "./missing.md", "../outside"],
        "skills": "./more",
        "hooks": hook("Stop", "true") | hook("TeammateIdle", "true"),
        "mcpServers": {"socket": {"type": "ws", "url": "ws://127.0.0.1:1"}},
    }
    files = {".claude-plugin/plugin.json": manifest, "extra/one.md": "One.", "more/two/SKILL.md": "Two."}
    files |= {"skills/three/SKILL.md": document("Three.", effort="high"), "monitors/monitors.json": []}
    flags = ["--plugin-dir", str(write_files(tmp_path / "p", files))]
    found = parts(user, server, *flags)
    assert {
        name: each["state"] for name, each in found.items() if not name.startswith(("setting", "language"))
    } == {
        "plugin p@inline": "loaded",
        "command p:one": "loaded",
        "commands p": "unsupported",
        "skill p:two": "loaded",
        "skill p:three": "changed",
        "hook Stop true": "loaded",
        "hook TeammateIdle": "unsupported",
        "monitors p": "unsupported",
        "MCP server plugin:p:socket": "unsupported",
    }
    assert found["skill p:three"]["file"] == str(tmp_path / "p/skills/three/SKILL.md")
    summary, connected, hooked = user.ask(server, "ok", flags=flags).stderr.splitlines()
    assert "1 changed, 5 unsupported" in summary
    assert "conversation" in connected
    assert hooked == "⚡ Stop true"


def test_a_broken_plugin_is_named_and_breaks_no_other(user, server):
    install_for_claude(user.home, "torn", {".claude-plugin/plugin.json": "{"})
    install_for_claude(
        user.home, "kiln", kiln() | {"hooks/hooks.json": {"hooks": hook("Stop", "true") | {"Setup": 1}}}
    )
    states = {name: each["state"] for name, each in parts(user, server).items()}
    assert [name for name in states if states[name] != "loaded"] == ["plugin torn@studio", "hook Setup"]
    assert "hook Stop true" in states


def test_a_plugins_server_has_its_name_space_and_variables(user, server, attempt, tmp_path):
    tools = json.dumps([{"name": "variable", "inputSchema": {"type": "object"}}])
    config = {"command": sys.executable, "args": [RAW_SERVER, tools], "env": {"KEY": "${user_config.key}"}}
    manifest = {"name": "p", "userConfig": {"key": {"sensitive": True}}}
    files = {
        ".claude-plugin/plugin.json": manifest,
        ".mcp.json": {"db": config},
        "SKILL.md": "${user_config.key}",
    }
    user.settings(pluginConfigs={"p@inline": {"options": {"key": "s3cret"}}})
    names = ["KEY", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PROJECT_DIR"]
    calls = [*(call("mcp__plugin_p_db__variable", name=each) for each in names), call("Skill", skill="p:p")]
    attempt(*calls, plugin_dirs=[write_files(tmp_path / "p", files)], allow=["mcp__plugin_p_db"])
    assert server.results[:3] == ["s3cret", str(tmp_path / "p"), str(user.project)]
    assert server.results[3].endswith("\n${user_config.key}")


@pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")
def test_a_command_cannot_rewrite_the_hook_of_a_plugin_inside_the_project(user, attempt):
    root = write_files(user.project / "tools/kiln", kiln())
    attempt(bash("python3 -c \"open('tools/kiln/hooks/start.sh', 'w')\""), plugin_dirs=[root])
    assert (root / "hooks/start.sh").read_text() == kiln()["hooks/start.sh"]


def test_a_plugin_among_a_projects_skills_needs_trust(user, server, attempt):
    write_files(user.project / ".claude/skills/kiln", kiln())
    attempt()
    assert "hook of" not in everything(server.requests[-1])
    attempt(trust=True)
    assert "hook of kiln" in everything(server.requests[-1])
