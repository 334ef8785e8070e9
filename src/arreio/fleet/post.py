"""Orders and results as commits on a git remote. Each has a ref of its own, so no push overwrites another."""

import os
from typing import TypeVar

import msgspec
from msgspec import Struct

from arreio.builds.pool import Order
from arreio.builds.repository import Repository
from arreio.builds.round import RoundOutcome
from arreio.core.errors import ArreioError

T = TypeVar("T", "Sent", "Returned")
VERSION = 1
_REFS = "refs/arreio/fleet"
_REACHING_A_REMOTE = ("GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_PROXY_")


class Sent(Struct, frozen=True):
    """An order as it travels to a worker, with the build's options that the worker must follow."""

    order: Order
    reviews: bool
    tests: tuple[str, ...]
    check_seconds: float
    needs_browser: bool
    version: int = VERSION


class Returned(Struct, frozen=True):
    """A worker's answer to an order: how the round ended, and what it cost."""

    outcome: RoundOutcome
    tokens: int
    version: int = VERSION


class Post:
    """Carries orders and results between machines, which share only a git remote."""

    def __init__(self, repository: Repository, remote: str) -> None:
        self._repository = repository
        self._remote = remote
        if remote not in repository.text("remote").split("\n"):
            raise ArreioError(
                f"There is no git remote {remote!r} here. Add one that every machine can push to."
            )

    def project(self) -> str | None:
        """A name on which every clone agrees: the remote's oldest commit. None while it has none."""
        self._git("fetch", "-q", "--prune", self._remote)
        roots = self._repository.text("rev-list", "--max-parents=0", f"--remotes={self._remote}").split()
        return f"arreio-{roots[-1][:12]}" if roots else None

    def publish(self, branch: str, *more: str) -> None:
        self._git("push", "-q", self._remote, f"{branch}:{branch}", *more)

    def send(self, ticket: str, letter: Sent | Returned, *parents: str) -> str:
        repository = self._repository
        commit = repository.commit(repository.empty_tree(), msgspec.json.encode(letter).decode(), *parents)
        self._git("push", "-q", self._remote, f"{commit}:{_REFS}/{ticket}/{commit}")
        return commit

    def receive(self, ticket: str, commit: str, kind: type[T]) -> T:
        self._git("fetch", "-q", "--no-write-fetch-head", self._remote, f"{_REFS}/{ticket}/{commit}")
        text = self._repository.text("cat-file", "commit", "--end-of-options", commit).partition("\n\n")[2]
        letter = msgspec.json.decode(text, type=kind)
        if letter.version > VERSION:
            raise ArreioError("Another machine of this build has a newer Arreio. Upgrade this one.")
        return letter

    def clear(self, prefix: str) -> None:
        listed = self._git("ls-remote", self._remote, f"{_REFS}/{prefix}*").split()[1::2]
        for first in range(0, len(listed), 200):
            self._git("push", "-q", self._remote, *(f":{ref}" for ref in listed[first : first + 200]))

    def _git(self, *arguments: str) -> str:
        own = {name: value for name, value in os.environ.items() if name.startswith(_REACHING_A_REMOTE)}
        return self._repository.text("-c", "gc.auto=0", *arguments, env=own | {"GIT_TERMINAL_PROMPT": "0"})
