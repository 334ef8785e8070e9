"""Which paths are writable, protected and secret: one answer for the rules and the sandbox alike."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from arreio.core.globs import Segment
from arreio.safety.permissions.files import Places, is_within
from arreio.safety.permissions.paths import Finder
from arreio.safety.permissions.rules import Rule
from arreio.safety.sandbox.launcher import Confinement
from arreio.storage import folders

_PROTECTED_IN_HOME = (
    ".bashrc .bash_profile .bash_login .bash_logout .profile .zshrc .zshenv .zprofile .gitconfig .claude "
    ".config/git .config/fish .config/autostart .config/systemd"
)
_PROTECTED_IN_PROJECT = (".git", ".claude", ".arreio", ".mcp.json")
_PROTECTED_IN_GIT = ("hooks", "config", "config.worktree", "commondir")


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def _git_folders(project: Path) -> list[Path]:
    """Where a commit writes, which for a subfolder, worktree or submodule is outside the project."""
    root = folders.repository_root(project)
    marker = root / ".git"
    found = []
    with suppress(OSError):
        link = (
            marker.read_text(errors="replace").removeprefix("gitdir:").strip() if marker.is_file() else marker
        )
        found.append(_real(root / link))
        found.append(_real(found[0] / (found[0] / "commondir").read_text(errors="replace").strip()))
    return [folder for folder in found if (folder / "HEAD").is_file()]


class Boundaries:
    """The paths and the network that one conversation's calls may reach."""

    def __init__(
        self,
        project: Path,
        added: Sequence[Path],
        outputs: Path,
        rules: Sequence[Rule],
        network: bool,
        scripts: Sequence[Path],
        memory: tuple[Path, Path] | None,
    ) -> None:
        self.memory = memory
        self.network = network
        self.scratch = _real(folders.cache_folder() / "scratch" / folders.key_for(project))
        self.writable = [project, self.scratch, *map(_real, added)]
        self.frozen: list[Path] = []
        """Read-only for commands, on top of what is protected."""
        self.hidden: list[Path] = []
        """Unreadable for commands, on top of what is secret."""
        self._project = project
        self._rules = rules
        self.readable = [_real(outputs), *(memory or ())]
        self._secrets = [path for path in folders.secret_paths() if not project.is_relative_to(path)]
        self._finder = Finder()
        # Fixed now, so that nothing the agent writes can point them elsewhere.
        self._git = _git_folders(project)
        own = [
            folders.config_folder(),
            *(folders.cache_folder() / name for name in ("models", "output", "mcp")),
        ]
        for folder in (*own, folders.data_folder(), folders.state_folder()):
            if is_within(_real(folder), self.writable):  # Only what exists can be covered by a mount.
                with suppress(OSError):  # Whatever needs the folder will say so, with the remedy.
                    folders.make_private(folder)
        if "site-packages" in __file__ and sys.prefix != sys.base_prefix:
            own.append(Path(sys.prefix))  # Arreio's own code runs outside the sandbox.
        in_home = [_real(Path.home()) / name for name in _PROTECTED_IN_HOME.split()]
        self._fixed = [
            path for path in (*map(_real, own), *in_home, *scripts) if not project.is_relative_to(_real(path))
        ]

    def places(self) -> Places:
        # Through /proc, the harness's own process would hand over its keys.
        return Places(
            self._project,
            self.writable,
            self.readable,
            [*self._secrets, Path("/proc")],
            cache(lambda: [*map(_real, self.protected()), *self._fixed]),
            self.memory[:1] if self.memory else (),
        )

    def protected(self) -> list[Path]:
        """Paths inside writable folders that run code later. They need not exist."""
        roots = [folder for folder in self.writable if folder != self.scratch]
        paths = [*self._fixed, *(root / name for root in roots for name in _PROTECTED_IN_PROJECT)]
        for git in {*self._git, *(root / ".git" for root in roots)}:
            paths += self._protected_in_git(git)
        return [path for path in dict.fromkeys(paths) if is_within(path, [*self.writable, *self._git])]

    def confinement(self) -> Confinement:
        writable = [folder for folder in (*self.writable, *self._git) if folder.is_dir()]
        # The repository itself stays writable, or nothing could be committed.
        protected = [path for path in self.protected() if not (path.name == ".git" and path.is_dir())]
        read_only = _existing([*protected, *self.frozen, *self._denied("Edit")])
        hidden = _existing([*self._secrets, *self.hidden, *self._denied("Read")])
        return Confinement(
            writable,
            [
                path
                for path in read_only
                if is_within(path, writable) or any(path in each.parents for each in writable)
            ],
            [path for path in hidden if not self._project.is_relative_to(path)],
            self.network,
        )

    def unsearchable_rules(self) -> list[Rule]:
        """Deny rules that would need a search of the whole disk or home folder before each command."""
        return [
            rule
            for rule in self._rules
            if rule.effect == "deny"
            and rule.path
            and any(self._is_too_wide(*shape) for shape in rule.path.shapes)
        ]

    def _is_too_wide(self, folder: Path, rest: Sequence[object]) -> bool:
        return None in rest and folder != self._project and _real(Path.home()).is_relative_to(folder)

    def _protected_in_git(self, git: Path) -> Iterator[Path]:
        yield from (git / name for name in _PROTECTED_IN_GIT)
        with suppress(OSError):
            config = (git / "config").read_text(errors="replace")
            for hooks in re.findall(r'(?im)^\s*hookspath\s*=\s*"?([^"\n]+)', config):
                yield Path(os.path.normpath(git.parent / os.path.expanduser(hooks.strip())))
        for pattern in ("modules/*/HEAD", "modules/*/*/HEAD", "worktrees/*/HEAD"):
            is_there = os.path.isdir(f"{git}/{pattern.partition('/')[0]}")  # Far quicker than an empty glob.
            for head in git.glob(pattern) if is_there else ():
                yield from (path for name in _PROTECTED_IN_GIT if (path := head.parent / name).exists())

    def _denied(self, access: str) -> Iterator[Path]:
        patterns = [
            rule.path for rule in self._rules if rule.effect == "deny" and rule.access == access and rule.path
        ]
        shapes: list[tuple[Path, Sequence[Segment]]] = []
        for folder, rest in (shape for pattern in patterns for shape in pattern.shapes):
            if self._is_too_wide(folder, rest):
                inside = self._finder.find((root, [None, rest[-1]]) for root in self.writable)
                yield from (path for path in inside if any(pattern.matches(path) for pattern in patterns))
            elif not rest and folder == self._project and access == "Read":
                yield from folder.iterdir()  # Commands must still be able to start in the project.
            else:
                shapes.append((folder, rest))
        yield from self._finder.find(shapes)


def _existing(paths: Iterable[Path]) -> list[Path]:
    """Real paths, without those that lie inside another."""
    real = {_real(path) for path in paths if os.path.exists(path)}
    return sorted(path for path in real if real.isdisjoint(path.parents))
