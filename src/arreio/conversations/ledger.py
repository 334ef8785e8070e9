"""The facts about a conversation that must outlive any summary."""

import copy

from msgspec import Struct
from msgspec.structs import replace

from arreio.conversations.records import EntriesChanged
from arreio.core.messages import AssistantMessage, Message, Section, ToolResult, UserMessage
from arreio.core.verdicts import EntryKey, Held


class LoggedRequest(Struct):
    """Something that the user asked for, in their own words, and whether it was answered."""

    message: UserMessage
    is_done: bool = False


class Ledger:
    """Requests, changed files, the plan and open verdicts, gathered for compaction to carry over."""

    def __init__(self) -> None:
        self.requests: list[LoggedRequest] = []
        self.kept: dict[str, Section] = {}
        self.changed_files: dict[str, None] = {}
        self.todos = ""
        self.folder = ""
        self.summary = ""
        self.open_entries: dict[EntryKey, Held] = {}
        self.dismissed: set[EntryKey] = set()

    def copy(self) -> "Ledger":
        twin = copy.copy(self)
        twin.requests, twin.kept, twin.changed_files = [*self.requests], {**self.kept}, {**self.changed_files}
        twin.open_entries, twin.dismissed = {**self.open_entries}, {*self.dismissed}
        return twin

    def note_entries(self, change: EntriesChanged) -> None:
        for key in (*change.settled, *change.dismissed):
            self.open_entries.pop(key, None)
        self.open_entries |= {each.key: each for each in change.opened}
        self.dismissed.update(change.dismissed)

    def note(self, message: Message) -> None:
        if isinstance(message, AssistantMessage):
            if self.requests:
                self.requests[-1].is_done = bool(message.text and not message.calls)
            return
        for section in message.kept:
            self.kept.pop(section.source, None)
            self.kept[section.source] = section
        if isinstance(message, ToolResult):
            self.todos = message.details.get("todos", self.todos)
            self.folder = message.details.get("folder", self.folder)
            if "changed" in message.details:
                self.changed_files[message.details["changed"]] = None
        elif message.is_steering and self.requests:
            request = self.requests[-1]
            request.message = replace(request.message, text=f"{request.message.text}\n\n{message.text}")
        elif not message.from_harness:
            self.requests.append(LoggedRequest(message))
        elif self.requests:
            self.requests[-1].is_done = False
