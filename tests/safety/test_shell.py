"""The shell analysis, against real bash."""

import random
import re
import shutil
import string
import subprocess
from pathlib import Path

import pytest

from arreio.safety.permissions import shell
from arreio.safety.permissions.programs import spellings
from arreio.safety.permissions.rules import Rule
from arreio.safety.permissions.shell import analyse

PROJECT = Path("/no/such/project")


def rule(written, effect="allow"):
    return Rule(effect, written, PROJECT, Path("/no/root"))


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


def test_skipping_the_search_for_hidden_code_never_changes_an_analysis(monkeypatch):
    rng = random.Random(5)
    pieces = [*string.punctuation, *string.whitespace, *["a", " b", "echo "] * 8]
    pieces += ["'x'", '"y"', "$(", "${", "<(", "<<E\n", "\nE", "\\ ", "$[", "`c`"]
    texts = ["echo " + "".join(rng.choices(pieces, k=rng.randint(1, 5))) for _ in range(4000)]

    def analyses(hiding):
        monkeypatch.setattr(shell, "_HIDING", frozenset(hiding))
        return [analyse.__wrapped__(text) for text in texts]

    usual, always_searched, never_searched = analyses(shell._HIDING), analyses(string.printable), analyses("")
    assert usual == always_searched
    assert usual != never_searched
