"""The rule matchers, against simple oracles and git."""

import itertools
import random
import re
import subprocess
from pathlib import Path

import pytest

from arreio.safety.permissions.paths import Finder, PathPattern
from arreio.safety.permissions.rules import Rule
from arreio.safety.permissions.wildcards import UNKNOWN, could_match, matches

PROJECT = Path("/no/such/project")


def rule(written, effect="allow"):
    return Rule(effect, written, PROJECT, Path("/no/root"))


@pytest.mark.parametrize(
    ("written", "yes", "no"),
    [
        ("Bash(make test)", ["make test"], ["make test2", "make test x", "make"]),
        ("Bash(ls *)", ["ls", "ls -l"], ["lsof"]),
        ("Bash(ls:*)", ["ls", "ls -l"], ["lsof"]),
        ("Bash(ls*)", ["lsof"], ["als"]),
        ("Bash(git * main)", ["git push origin main"], ["git main x"]),
        ('bash( git commit -m "a b" )', ["git commit -m a b"], ["git commit"]),
    ],
)
def test_a_command_rule_matches_exactly_or_by_its_wildcards(written, yes, no):
    assert [text for text in yes + no if rule(written).matches_command(text)] == yes


@pytest.mark.parametrize(
    ("effect", "pattern", "yes", "no"),
    [
        ("deny", ".env", [".env", "a/b/.env"], ["a.env", "../.env"]),
        ("deny", "./.env", [".env"], ["a/.env"]),
        ("deny", "./secrets", ["secrets", "secrets/a/b"], ["secrets2"]),
        ("deny", "src/**", ["src/a", "x/src/a"], ["srcs/a"]),
        ("allow", "src/**", ["src/a/b"], ["x/src/a"]),
        ("allow", "src/*.py", ["src/a.py"], ["src/a/b.py"]),
        ("allow", "/a", ["/no/root/a"], ["a", "/a"]),
        ("allow", "//a", ["/a"], ["a"]),
        ("deny", "../near/*.{pem,key}", ["/no/such/near/a.key"], ["near/a.key"]),
        ("deny", "ação/", ["ac\u0327a\u0303o/x"], ["acao/x"]),
        ("deny", r"./\[id\].js", ["[id].js"], ["i.js"]),
    ],
)
def test_a_path_rule_is_anchored_by_its_prefix_and_effect(effect, pattern, yes, no):
    read = rule(f"Read({pattern})", effect)
    assert [name for name in yes + no if read.matches_path("Read", (PROJECT / name).resolve())] == yes


@pytest.mark.parametrize(
    ("effect", "written", "name", "expected"),
    [
        ("allow", "mcp__db", "mcp__db__query", True),
        ("allow", "mcp__db", "mcp__db2__query", False),
        ("allow", "mcp__db__*", "mcp__db__query", True),
        ("allow", "mcp__*", "mcp__db__query", False),
        ("deny", "mcp__*", "mcp__db__query", True),
        ("deny", "Edit", "Write", True),
        ("deny", "Bash(run_in_background:true)", "Bash", True),
        ("allow", "Bash(run_in_background:true)", "Bash", False),
    ],
)
def test_a_broad_tool_rule_can_deny_but_not_allow(effect, written, name, expected):
    assert rule(written, effect).matches_call(name, {"run_in_background": True}) == expected


def test_wildcards_agree_with_a_regex_and_with_trying_every_value():
    rng = random.Random(1)
    values = ["".join(each) for size in range(5) for each in itertools.product("ab", repeat=size)]
    for _ in range(3000):
        pattern, text = "".join(rng.choices("ab*", k=rng.randrange(5))), rng.choice(values)
        assert matches(pattern, text) == bool(re.fullmatch(pattern.replace("*", ".*"), text))
        at = rng.randint(0, len(text))
        possible = any(matches(pattern, text[:at] + value + text[at:]) for value in values)
        assert could_match(pattern, text[:at] + UNKNOWN + text[at:]) == possible


def test_what_the_sandbox_hides_is_what_the_rule_matches_and_git_would_ignore(tmp_path):
    rng = random.Random(2)
    files = {
        "/".join([*rng.choices(["a", "b", "ab"], k=rng.randrange(4)), rng.choice(["x", "y.x"])])
        for _ in range(40)
    }
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    finder = Finder()
    for _ in range(150):
        parts = rng.choices(["**", "a", "a*", "?", "[ab]", "*x"], k=rng.randint(0, 2))
        written = "/".join([*parts, rng.choice(["a", "a*", "?", "*x"])])
        pattern = PathPattern(written, tmp_path, tmp_path, restricts=True)
        matched = {file for file in files if pattern.matches(tmp_path / file)}
        found = list(finder.find(pattern.shapes))
        assert {file for file in files if any(map((tmp_path / file).is_relative_to, found))} == matched
        ignored = subprocess.check_output(["git", "ls-files", "-oi", "-x", written], cwd=tmp_path, text=True)
        assert set(ignored.split()) == matched, written
