"""`arreio plugin`, with real git repositories."""

import json

from harness import git
from scripted import everything
from set_ups import hook, kiln, write_files


def committed(root, files):
    write_files(root, files)
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "more")
    return git(root, "rev-parse", "HEAD")


def cooling(user, server):
    done = user.ask(server, "ok", prompt="/kiln:cool vases")
    return everything(server.requests[-1]) if done.returncode == 0 else done.stderr


def test_an_install_is_shown_first_pinned_and_updated_only_when_asked(user, server, tmp_path):
    source = tmp_path / "meu forno é"
    commit = committed(source, kiln())
    shown = user.run("plugin", "add", source.as_uri())
    assert shown.returncode == 10
    assert "hook SessionStart: ${CLAUDE_PLUGIN_ROOT}/hooks/start.sh" in shown.stdout
    assert "program: cones" in shown.stdout
    assert user.run("plugin", "list").stdout.startswith("No plugins")
    assert user.run("plugin", "add", "--yes", source.as_uri()).returncode == 0
    assert f"kiln@local: loaded (commit {commit[:12]}" in user.run("plugin", "list").stdout

    committed(
        source, {"commands/cool.md": "Quench $0.", "hooks/hooks.json": {"hooks": hook("Stop", "echo new")}}
    )
    assert "hook Stop: echo new" in user.run("plugin", "update").stdout
    assert "Cool vases slowly" in cooling(user, server)
    assert user.run("plugin", "update", "kiln", "--yes").returncode == 0
    assert "Quench vases" in cooling(user, server)

    assert user.run("plugin", "remove", "kiln").returncode == 0
    assert not list(user.home.glob(".config/arreio/plugins/copies/*"))
    assert not (user.home / ".claude").exists()


def test_a_marketplace_offers_its_own_folders_and_other_repositories(user, server, tmp_path):
    first = committed(tmp_path / "far", {"skills/old/SKILL.md": "Old."})
    committed(tmp_path / "far", {"skills/new/SKILL.md": "New."})
    entries = [
        {"name": "kiln", "source": "./plugins/kiln"},
        {"name": "far", "source": {"source": "url", "url": (tmp_path / "far").as_uri(), "sha": first}},
        {"name": "packed", "source": {"source": "npm", "package": "x"}},
        {"name": "out", "source": "../far"},
    ]
    files = {f"plugins/kiln/{name}": each for name, each in kiln().items()}
    write_files(
        tmp_path / "market",
        files | {".claude-plugin/marketplace.json": {"name": "studio", "plugins": entries}},
    )
    assert "kiln, far, packed" in user.run("plugin", "marketplace", "add", str(tmp_path / "market")).stdout
    assert user.run("plugin", "install", "kiln@studio", "-y").returncode == 0
    assert "  skill: far:old\n" in user.run("plugin", "add", "far", "-y").stdout
    for name in ("packed", "out"):
        assert "Only git and folders" in user.run("plugin", "add", name, "-y").stderr
    assert "Cool vases slowly" in cooling(user, server)
    assert user.run("plugin", "remove", "studio").stdout == "Removed kiln@studio, far@studio, studio.\n"


def test_a_link_out_of_the_plugin_is_not_copied(user, tmp_path):
    root = write_files(tmp_path / "kiln", kiln())
    (root / "commands/key.md").symlink_to(user.write("../home/key", "secret"))
    (root / "loop").symlink_to(root)
    assert "  command: kiln:cool\n" in user.run("plugin", "add", "-y", str(root)).stdout


def test_an_organisation_chooses_the_sources(user, tmp_path):
    write_files(tmp_path / "managed", {"managed-settings.json": {"strictKnownMarketplaces": []}})
    done = user.run("plugin", "add", "-y", str(write_files(tmp_path / "kiln", kiln())))
    assert done.returncode == 2
    assert "strictKnownMarketplaces" in done.stderr


def test_the_first_format_of_the_records_opens_and_a_newer_one_is_refused(user, server):
    folder = user.home / ".config/arreio/plugins"
    write_files(folder / "copies/k", kiln())
    copy = {"origin": {"address": "/gone"}, "commit": "a" * 40, "folder": "copies/k", "entry": {}}
    records = {"version": 1, "plugins": {"kiln@local": copy}, "marketplaces": {}}
    (folder / "installed.json").write_text(json.dumps(records))
    assert "Cool vases slowly" in cooling(user, server)
    (folder / "installed.json").write_text(json.dumps(records | {"version": 2}))
    assert "newer Arreio" in cooling(user, server)
