"""A scripted model for builds. It answers by the role and the feature in each context's opening message."""

import json
import re
from collections import Counter

from harness import git
from scripted import Failure, call, typed

ROLES = {
    "Build this one feature": "build",
    "Write a check": "check",
    "Review this change": "review",
    "Review this check": "review check",
    "The project is broken": "repair",
    "List the features": "plan",
    "Compare this specification": "compare",
    "Write the bash script init.sh": "setup",
}
DEFAULTS = {"review": ["APPROVE"], "review check": ["APPROVE"], "compare": ["Nothing."], "setup": ["Done."]}


class Model:
    """`scripts` maps a role, or `role: description`, to one context's replies. The last one repeats.

    A tuple holds the scripts of successive contexts. A function makes one from the opening message.
    """

    def __init__(self, server, scripts):
        self.scripts = DEFAULTS | scripts
        self.openings = []
        self.feedback = []
        self._uses = Counter()
        self._server = server
        server.script = self

    def __bool__(self):
        return True

    def pop(self, _):
        return self.reply

    def reply(self, request):
        messages = request["messages"][1:]
        opening = typed(messages[0])
        role = next(role for start, role in ROLES.items() if opening.startswith(start))
        feature = re.search(r"^Feature: (.*)", opening, re.MULTILINE)
        name = f"{role}: {feature[1]}" if feature else role
        if len(messages) == 1:
            self.openings.append((name, opening))
            self._uses[name] += 1
        elif messages[-1]["role"] == "user" and isinstance(messages[-1]["content"], str):
            self.feedback.append(messages[-1]["content"])
        script = self.scripts.get(name, self.scripts.get(role)) or [Failure(400, f"no script for {name}")]
        script = script[min(self._uses[name], len(script)) - 1] if isinstance(script, tuple) else script
        script = script(opening) if callable(script) else script
        reply = script[min(sum(each["role"] == "assistant" for each in messages), len(script) - 1)]
        return reply(request) if callable(reply) else reply

    @property
    def contexts(self):
        return [name for name, _ in self.openings]


def write(path, content):
    return call("Write", file_path=path, content=content)


def feature(description, check=None, **more):
    entry = {"category": "functional", "description": description, "steps": ["Try it"], "passes": False}
    return entry | ({"check": check} if check else {}) | more


def start_project(user, *features, files=None):
    user.write("feature_list.json", json.dumps(features))
    for name, content in (files or {}).items():
        user.write(name, content)
    git(user.project, "init", "-q", "-b", "main")
    git(user.project, "add", "-A")
    git(user.project, "commit", "-qm", "Start")


def build(user, server, *flags, **options):
    return user.run("build", *server.flags, *flags, timeout=120, **options)


def passes(user):
    committed = json.loads(git(user.project, "show", "HEAD:feature_list.json"))
    assert committed == json.loads((user.project / "feature_list.json").read_bytes())
    assert git(user.project, "status", "--short") == ""
    return [each["passes"] for each in committed]


def status(user):
    return json.loads(user.run("build", "--status", "--json").stdout)


def subjects(user):
    return git(user.project, "log", "--reverse", "--format=%s").split("\n")
