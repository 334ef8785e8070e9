"""Where things are: Arreio's own folders, under the XDG base directories on every system, and the user's."""

import os
import shutil
import stat
import sys
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from arreio.core.hashing import sha256
from arreio.core.repository import nearest_repository
from arreio.storage.links import real_paths

_SECRET_IN_HOME = (
    ".ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .pypirc .password-store .mozilla "
    ".config/gcloud .config/gh .config/git/credentials .config/google-chrome .config/chromium "
    ".local/share/keyrings .config/temporalio "
    ".claude.json .claude/.credentials.json .codex/auth.json .ollama/id_ed25519 .cargo/credentials.toml "
    ".cache/huggingface/token .cache/huggingface/stored_tokens Library/Keychains"
)


def _xdg(variable: str, default: str) -> Path:
    return _own_folder(os.environ.get(variable, ""), os.environ.get("HOME"), default)


@lru_cache
def _own_folder(base: str, _home: str | None, default: str) -> Path:
    """Each step asks. A program may change HOME, so that is part of the key."""
    return (Path(base) if os.path.isabs(base) else Path.home() / default) / "arreio"


def config_folder() -> Path:
    return _xdg("XDG_CONFIG_HOME", ".config")


def data_folder() -> Path:
    return _xdg("XDG_DATA_HOME", ".local/share")


def state_folder() -> Path:
    return _xdg("XDG_STATE_HOME", ".local/state")


def cache_folder() -> Path:
    return _xdg("XDG_CACHE_HOME", ".cache")


def claude_folder() -> Path:
    """Claude Code's own folder, which is read and never written."""
    return Path(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def managed_folder() -> Path:
    """Where an organisation puts Claude Code's settings and instructions."""
    system = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
    return Path(os.environ.get("ARREIO_MANAGED_DIR") or system)


def secret_paths() -> list[Path]:
    """Keys and conversations, as real paths. No command reads them, and no snapshot copies them."""
    home = Path.home()
    return real_paths([*(home / name for name in _SECRET_IN_HOME.split()), data_folder(), state_folder()])


def repository_root(project: Path) -> Path:
    """The project itself if it is in none. Dotfiles in the home folder do not take in every project."""
    root, home = nearest_repository(project), Path(os.path.realpath(Path.home()))
    return root if root and not home.is_relative_to(root) else project


def git_folders(project: Path) -> list[Path]:
    """Where a commit writes, which for a subfolder, worktree or submodule is outside the project."""
    root = repository_root(project)
    marker = root / ".git"
    found = []
    with suppress(OSError, RuntimeError, ValueError):
        link = (
            marker.read_text(errors="replace").removeprefix("gitdir:").strip() if marker.is_file() else marker
        )
        found.append((root / link).resolve())
        found.append((found[0] / (found[0] / "commondir").read_text(errors="replace").strip()).resolve())
    return [folder for folder in found if (folder / "HEAD").is_file()]


def remove_older_than(folder: Path, pattern: str, days: float) -> None:
    for path in folder.glob(pattern):
        with suppress(OSError):
            facts = path.lstat()
            if facts.st_mtime < time.time() - days * 86400:
                if stat.S_ISDIR(facts.st_mode):
                    shutil.rmtree(path)
                else:
                    path.unlink()


def remove_left_by_the_dead(folder: Path, prefix: str) -> None:
    """Temporary files have their process's id after the prefix, so those of a killed run can be told."""
    for path in folder.glob(f"{prefix}[0-9]*-*"):
        with suppress(ValueError, OverflowError, OSError):
            try:
                os.kill(int(path.name.removeprefix(prefix).partition("-")[0]), 0)
            except ProcessLookupError:
                path.unlink()


def make_private(folder: Path) -> Path:
    """Create the folder, and any missing parent, for this user alone."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def key_for(name: str | Path) -> str:
    """A short file name that stands for any path or text."""
    return sha256(os.fsencode(name)).hexdigest()[:16]
