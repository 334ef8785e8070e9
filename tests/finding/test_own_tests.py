"""Finding a project's own test command, with no repository."""

import subprocess

import pytest

from arreio.finding.own_tests import own_test_command, own_tests, shown
from harness import path_with_python

NODE_TEST = "const test = require('node:test')"


def found(files):
    command = own_test_command(files, lambda name: files[name].encode())
    return command and shown(command)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"app.py": "assert 1"}, None),
        ({"Makefile": "lint:\n\truff", "ruff.toml": ""}, None),
        ({"Makefile": "lint:\ntest:\n", "test_a.py": "def test_a(): ..."}, "make test"),
        ({"package.json": '{"scripts": {"test": "jest", "lint": "eslint"}}'}, "npm run -s test"),
        ({"package.json": "[", "go.mod": ""}, "go test ./..."),
        ({"tests/test_a.py": "def test_a(): ...", "ruff.toml": ""}, "python3 -m pytest"),
        ({"tests.py": "class A(unittest.TestCase): ..."}, "python3 -m pytest"),
        ({"a.test.js": NODE_TEST}, "node --test"),
        ({"tests/a b.mjs": NODE_TEST}, "node --test 'tests/a b.mjs'"),
        ({"node_modules/a/test.js": NODE_TEST}, None),
        ({"test.js": "const assert = require('assert')\nassert.ok(1)"}, "node test.js"),
        ({"test_a.py": "import a\nassert a.b()"}, "python3 test_a.py"),
        ({"test.py": "for a in b:\n    c = a\n    assert c"}, "python3 test.py"),
        ({"testing.py": "def same(a, b):\n    assert a == b"}, None),
    ],
)
def test_the_test_command_is_found(files, command):
    assert found(files) == command


def test_builds_get_lint_too():
    assert own_tests(["Makefile"], lambda _: b"test:\nlint:\n") == ["make test", "make lint"]


def test_a_script_in_a_folder_finds_the_projects_modules(user):
    user.write("app.py", "")
    script = user.write("tests/test_app.py", "import app\nassert app")
    command = own_test_command(["tests/test_app.py"], lambda _: script.read_bytes())
    ran = subprocess.run(["sh", "-c", command], cwd=user.project, env={"PATH": path_with_python()})
    assert ran.returncode == 0
