"""A day's work on a package, with default settings: install, test, change, serve, commit and undo."""

import shutil
import sys

import pytest
from sites import free_port, get, npm_registry, python_index

from harness import HAS_SANDBOX, answering, git
from scripted import bash, call

pytestmark = pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")


def python_package(user, site, port):
    user.write("app.py", "import demo\n\ndef greet():\n\treturn demo.WORD + ' world'\n")
    user.write("check.py", "import app\n\nassert app.greet() == 'hello world'\n")
    pip = f"{sys.executable} -m pip --isolated --python .venv/bin/python install -q"
    install = f"{sys.executable} -m venv --without-pip .venv && {pip} -i {python_index(site).url}simple demo"
    edits = [("app.py", "    return demo.WORD + ' world'"), ("check.py", '"hello world"')]
    return (
        f"{install} && source .venv/bin/activate",
        "python -B check.py",
        edits,
        f"python -m http.server {port}",
    )


def node_package(user, site, port):
    user.write("app.js", "exports.greet = () =>\n\trequire('demo').word + ' world';\n")
    user.write("check.js", "require('assert').equal(require('./app').greet(), 'hello world');\n")
    user.write("package.json", {"dependencies": {"demo": "1"}, "scripts": {"test": "node check.js"}})
    user.write(".npmrc", f"registry={npm_registry(site).url}\npackage-lock=false")
    server = f"require('http').createServer((_, reply) => reply.end('app.')).listen({port})"
    edits = [("app.js", "  require('demo').word + ' world';"), ("check.js", '"hello world"')]
    return "npm install", "npm test", edits, f'node -e "{server}"'


@pytest.mark.parametrize("package", [python_package, node_package])
def test_a_day_needs_one_approval_and_can_be_undone(user, server, agent, site, package):
    if package is node_package and not shutil.which("npm"):
        pytest.skip("needs npm")
    port = free_port()
    install, test, edits, serve = package(user, site, port)
    user.write(".gitignore", ".venv\nnode_modules\n")
    git(user.project, "init", "-qb", "main")
    git(user.project, "add", ".")
    git(user.project, "commit", "-qm", "first")
    asked, notices = answering(
        agent,
        server,
        "once",
        bash(install),
        bash(f"{test} > /tmp/test.log"),
        *(
            call("Edit", file_path=name, old_string=old, new_string=old.replace("world", "mundo"))
            for name, old in edits
        ),
        bash(test),
        bash(serve, run_in_background=True),
        bash(f"until (: </dev/tcp/localhost/{port}) 2>/dev/null; do sleep 0.05; done"),
        call("WebFetch", url=f"http://localhost:{port}"),
        bash(
            "git config user.name A; git config user.email a@example.com; "
            "git switch -qc pt; git commit -qam mundo"
        ),
    )
    assert [each.always[0][:8] for each in asked] == ["Network("], server.results
    assert not any("Exit code" in each or "not found" in each for each in server.results), server.results
    assert "app." in server.results[7]
    assert "app." in get(notices[0].rpartition(" ")[2])
    assert git(user.project, "show", "--format=%s", "--name-only").split() == [
        "mundo",
        *(name for name, _ in edits),
    ]
    assert user.run("undo").returncode == 0
    assert (git(user.project, "status", "-sb"), git(user.project, "log", "--all", "--format=%s")) == (
        "## main",
        "first",
    )
