"""What is in the folder, and what a command did to it, for the aids of a model that will not look."""

import os
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from arreio.agent.actor import Actor
from arreio.agent.playbook import ActorExtension
from arreio.agent.turn import Turn
from arreio.core.messages import ToolCall
from arreio.core.profile import CAN_RETRY
from arreio.core.text import well_formed
from arreio.core.tools import NO_OUTPUT, ToolOutput
from arreio.extensions.file_names import RequestedNames, is_named
from arreio.finding.passages import read_text
from arreio.snapshots.store import Snapshot

MAX_ENTRIES = 500
"""The folder is scanned around every command, so a larger one is known only in part."""
MAX_PREVIEWS = 3
MAX_PROMPT_CHARACTERS = 20_000
_LEFT_OUT = ("node_modules", "__pycache__", "venv")

Stamps = dict[str, tuple[int, ...]]
"""By relative path: the time of change, the size and the inode. A folder's name ends in a slash."""


class Survey(ActorExtension):
    """Scans the folder before and after each command, once for all the aids. It tells the model nothing."""

    def __init__(self, actor: Actor, turn: Turn) -> None:
        super().__init__(actor, turn)
        self.before: Stamps = {}
        self.after: Stamps = {}
        self.was_whole = self.is_whole = False
        """Whether the scan before, and the scan after, reached everything."""
        self.changed: list[str] = []
        self.printed = ToolOutput("")
        """The command's own output, before any aid added to it."""
        self.unlisted: set[str] = set()
        """Names that exist, and that the model is not shown."""
        self._checkpoints: list[Snapshot] | None = None
        self._project = actor.equipment.project.folder
        self._named_contents: dict[str, str | None] = {}

    @cached_property
    def at_start(self) -> list[str]:
        return list(self._scan()[0])

    @cached_property
    def requested(self) -> RequestedNames:
        return RequestedNames(self.turn.prompt[:MAX_PROMPT_CHARACTERS], self.at_start)

    @cached_property
    def _aids(self) -> list["CommandAid"]:
        return [each for each in self.turn.extensions if isinstance(each, CommandAid)]

    def applies(self) -> bool:
        return any(each.applies() for each in self._aids)

    @contextmanager
    def checkpoints(self) -> Iterator[list[Snapshot]]:
        """The list gains the files as they are just before each command, after any wait for approval."""
        self._checkpoints = []
        try:
            yield self._checkpoints
        finally:
            self._checkpoints = None

    def before_call(self, call: ToolCall) -> None:
        if command := command_of(call):
            self.before, self.was_whole = self._scan()
            recorder = self.turn.recorder
            if self._checkpoints is not None and recorder and (checkpoint := recorder.checkpoint()):
                self._checkpoints.append(checkpoint)
            named = [name for name in self.before if is_named(name, command)][:MAX_PREVIEWS]
            self._named_contents = {name: self.content(name) for name in named}

    def after_call(self, call: ToolCall, output: ToolOutput) -> ToolOutput:
        if command_of(call):
            self.after, self.is_whole = self._scan()
            self.changed = [name for name in self.after if self.after[name] != self.before.get(name)]
            self.printed = output
        return output

    def rewritten_in_vain(self) -> str | None:
        """An editor such as sed writes a new file even when its pattern matched nothing."""

        def is_same(name: str) -> bool:
            old = self._named_contents.get(name)
            if not old or old != self.content(name):
                return False
            # The text is read without its line endings, so the size must agree too.
            (_, size, inode), (_, new_size, new_inode) = self.before[name], self.after[name]
            return size == new_size and inode != new_inode

        return self.changed[0] if self.changed and all(map(is_same, self.changed)) else None

    def content(self, name: str) -> str | None:
        return read_text(self._project, name)

    def _scan(self) -> tuple[Stamps, bool]:
        """Nearest first, and whether that is everything."""
        stamps: Stamps = {}
        folders = deque([""])
        while folders and len(stamps) < MAX_ENTRIES:
            folder = folders.popleft()
            with suppress(OSError), os.scandir(self._project / folder) as found:
                entries = {each.name: each for each in islice(found, MAX_ENTRIES + 1)}
                names = [name for name in sorted(entries) if name[0] != "." and name not in _LEFT_OUT]
                names = self.actor.workspace.searchable(self._project / folder, names)
                self.unlisted.update(entries.keys() - set(names))
                for name in names:
                    facts = entries[name].stat(follow_symlinks=False)
                    if stat.S_ISDIR(facts.st_mode):
                        folders.append(f"{folder}{name}/")
                        stamps[folders[-1]] = ()
                    else:
                        stamps[folder + name] = facts.st_ctime_ns, facts.st_size, facts.st_ino
        return stamps, not folders and len(stamps) < MAX_ENTRIES


class CommandAid(ActorExtension):
    """A base for the aids that comment on a command, from what the survey saw."""

    @property
    def survey(self) -> Survey:
        return self.turn.extension(Survey)

    def after_call(self, call: ToolCall, output: ToolOutput) -> ToolOutput:
        command = command_of(call)
        return self.after_command(command, output) if command else output

    def after_command(self, command: str, output: ToolOutput) -> ToolOutput:
        return output


def command_of(call: ToolCall) -> str:
    """Empty for any other tool."""
    return str(call.arguments.get("command", "")) if call.name == "Bash" else ""


def with_notes(output: ToolOutput, *notes: str) -> ToolOutput:
    lines = notes if output.text == NO_OUTPUT else (output.text, *notes)
    return replace(output, text=well_formed("\n".join(lines))) if notes else output


def worth_another_try(output: ToolOutput) -> ToolOutput:
    return replace(output, details=output.details | {CAN_RETRY: True})


def with_errors(output: ToolOutput, *errors: str) -> ToolOutput:
    return replace(worth_another_try(with_notes(output, *errors)), is_error=True) if errors else output
