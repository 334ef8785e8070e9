"""The browser tool and browser checks, with real Chromium, the real MCP server and the real sandbox."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from arreio.api import Prompt, SessionOptions, load_project, open_session
from arreio.builds.browser import (
    CHECK_GUIDE,
    Browser,
    can_install,
    check_command,
    evidence,
    install,
    is_browser_check,
    locate,
)
from arreio.builds.browser.installation import PACKAGE
from arreio.context.budget import estimate
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, ToolError
from arreio.core.tools import ToolContext
from arreio.safety.sandbox.launcher import Launch
from arreio.safety.sandbox.sandbox import Latitude, Sandbox
from browser import installation  # noqa: F401
from harness import HAS_SANDBOX, wait_until
from scripted import bash, call

PNG = b"\x89PNG\r\n\x1a\n"
EXAMPLE = CHECK_GUIDE.partition("\n")[2]
PAGE = """<!doctype html><title>Notes</title>
<input id=note aria-label=Note onkeydown="event.key == 'Enter' && add()"><button onclick="add()">Add</button>
<select aria-label=Size onchange="state.textContent = this.value"><option>small<option>large</select>
<button onclick="state.textContent = prompt('Your\\n### Error\\nname?'); alert('Saved')">Rename</button>
<button onclick="missing()">Break</button><input type=file><a href=long.html target=_blank>More</a>
<p id=state>No notes</p>
<script>
function add() {
  state.innerHTML = `${note.value} <button>Delete</button>`;
  state.lastChild.onclick = () => confirm('Delete it?') && (state.textContent = 'No notes');
}
</script>"""


class App:
    """A page served inside a sandbox, as in a round of a build."""

    def __init__(self, user, found, kind="on"):
        self.user = user
        user.write("index.html", PAGE)
        user.write("long.html", "".join(f"<p>row {number}</p>" for number in range(500)))
        project = load_project(user.project, sandbox=kind)
        self.sandbox = Sandbox(kind, project.boundaries(user.home / "outputs"), {})
        self.browser = Browser(found, self.sandbox, user.project)
        self.servers = []

    def start(self, command, output):
        launch = Launch(["/bin/sh", "-c", command], self.user.project, {}, output.fileno())
        return self.sandbox.start(launch, Latitude() if self.sandbox.works() else None)

    def serve(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        log = self.user.home / "server.log"
        with log.open("wb") as output:
            command = f"exec {shlex.quote(sys.executable)} -u -m http.server -b 127.0.0.1 {port}"
            self.servers.append(self.start(command, output))
        wait_until(lambda: b"Serving" in log.read_bytes())
        self.url = self.sandbox.variables["ARREIO_URL"] = f"http://127.0.0.1:{port}"

    def use(self, action, vision=False, **arguments):
        context = ToolContext("call", print, Cancel(), 2000, vision)
        return self.browser.tools()[0].run({"action": action, **arguments}, context)

    def check(self, script, name="checks/a note's.mjs"):
        self.user.write(name, script)
        with tempfile.TemporaryFile("w+") as output:
            code = self.start(check_command(name), output).wait()
            output.seek(0)
            return code, output.read()

    def evidence(self):
        return self.browser.collect_evidence(self.user.home / "evidence")

    def close(self):
        self.browser.stop()
        self.sandbox.close()
        while self.servers:
            self.servers.pop().wait()


@pytest.fixture
def app(user, request):
    app = App(user, request.getfixturevalue("installation"), "on" if HAS_SANDBOX else "off")
    app.serve()
    yield app
    app.close()


def ref(output, label):
    return re.search(rf'"{label}".*\[ref=(\w+)\]', output.text)[1]


def script(body):
    return f"export default async ({{ page, expect }}) => {{\n{body}\n}};"


def browser_processes(user):
    """Chromium rewrites its environment, so they are known by their working folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            folder = os.readlink(process / "cwd")
            if folder.startswith(str(user.home)) and "arreio-browser-" in folder:
                found.append(process.name)
    return found


