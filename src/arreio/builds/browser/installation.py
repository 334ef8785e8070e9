"""Finding Node.js, Chromium and @playwright/mcp, and installing the last.

They decide whether checks pass, so none is taken from the current project, which the model can write.
"""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
import threading
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.core.text import shorten
from arreio.safety.sandbox.host import HostLauncher
from arreio.safety.sandbox.launcher import Launch
from arreio.safety.sandbox.sandbox import environment_without_keys
from arreio.storage.files import open_private
from arreio.storage.folders import cache_folder, make_private, repository_root
from arreio.storage.programs import find_program

VERSION = "0.0.86"
PACKAGE = f"@playwright/mcp@{VERSION}"
OLDEST_NODE = 20
INSTALL_SECONDS = 300
SCRIPTS = Path(__file__).with_name("scripts")

_IN_PREFIX = "node_modules/@playwright/mcp"
_BROWSERS = (
    "chromium",
    "google-chrome",
    "google-chrome-stable",
    "chromium-browser",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


class Installation(Struct, frozen=True):
    """Where the three programs that the browser needs were found."""

    node: Path
    chromium: Path
    package: Path
    """The folder of @playwright/mcp."""


def locate() -> Installation | str:
    """What is installed, or one line with what is missing and the remedy."""
    try:
        return Installation(_node(), _chromium(), _package())
    except ArreioError as error:
        return str(error)


def can_install() -> bool:
    """Whether `install` would supply all that is missing."""
    try:
        _node()
        _chromium()
        _npm()
    except ArreioError:
        return False
    return not os.environ.get("ARREIO_PLAYWRIGHT_MCP") and not _is_package(_prefix() / _IN_PREFIX)


def install(emit: Emit) -> Installation:
    """The folder appears whole or not at all. A second installer waits, then finds the work done."""
    node, chromium, npm, prefix = _node(), _chromium(), _npm(), _prefix()
    staging = prefix.with_name(f"{prefix.name}.partial")
    try:
        with open_private(make_private(prefix.parent) / f"{prefix.name}.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_package(prefix / _IN_PREFIX):
                emit(Notice(f"Installing {PACKAGE} in {prefix}."))
                for leftover in (staging, prefix):
                    shutil.rmtree(leftover, ignore_errors=True)
                _run_npm(npm, node, make_private(staging))
                staging.rename(prefix)
    except OSError as error:
        raise ArreioError(f"Cannot install {PACKAGE} ({error}). Make {prefix.parent} writable.") from error
    return Installation(node, chromium, _package())


def _run_npm(npm: Path, node: Path, folder: Path) -> None:
    (folder / "package.json").write_text("{}")  # Or npm would install into a folder above.
    command = [
        str(npm),
        "install",
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        "--loglevel=error",
        PACKAGE,
    ]
    # npm finds node through PATH, which may lead into the project.
    environment = environment_without_keys() | {"PATH": f"{node.parent}{os.pathsep}{os.defpath}"}
    with tempfile.TemporaryFile() as output, closing(HostLauncher()) as launcher:
        process = launcher.start(Launch(command, folder, environment, output.fileno()))
        deadline = threading.Timer(INSTALL_SECONDS, launcher.close)
        deadline.start()
        try:
            code = process.wait()
        finally:
            deadline.cancel()
        if code or not _is_package(folder / _IN_PREFIX):
            output.seek(0)
            said = shorten(output.read(2000).decode(errors="replace"), 200) or "it did not finish"
            raise ArreioError(f"npm could not install {PACKAGE} ({said}). Check the network, and try again.")


def _prefix() -> Path:
    # Commands cannot change the cache's mcp folder, even when a folder above it is writable.
    return cache_folder() / "mcp" / f"playwright-{VERSION}"


def _is_package(folder: Path) -> bool:
    return os.path.isfile(folder / "cli.js")


def _writable() -> list[Path]:
    folders = (repository_root(Path.cwd()), cache_folder() / "scratch")
    return [Path(os.path.realpath(folder)) for folder in folders if folder != folder.parent]


def _is_writable(path: Path) -> bool:
    return any(
        each.is_relative_to(folder) for each in (path, Path(os.path.realpath(path))) for folder in _writable()
    )


def _program(name: str) -> Path | None:
    if not (found := find_program(name, _writable())):
        return None
    # Its folder may be a link in /run, which the sandbox hides. Its own name stays: shims go by it.
    path = Path(os.path.realpath(Path(found).parent), Path(found).name)
    return None if _is_writable(path) else path


def _node() -> Path:
    remedy = f"Install Node.js {OLDEST_NODE} or later."
    if not (node := _program("node")):
        raise ArreioError(f"The browser needs node, which is not on PATH outside the project. {remedy}")
    version = ""
    with suppress(OSError, subprocess.TimeoutExpired):
        # Away from the project, whose files could make a version manager choose another node.
        done = subprocess.run([node, "--version"], capture_output=True, cwd="/", timeout=10)
        version = shorten(done.stdout.decode(errors="replace"), 20)
    major = re.match(r"v(\d+)", version)
    if not major or int(major[1]) < OLDEST_NODE:
        raise ArreioError(f"The browser cannot use {node} ({version or 'it does not run'}). {remedy}")
    return node


def _npm() -> Path:
    if not (npm := _program("npm")):
        raise ArreioError(f"Installing {PACKAGE} needs npm, which is not on PATH. Install npm.")
    return npm


def _chromium() -> Path:
    chosen = os.environ.get("ARREIO_CHROMIUM")
    if found := next(filter(None, map(_program, [chosen] if chosen else _BROWSERS)), None):
        return found
    if chosen:
        raise ArreioError(
            f"ARREIO_CHROMIUM ({chosen}) is not a program outside the project. Set it to Chromium or Chrome."
        )
    raise ArreioError(
        "The browser needs Chromium or Chrome. Run `sudo apt install chromium`, or set ARREIO_CHROMIUM."
    )


def _package() -> Path:
    chosen = os.environ.get("ARREIO_PLAYWRIGHT_MCP")
    folder = Path(os.path.realpath(chosen or _prefix() / _IN_PREFIX))
    remedy = f"Run `npm install --prefix DIR {PACKAGE}` and set ARREIO_PLAYWRIGHT_MCP=DIR/{_IN_PREFIX}."
    if not _is_package(folder):
        where = f"in ARREIO_PLAYWRIGHT_MCP ({chosen})" if chosen else "installed"
        raise ArreioError(f"The browser needs @playwright/mcp, which is not {where}. {remedy}")
    if chosen and _is_writable(folder):
        raise ArreioError(f"ARREIO_PLAYWRIGHT_MCP is in the project, where the model can change it. {remedy}")
    return folder
