"""What the harness leads with: the project's files, small questions, and edits through the gate."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from arreio.agent.actor import Actor
from arreio.agent.gate import ToolGate
from arreio.agent.steps import Steps
from arreio.agent.turn import Turn
from arreio.core.errors import ToolError
from arreio.core.events import ReplyFinished, TextDelta
from arreio.core.messages import (
    AssistantMessage,
    JsonObject,
    ToolCall,
    ToolResult,
    Usage,
    UserMessage,
    new_call_id,
)
from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.core.text import shorten
from arreio.finding.own_tests import NOT_INSTALLED, own_test_command
from arreio.finding.passages import read_text
from arreio.finding.search import Found, Match, search
from arreio.loop.calls import run_calls
from arreio.rewriting.edits import edit_strings
from arreio.storage.files import write_atomically
from arreio.tools.listing import files_under


class Applied(Struct, frozen=True):
    """An edit that can still be taken back."""

    path: Path
    before: bytes
    after: bytes


class Workbench:
    """One turn's means. Every change is a call in the log, so hooks, rules, diffs and undo all apply."""

    def __init__(self, actor: Actor, turn: Turn, request: str = "") -> None:
        """`request` is one step of the turn's, in place of the whole."""
        self.actor = actor
        self.turn = turn
        self.request = request or turn.prompt.strip()
        self.project = actor.equipment.project.folder
        self.questions_spent = 0
        """On the work that was kept, where no check says that it is right."""
        self.doubt = ""
        """Another reason not to trust that work."""
        self._found: dict[bool, Found] = {}
        self._steps = Steps(actor, turn)
        self._gate = ToolGate(actor, turn)

    @cached_property
    def files(self) -> list[str]:
        """Those that the model may see."""
        with suppress(ToolError):
            return files_under(self.actor.workspace, self.project, self.turn.cancel)
        return []

    @property
    def search_path(self) -> str | None:
        """The `PATH` that commands get, with what the settings and plugins add."""
        return self.actor.equipment.environment().get("PATH")

    @cached_property
    def test_command(self) -> str | None:
        return own_test_command(self.files, lambda name: self.read(name).encode())

    def own_tests_fail(self, seconds: int) -> bool:
        return self.test_command is not None and self.fails(self.test_command, seconds)

    def fails(self, command: str, seconds: int) -> bool:
        """Not if it cannot be run, or not in that time. It passes the gate."""
        result = self.call("Bash", {"command": command, "timeout": seconds * 1000})
        return result.details.get("exit_code") not in (None, 0, NOT_INSTALLED)

    def find(self, to_change: bool) -> list[Match]:
        return self.found(to_change).passages

    def found(self, to_change: bool) -> Found:
        if to_change not in self._found:
            self._found[to_change] = self._search(to_change)
        return self._found[to_change]

    def _search(self, to_change: bool) -> Found:
        # Git ignores the local settings. They hold secrets, so they are shown only to be changed here.
        is_private = to_change and self.actor.info.is_local and ".env" not in self.files
        local = self.actor.workspace.searchable(self.project, [".env"]) if is_private else []
        return search(self.project, [*self.files, *local], self.request, self.turn.cancel, to_change)

    def read(self, name: str) -> str:
        return read_text(self.project, name) or ""

    def choose(self, question: Question) -> str:
        return self._steps.ask(question, is_a_step=False).text

    def ask(self, question: Question) -> AssistantMessage:
        """With the user's standing instructions."""
        standing = [section.text for section in self.actor.equipment.instructions.at_start]
        extra = self.actor.equipment.project.settings.append_system_prompt
        return self._steps.ask(
            replace(question, system="\n\n".join(filter(None, [question.system, *standing, extra])))
        )

    def call(self, tool: str, arguments: JsonObject) -> ToolResult:
        call, conversation = ToolCall(new_call_id(), tool, arguments), self.actor.conversation
        conversation.append(AssistantMessage(calls=(call,), from_harness=True))
        try:
            (result,) = run_calls([call], self._gate, conversation, self.turn.cancel)
        finally:
            conversation.answer_open_calls()
        return result

    def change(self, name: str, old: str, new: str) -> Applied:
        """From one whole text to another. If the gate refuses, the turn is over."""
        path = self.project / name
        before, second = path.read_bytes(), int(path.stat().st_mtime)
        old_string, new_string = edit_strings(old, new)
        self._write("Edit", name, {"old_string": old_string, "new_string": new_string})
        _make_newer(path, second)
        return Applied(path, before, path.read_bytes())

    def create(self, name: str, text: str) -> None:
        self._write("Write", name, {"content": text})

    def take_back(self, applied: Applied) -> None:
        """It needs no approval, and works after an interruption. A file that has changed again is left."""
        path, name = applied.path, str(applied.path.relative_to(self.project))
        if read_text(self.project, name) is not None and path.read_bytes() == applied.after:
            second = int(path.stat().st_mtime)
            write_atomically(path, applied.before)
            _make_newer(path, second)
            self.tell(f"That edit did not help, so {name} was put back.")

    def tell(self, text: str) -> None:
        """For the history, which a later turn reads."""
        self.actor.conversation.append(UserMessage(text, from_harness=True))

    def say(self, answer: str) -> None:
        self.turn.answer = answer
        self.actor.conversation.append(AssistantMessage(answer, from_harness=True))
        self.turn.emit(TextDelta(answer))
        self.turn.emit(ReplyFinished(answer, "", False, Usage()))

    def conclude(self, answer: str) -> bool:
        """Whether the answer stands. If not, the objection is in the history."""
        self.say(answer)
        if objection := self._steps.objection(answer):
            self.turn.answer = ""
            self.tell(objection)
        return not objection

    def _write(self, tool: str, name: str, arguments: JsonObject) -> None:
        result = self.call(tool, {"file_path": self.actor.workspace.name(self.project / name), **arguments})
        self.turn.require_no_halt()
        if result.is_error:
            raise Stopped("failed", f"{name} was not changed. {shorten(result.output, 300)}")


def _make_newer(path: Path, second: int) -> None:
    """Python reuses compiled code if a file has the same size, and its time the same second."""
    if int(path.stat().st_mtime) <= second:
        os.utime(path, (second + 1, second + 1))