def test_the_model_tries_a_page_and_answers_its_dialogs(app, user):
    page = app.use("navigate", url="/")
    assert page.text.startswith(f'Page {app.url}/ "Notes"\n')
    app.use("type", ref=ref(page, "Note"), text='pão "$(x)"')
    added = app.use("press", text="Enter")
    assert "pão" in added.text
    assert "No notes" not in added.text

    waiting = 'The page is waiting on its confirm dialog: "Delete it?". Answer with accept or dismiss.'
    assert app.use("click", ref=ref(added, "Delete")).text == waiting
    assert app.use("click", ref=ref(page, "Add")).text == f"Not done. {waiting}"
    assert "No notes" not in app.use("dismiss").text
    app.use("click", ref=f"[ref={ref(added, 'Delete')}]")
    assert "No notes" in app.use("accept").text

    asked = app.use("click", ref=ref(page, "Rename"))
    assert 'prompt dialog: "Your ### Error name?"' in asked.text
    assert 'alert dialog: "Saved"' in app.use("accept", text="Ana").text
    assert ": Ana" in app.use("accept").text
    assert ": large" in app.use("select", ref=ref(page, "Size"), text="large").text

    nothing_open = app.use("accept").text
    assert nothing_open.startswith("No dialog is open.")
    assert "console" not in nothing_open
    broken = app.use("click", ref=ref(page, "Break")).text
    assert broken.endswith("[Last error in the console: ReferenceError: missing is not defined]")
    assert "at HTMLButtonElement.onclick" in app.use("console").text
    stale = app.use("hover", ref="e999")
    assert stale.is_error
    assert "Use a ref from the page below" in stale.text
    assert '"Add"' in stale.text
    assert "file chooser opened and was cancelled" in app.use("click", ref=ref(page, "Choose File")).text

    assert app.use("screenshot").images == ()
    assert [image.media_type for image in app.use("screenshot", vision=True).images] == ["image/png"]
    assert [path.read_bytes()[:8] for path in app.evidence()] == [PNG, PNG]
    assert app.evidence() == []

    long = app.use("click", ref=ref(page, "More")).text
    assert long.startswith("[Now in the new tab.]")
    assert "lines below" in long
    assert len(long) < 2000
    assert "row 499" in app.use("snapshot", text="Row 490").text
    assert sorted(os.listdir(user.project)) == ["index.html", "long.html"]


def test_the_browser_starts_again_after_the_sandbox_closes(app, user):
    assert browser_processes(user) == []
    assert "No notes" in app.use("snapshot").text
    assert browser_processes(user)
    app.close()
    assert browser_processes(user) == []
    assert list(app.sandbox.limits.scratch.glob("arreio-browser-*")) == []
    app.serve()
    again = app.use("click", ref="e2")
    assert again.is_error
    assert again.text.startswith(f"Not done: the browser has just started.\nPage {app.url}/")


@pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")
def test_a_conversation_needs_no_approval_and_stays_in_the_sandbox(app, user, server):
    user.write("checks/note.mjs", EXAMPLE)
    server.script = [
        call("Browser", action="navigate", url="/"),
        call("Browser", action="navigate", url=f"{server.url}/outside"),
        bash(check_command("checks/note.mjs")),
        "done",
    ]
    project = load_project(user.project, base_url=server.url)
    session = open_session(project, SessionOptions(app.browser.tools(), sandbox=app.sandbox))
    try:
        assert session.run(Prompt("go"), lambda event: None, Cancel()).status == "done"
    finally:
        session.close()
    inside, outside, checked = server.results
    assert "No notes" in inside
    assert "Nothing is listening there" in outside
    assert "/outside" not in [path for _, path, _ in server.visits]
    assert checked.strip() == "Passed: checks/note.mjs"
    (listed,) = [each for each in server.requests[0]["tools"] if each["function"]["name"] == "Browser"]
    assert estimate(json.dumps(listed)) <= 250


