"""Plugins and marketplaces, laid out as Claude Code lays them out."""

import json

SAYS_ROOT = '#!/bin/sh\necho "hook of $(basename "$CLAUDE_PLUGIN_ROOT") with $CLAUDE_PLUGIN_OPTION_GLAZE"\n'


def write_files(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        if isinstance(content, str) and content.startswith("#!"):
            path.chmod(0o755)
    return root


def hook(event, command, matcher=""):
    handler = {"type": "command", "command": command} if isinstance(command, str) else command
    return {event: [{"matcher": matcher, "hooks": [handler]}]}


def document(body, **fields):
    return "\n".join(
        ["---", *(f"{key.replace('_', '-')}: {each}" for key, each in fields.items()), "---", body]
    )


def kiln(name="kiln"):
    """A plugin with one part of most kinds."""
    return {
        ".claude-plugin/plugin.json": {"name": name, "userConfig": {"glaze": {"default": "ash"}}},
        "skills/fire/SKILL.md": document(
            "Fire with ${user_config.glaze} from ${CLAUDE_PLUGIN_ROOT}.", description="Fires pots"
        ),
        "commands/cool.md": document("Cool $0 slowly.", description='"Cools: slowly"'),
        "agents/potter.md": document(
            "You throw pots.", name="potter", description=">\n  Throws\n  pots", tools='["Read"]'
        ),
        "hooks/hooks.json": {
            "description": "x",
            "hooks": hook("SessionStart", "${CLAUDE_PLUGIN_ROOT}/hooks/start.sh"),
        },
        "hooks/start.sh": SAYS_ROOT,
        "bin/cones": "#!/bin/sh\necho cone 6\n",
    }


def install_for_claude(home, name, files, market="studio", is_enabled=True, version=2):
    claude, key = home / ".claude", f"{name}@{market}"
    root = write_files(claude / "plugins/cache" / market / name / "1.0 é", files)

    def updated(path, field, value):
        old = json.loads(path.read_text()) if path.exists() else {}
        return old | {field: old.get(field, {}) | {key: value}}

    record = {"scope": "user", "installPath": str(root), "version": root.name}
    records = updated(
        claude / "plugins/installed_plugins.json", "plugins", [record] if version == 2 else record
    )
    settings = updated(claude / "settings.json", "enabledPlugins", is_enabled)
    write_files(
        claude, {"plugins/installed_plugins.json": records | {"version": version}, "settings.json": settings}
    )
    return root


def parts(user, server, *flags):
    """What `arreio doctor` says of each, by its kind and name."""
    done = user.run("doctor", "--json", "--no-requests", *server.flags, *flags)
    return {each["check"]: each for each in json.loads(done.stdout) if "state" in each}
