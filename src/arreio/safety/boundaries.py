"""Which paths are writable, protected and secret: one answer for the rules and the sandbox alike."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from arreio.core.globs import Segment
from arreio.safety.permissions.files import Places, beginnings, is_within
from arreio.safety.permissions.network import allows_network, judge_host, network_rules
from arreio.safety.permissions.paths import Finder
from arreio.safety.permissions.rules import Rule
from arreio.safety.sandbox.destinations import Destination
from arreio.safety.sandbox.git_settings import CONFIG_FILES
from arreio.safety.sandbox.launcher import Confinement
from arreio.safety.sandbox.standins import stand_ins
from arreio.storage import folders
from arreio.storage.links import real_paths

_PROTECTED_IN_HOME = (
    ".bashrc .bash_profile .bash_login .bash_logout .profile .zshrc .zshenv .zprofile .gitconfig .claude "
    ".config/git .config/fish .config/autostart .config/systemd"
)
_PROTECTED_IN_PROJECT = (".git", ".claude", ".arreio", ".mcp.json")
_PROTECTED_IN_GIT = ("hooks", *CONFIG_FILES, "commondir")


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


@lru_cache
def _inside(folder: Path, names: tuple[str, ...]) -> tuple[Path, ...]:
    """Each call that changes a file asks for the same ones, and a `Path` is slow to make."""
    return tuple(folder / name for name in names)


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
        self.opens_network = network
        self.network = allows_network(rules, network)
        self.scratch = _real(folders.cache_folder() / "scratch" / folders.key_for(project))
        self.roots = [project, *map(_real, added)]
        self.writable = [project, self.scratch, *self.roots[1:]]
        self.frozen: list[Path] = []
        """Read-only for commands, on top of what is protected."""
        self.hidden: list[Path] = []
        """Unreadable for commands, on top of what is secret."""
        self.hidden_around: Sequence[tuple[Path, Sequence[Path]]] = ()
        """The same, but for some paths inside each, and for what commands cannot do without."""
        self._project = project
        self._rules = rules
        self.readable = [_real(outputs), *(memory or ())]
        self._secrets = [path for path in folders.secret_paths() if not is_within(project, [path])]
        self._finder = Finder()
        # Fixed now, so that nothing the agent writes can point them elsewhere.
        self.git_folders = folders.git_folders(project)
        self.stand_ins = stand_ins(self.scratch, [*self.writable, *self.git_folders])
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
        home = _real(Path.home())
        fixed = [*real_paths(own), *(home / name for name in _PROTECTED_IN_HOME.split()), *scripts]
        self._fixed = [
            path
            for path, real in zip(fixed, real_paths(fixed), strict=True)
            if not is_within(project, [real])
        ]

    def show(self, folders: Iterable[Path]) -> None:
        """Commands and tools may read these, such as a skill's own files, even under /tmp."""
        real = real_paths(folders)
        self.readable += real
        for each in self.stand_ins:
            each.require(real)

    def protect(self, scripts: Iterable[Path]) -> None:
        self._fixed += scripts

    def places(self) -> Places:
        # Through /proc, the harness's own process would hand over its keys.
        return Places(
            self._project,
            [*self.writable, *(each.private for each in self.stand_ins)],
            self.readable,
            [*self._secrets, Path("/proc")],
            cache(lambda: [*real_paths(self.protected()), *self._fixed]),
            self.memory[:1] if self.memory else (),
        )

    def protected(self) -> list[Path]:
        """Paths inside writable folders that run code later. They need not exist."""
        paths = [
            *self._fixed,
            *(path for root in self.roots for path in _inside(root, _PROTECTED_IN_PROJECT)),
        ]
        for git in {*self.git_folders, *self._own_git()}:
            paths += self._protected_in_git(git)
        reached = beginnings([*self.writable, *self.git_folders])
        return [path for path in dict.fromkeys(paths) if f"{path}/".startswith(reached)]

    def follow(self, rules: Sequence[Rule]) -> None:
        """The user has added to them."""
        self._rules = rules
        self.network = allows_network(rules, self.opens_network)

    def reaches_any_host(self) -> bool:
        return self.opens_network or any(not rule.restricts for rule in network_rules(self._rules))

    def refusal(self, destination: Destination, url: str) -> str:
        decision = judge_host(destination.name, destination.spellings, self._rules, self.opens_network)
        return "" if decision.effect == "allow" else f"The sandbox has no leave for {destination.name}."

    def confinement(self, opens_git_config: bool = False) -> Confinement:
        writable = [folder for folder in (*self.writable, *self.git_folders) if folder.is_dir()]
        # The repository itself stays writable, or nothing could be committed.
        protected = [path for path in self.protected() if not (path.name == ".git" and path.is_dir())]
        if opens_git_config:  # git replaces the file, which a mount forbids. The guard checks it afterwards.
            configs = {git / name for git in (*self.git_folders, *self._own_git()) for name in CONFIG_FILES}
            protected = [path for path in protected if path not in configs]
        read_only = _existing([*protected, *self.frozen, *self._denied("Edit")])
        hidden = _existing([*self._secrets, *self.hidden, *self._denied("Read"), *self._around()])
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

    def _around(self) -> Iterator[Path]:
        needed = [
            *self.writable,
            *self.git_folders,
            *self.readable,
            *(each.private for each in self.stand_ins),
        ]
        needed += [_real(sys.prefix), _real(sys.base_prefix), _real(__file__).parents[1]]
        for folder, kept in self.hidden_around:
            yield from _all_but(folder, [*kept, *needed])

    def _own_git(self) -> list[Path]:
        return [path for root in self.roots for path in _inside(root, (".git",))]

    def _is_too_wide(self, folder: Path, rest: Sequence[object]) -> bool:
        return None in rest and folder != self._project and _real(Path.home()).is_relative_to(folder)

    def _protected_in_git(self, git: Path) -> Iterator[Path]:
        yield from _inside(git, _PROTECTED_IN_GIT)
        with suppress(OSError), open(f"{git}/config", "rb", buffering=0) as file:
            yield from _named_in_config(git, file.read())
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


def _named_in_config(git: Path, content: bytes) -> Iterator[Path]:
    """Its folder of hooks, and the files that it includes."""
    if b"path" in content.lower():  # Most have neither, and then no pattern is compiled at start-up.
        config = content.decode(errors="replace")
        for hooks in re.findall(r'(?im)^\s*hookspath\s*=\s*"?([^"\n]+)', config):
            yield Path(os.path.normpath(git.parent / os.path.expanduser(hooks.strip())))
        for included in re.findall(r'(?im)^\s*path\s*=\s*"?([^"\n]+)', config):
            yield Path(os.path.normpath(git / os.path.expanduser(included.strip())))


def remove_scratch(scratch: Path) -> None:
    """With the stand-ins beside it."""
    for folder in scratch.parent.glob(f"{scratch.name}*"):
        shutil.rmtree(folder, ignore_errors=True)


def _all_but(path: Path, kept: Sequence[Path]) -> Iterator[Path]:
    if not any(each.is_relative_to(path) for each in kept):
        yield path
    elif path not in kept:
        with suppress(OSError):
            # A link is judged by where it leads.
            for child in (each for each in path.iterdir() if not each.is_symlink()):
                yield from _all_but(child, kept)


def _existing(paths: Iterable[Path]) -> list[Path]:
    """Real paths, without those that lie inside another."""
    real = set(real_paths(filter(os.path.exists, paths)))
    return sorted(path for path in real if real.isdisjoint(path.parents))
