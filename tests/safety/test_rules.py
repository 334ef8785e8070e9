"""The rule matchers and the shell analysis, against simple oracles and real bash."""

import itertools
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from arreio.safety.permissions.paths import Finder, PathPattern
from arreio.safety.permissions.rules import Rule
from arreio.safety.permissions.shell import analyse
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


SHAPES = [
    "@ && @",
    "false || @",
    "@; @",
    "@ | @",
    "@ |& @",
    "@ & wait",
    "@\n@",
    "( @ )",
    "{ @; }",
    "! @",
    "echo $( @ )",
    'echo "a $( @ )"',
    "echo `@`",
    'echo "`@`"',
    "cat <( @ )",
    "x=$( @ )",
    "x=$( @ ) true",
    "echo ${u:-$( @ )}",
    "echo ${u:-`@`}",
    "echo \"${u:-'$( @ )'}\"",
    "echo $(( $( @ ) + 1 ))",
    "[[ -n $( @ ) ]]",
    "cat <<E\n$( @ )\nE\n:",
    "cat <<E\n`@`\nE\n:",
    "cat <<-E\n\t$( @ )\n\tE\n:",
    "cat <<E && @\nx\nE\n:",
    "cat <<< $( @ )",
    "if true; then @; fi",
    "for i in 1; do @; done",
    "case a in a) @;; esac",
    "f() { @; }; f",
    "echo a#; @",
    "echo \\\n; @",
    "echo 'a\\'; @",
    "# c \\\n@",
    "echo > /dev/null $( @ )",
    "export V=$( @ )",
    "time { @; }",
    "echo a\n\\\n@",
    "echo \\\\\n@",
    "echo $'\\''; @",
    "a[$( @ )]=1",
    "echo {a,$( @ )}",
    "echo ${u#$( @ )}",
]
LEAVES = [
    "mark one",
    "'mark' one",
    'm"ar"k one',
    "\\mark one",
    "ma\\\nrk one",
    "mark 'o'ne",
    "mark o\\\nne",
    "A=1 mark one",
    "timeout -s KILL 5 mark one",
    "nice -n 1 nohup mark one",
    "env -u X A=1 mark one",
    "command mark one",
    "echo one | xargs mark",
    "echo ark | xargs -I% m% one",
    "sh -c 'mark one'",
    "bash -ec 'mark one'",
    "eval mark one",
    "mark >/dev/null one",
    "mark 2>&1 one",
    ">/dev/null mark one",
    "{mark,one}",
    "$'mark' one",
    "m=mark; $m one",
    "echo mark one | sh",
    "find . -maxdepth 0 -exec mark one \\;",
    "trap 'mark one' EXIT",
    "time mark one",
    "mark $u one",
    "./bin/mark one",
    "bin/m?rk one",
    "mark <<E one\nE\n:",
    "mark >&- one",
    "mark <<<x one",
    "true",
]


def test_whatever_bash_runs_a_deny_rule_sees_or_the_analysis_gives_up(tmp_path):
    from arreio.safety.permissions.programs import spellings

    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/mark").write_text(f'#!/bin/sh\n[ "$*" = one ] && : > "{tmp_path}/ran"\n')
    (tmp_path / "bin/mark").chmod(0o755)
    rng = random.Random(3)
    deny = rule("Bash(mark one)", "deny")

    def compose(depth):
        return re.sub("@", lambda _: compose(depth - 1), rng.choice(SHAPES)) if depth else rng.choice(LEAVES)

    simple = [
        *LEAVES,
        *(shape.replace("@", "true", shape.count("@") - 1).replace("@", "mark one") for shape in SHAPES),
    ]
    simple.append("echo a\n\\\n>/dev/null mark one")
    understood = 0
    for text in [*simple, *(compose(rng.randint(1, 2)) for _ in range(500))]:
        script = analyse(text)
        seen = any(
            deny.could_match_command(form) for each in script.commands for form in spellings(each.words)
        )
        understood += not script.obstacle
        if not (seen or script.obstacle):
            environment = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}
            subprocess.run(
                [shutil.which("bash"), "-c", text],
                cwd=tmp_path,
                env=environment,
                input=b"",
                capture_output=True,
            )
            assert not (tmp_path / "ran").exists(), text
    assert understood > 200


def test_a_words_value_is_what_bash_passes():
    rng = random.Random(4)
    pieces = [
        "a",
        "é",
        "\\ ",
        "\\\\",
        "'b c'",
        '"d e"',
        '"\\""',
        '"\\n"',
        "'\\'",
        '""',
        '"\\$x"',
        "\\'",
        "=",
        '"f\ng"',
        "1",
    ]
    words = ["".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(400)]
    script = "\n".join(f"printf '%s\\0' x{word}" for word in words)
    passed = subprocess.check_output(["bash", "-c", script], text=True).split("\0")[:-1]
    for word, value in zip(words, passed, strict=True):
        found = analyse(f"printf x{word}")
        if re.search(r"""['"]\\ """, word) and found.obstacle:
            # The grammar splits a word at an escaped space after a quote, so the analysis gives up.
            assert found.obstacle == "an escaped space is not understood", word
            continue
        assert not found.obstacle, word
        (command,) = found.commands
        assert [each.text for each in command.words] == ["printf", value], word


@pytest.mark.parametrize(
    "text",
    ["(" * 50_000, "$(" * 5000 + "a" + ")" * 5000, "a;" * 5000, "eval " * 500, "x" * 1_000_001],
    ids=range(5),
)
def test_a_huge_script_is_beyond_analysis(text):
    assert analyse(text).obstacle