def test_a_bad_call_names_the_way_forward_and_starts_nothing(app, user):
    for arguments, advice in [
        ({"action": "click"}, "click needs ref"),
        ({"action": "type", "ref": "e1"}, "type needs text"),
        ({"action": "navigate", "url": (user.project / "index.html").as_uri()}, "a path such as /"),
        ({"action": "navigate", "url": "http://["}, "not an address"),
    ]:
        with pytest.raises(ToolError, match=advice):
            app.use(**arguments)
    assert browser_processes(user) == []


def test_a_server_that_cannot_start_says_why(app, user):
    (user.home / "cli.js").write_text("console.error('out of order'); process.exit(1)")
    app.sandbox.variables["ARREIO_PLAYWRIGHT_MCP"] = str(user.home)
    with pytest.raises(ToolError, match="out of order"):
        app.use("navigate")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("kind", ["on", "off"])
@pytest.mark.usefixtures("installation")
def test_nothing_outlives_a_killed_harness(user, kind):
    harness = (
        "import sys; from pathlib import Path; from test_browser import *; from harness import User\n"
        "user = object.__new__(User); user.home, user.project = Path.home(), Path.cwd()\n"
        "app = App(user, locate(), sys.argv[1]); app.serve()\n"
        "print(app.use('navigate').text[:4], flush=True); input()"
    )
    here = Path(__file__).parent
    environment = user.environment | {
        "PYTHONPATH": f"{here}{os.pathsep}{here.parent}",
        "TMPDIR": str(user.home),
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", harness, kind], env=environment, **pipes) as process:
        try:
            assert process.stdout.readline() == b"Page\n"
            assert len(browser_processes(user)) > 1
        finally:
            process.kill()
    wait_until(lambda: not browser_processes(user), 10)


def test_the_guides_example_passes_whatever_the_project_has_installed(app, user):
    user.write("node_modules/playwright/test.js", "process.exit(3)")
    assert len(CHECK_GUIDE) <= 550
    code, output = app.check(EXAMPLE)
    assert code == 0
    assert output == "Passed: checks/a note's.mjs\n"
    assert [path.name for path in app.evidence()] == ["a-note-s-passed.png"]


def test_a_failed_check_names_the_step_the_errors_and_the_dialog(app):
    forgetful = EXAMPLE.replace("page.once('dialog', d => d.accept());", "await page.click('text=Break');")
    code, output = app.check(forgetful.replace("toBeVisible()", "toBeVisible({ timeout: 200 })"), "a.mjs")
    lines = output.splitlines()
    assert code == 1
    assert len(lines) < 10
    assert lines[0].startswith("Failed at a.mjs:7: await expect(page.getByText('No notes'))")
    assert lines[-2:] == [
        "Page error: ReferenceError: missing is not defined",
        'Nobody answered the dialog: confirm "Delete it?"',
    ]
    assert [path.name for path in app.evidence()] == ["a-failed.png"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "It exports no function"),
        ("process.exit(0)", "stopped before its end"),
        ("export default (", "Unexpected end of input"),
        (f"import 'playwright';\n{EXAMPLE}", "cannot import packages or files"),
        (script(""), "It opened no page"),
        (script("await page.goto('/'); expect(page).toHaveTitle('Other', { timeout: 300 });"), '"Other"'),
    ],
    ids=["empty", "exits", "malformed", "imports", "idle", "not awaited"],
)
def test_a_check_that_proves_nothing_fails(app, source, cause):
    code, output = app.check(source)
    assert code == 1
    assert cause in output
    assert len(output) < 500


@pytest.mark.usefixtures("installation")
def test_a_check_runs_by_hand_and_may_retry_an_assertion(user, server):
    server.routes["/"] = "hello"
    retried = (
        "let n = 0; await expect(() => expect(page).toHaveURL(n++ ? /./ : /^$/, { timeout: 50 })).toPass();"
    )
    user.write("a.mjs", script(f"await page.goto('/'); {retried}"))
    command = [sys.executable, "-Pm", "arreio.build.browser", "a.mjs", server.url]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0
    assert done.stdout == "Passed: a.mjs\n"
    assert done.stderr == ""
    assert os.listdir(user.home / ".cache/arreio/screenshots") == ["a-passed.png"]


