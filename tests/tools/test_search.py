"""Glob and Grep."""

import glob
import random
import re
import subprocess

import pytest

from arreio.core.globs import glob_matcher
from arreio.tools import grep
from arreio.tools.grep_worker import _matching_lines
from scripted import call


@pytest.fixture
def tree(user):
    user.write("main.py", "import os\nTOTAL = 1\nprint(TOTAL)\n")
    user.write("src/ação.py", "\ufefftotal = 2\r\n")
    user.write("src/deep/x.ts", "let total\n")
    user.write("src/data.bin", b"\0total")
    user.write("build/out.py", "total\n")
    user.write(".gitignore", "build/\n")
    subprocess.run(["git", "init", "-q"], cwd=user.project, check=True)


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"pattern": "**/*.py"}, "main.py\nsrc/ação.py"),
        ({"pattern": "*.py"}, "main.py\nsrc/ação.py"),
        ({"pattern": "./*.py"}, "main.py"),
        ({"pattern": "src/**/*.{ts,py}"}, "src/ação.py\nsrc/deep/x.ts"),
        ({"pattern": "*.ts", "path": "src"}, "src/deep/x.ts"),
        ({"pattern": "build/*"}, "build/out.py"),
        ({"pattern": "src/deep/"}, "src/deep/x.ts"),
        ({"pattern": "HEAD"}, "No files match. Files that git ignores are left out."),
    ],
)
def test_glob_lists_the_files_that_match(tree, play, arguments, found):
    assert play(call("Glob", **arguments)).output == found


def test_glob_takes_an_absolute_pattern_and_works_outside_git(user, play):
    user.write("a/b.txt", "")
    user.write("node_modules/c.txt", "")
    (user.project / "a/again").symlink_to(user.project)
    assert play(call("Glob", pattern=f"{user.project}/**/*.txt")).output == "a/b.txt"


def test_the_glob_matcher_agrees_with_the_standard_library(tmp_path):
    rng = random.Random(1)
    files = [
        "/".join([*rng.choices(["a", "b", "ab"], k=rng.randrange(4)), rng.choice(["x", "y.x"])])
        for _ in range(40)
    ]
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    for _ in range(300):
        pattern = "/".join(
            rng.choices(["**", "*", "a", "a*", "?", "[ab]", "[!a]*", "*x"], k=rng.randint(2, 4))
        )
        expected = set(glob.glob(pattern, root_dir=tmp_path, recursive=True)) & set(files)
        assert set(filter(glob_matcher(pattern), files)) == expected, pattern


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"pattern": "total"}, "src/ação.py\nsrc/deep/x.ts"),
        ({"pattern": "^total = [[:digit:]]$", "output_mode": "content"}, "src/ação.py:1:total = 2"),
        ({"pattern": "total", "-i": True, "type": "py", "output_mode": "count"}, "main.py:2\nsrc/ação.py:1"),
        ({"pattern": "total", "glob": "!*.py"}, "src/deep/x.ts"),
        ({"pattern": "os", "-A": 1, "output_mode": "content"}, "main.py:1:import os\nmain.py-2-TOTAL = 1"),
        ({"pattern": "1.print", "multiline": True, "path": "main.py", "output_mode": "count"}, "main.py:2"),
        (
            {"pattern": "total", "head_limit": 1},
            "src/ação.py\n[More follow. Narrow the search, or use offset=1.]",
        ),
        ({"pattern": "--help; touch marker"}, "No matches."),
    ],
)
def test_grep_honours_its_options(tree, play, arguments, found):
    assert play(call("Grep", **arguments)).output == found


def test_grep_finds_the_same_lines_as_a_line_by_line_search():
    rng = random.Random(2)
    for _ in range(3000):
        text = "".join(rng.choices("ab \n", k=rng.randrange(14)))
        regex = re.compile("".join(rng.choices(["a", "b", r"\s", "^", "$", "a*", "[^a]"], k=2)), re.MULTILINE)
        expected = [at for at, line in enumerate(text.splitlines()) if regex.search(line)]
        assert [at for at, _ in _matching_lines(regex, text, False)] == expected, (text, regex)


def test_a_bad_or_runaway_pattern_is_an_error_result(user, play, monkeypatch):
    user.write("a", "a" * 60 + "!")
    assert "not a valid regex" in play(call("Grep", pattern="f(")).output
    assert "alternatives" in play(call("Glob", pattern="{a,b}" * 30)).output
    monkeypatch.setattr(grep, "SEARCH_SECONDS", 1)
    assert "simpler pattern" in play(call("Grep", pattern="(a+)+$")).output