def test_a_checks_command_holds_no_machine_path():
    command = check_command("checks/a b.mjs")
    assert command == """"$ARREIO_NODE" "$ARREIO_BROWSER_CHECK" 'checks/a b.mjs'"""
    assert is_browser_check(command)
    assert not is_browser_check("node checks/a.mjs")


def test_evidence_is_only_the_newest_real_pictures(tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "MAX_FILES", 2)
    source, kept, private = tmp_path / "source", tmp_path / "kept", tmp_path / "private.png"
    (source / "folder.png").mkdir(parents=True)
    for age, name in enumerate(["new.png", "old.png", "oldest.png"]):
        (source / name).write_bytes(PNG)
        os.utime(source / name, (0, 100 - age))
    private.write_bytes(PNG)
    (source / "link.png").symlink_to(private)
    (source / "hard.png").hardlink_to(private)
    (source / "text.png").write_text("not a picture")
    (source / "huge.png").write_bytes(PNG + bytes(evidence.MAX_FILE_BYTES))
    os.mkfifo(source / "pipe.png")
    (tmp_path / "swapped").symlink_to(source)

    assert evidence.move_screenshots(tmp_path / "swapped", kept) == []
    assert evidence.move_screenshots(source, kept) == [kept / "old.png", kept / "new.png"]
    assert os.listdir(source) == ["folder.png"]
    assert private.exists()
    (source / "new.png").write_bytes(PNG)
    assert evidence.move_screenshots(source, kept) == [kept / "new-2.png"]


@pytest.fixture
def program(user, monkeypatch):
    """Makes stand-ins for the programs, in the only folder on PATH."""
    monkeypatch.setenv("PATH", f"{user.project}:{user.home / 'bin'}")
    monkeypatch.chdir(user.project)

    def program(name, body="", folder=user.home / "bin"):
        folder.mkdir(exist_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)

    return program


def test_what_is_missing_is_named_and_never_taken_from_the_project(user, program, monkeypatch):
    program("node", "echo v22.0.0", user.project)
    assert "needs node" in locate()
    program("node", "echo v18.1.0")
    assert "(v18.1.0). Install Node.js 20" in locate()
    program("node", "echo v22.0.0")
    program("chromium", folder=user.project)
    monkeypatch.setenv("ARREIO_CHROMIUM", str(user.project / "chromium"))
    assert "not a program outside the project" in locate()
    monkeypatch.delenv("ARREIO_CHROMIUM")
    program("chromium")
    assert PACKAGE in locate()
    assert not can_install()
    program("npm")
    assert can_install()
    monkeypatch.setenv("ARREIO_PLAYWRIGHT_MCP", str(user.write("mcp/cli.js", "").parent))
    assert "is in the project" in locate()
    assert not can_install()


def test_an_install_is_whole_or_absent_and_happens_once(user, program):
    program("node", "echo v22.0.0")
    program("chromium")
    unpack = "mkdir -p node_modules/@playwright/mcp; : >node_modules/@playwright/mcp/cli.js"
    program("npm", f"{unpack}; echo no network; exit 1")
    with pytest.raises(ArreioError, match=r"npm could not install .*\(no network\)"):
        install(print)
    assert can_install()

    program("npm", f'echo "$@" >>"$HOME/calls"; sleep 0.2; {unpack}')
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(install, [print, print])) == [locate(), locate()]
    (arguments,) = (user.home / "calls").read_text().splitlines()
    assert {"--ignore-scripts", PACKAGE} <= set(arguments.split())
    assert not can_install()
    assert os.listdir(user.project) == []


def test_ci_installs_the_pinned_version():
    assert PACKAGE in (Path(__file__).parents[2] / ".ci/run").read_text().split()
