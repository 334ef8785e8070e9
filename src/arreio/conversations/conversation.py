"""The messages that the model sees, derived from the log. Every change is logged before it applies."""

import threading
from pathlib import Path

from msgspec.structs import replace

from arreio.conversations.ledger import Ledger
from arreio.conversations.log import Log
from arreio.conversations.records import (
    CallStarted,
    EntriesChanged,
    Record,
    Replayed,
    ResultsShrunk,
    Rewound,
    Setup,
    Summarised,
    Withheld,
)
from arreio.conversations.withholding import without
from arreio.core.messages import AssistantMessage, Message, ToolCall, ToolResult, UserMessage

MAY_HAVE_RUN = "Interrupted while running, so it may have partly happened. Check before you repeat it."
NEVER_RAN = "Not run: the session was interrupted first."


class History:
    """What a run of records adds up to."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.setup: Setup | None = None
        self.ledger = Ledger()
        self.rewritten_up_to = 0
        """Token counts in the replies before this index describe requests that have since been shortened."""
        self._unanswered: dict[str, ToolCall] = {}
        self._started: set[str] = set()
        self.dropped_turns: list[tuple[list[Message], Ledger, int]] = []
        """How things stood before each rewind since the latest request."""
        self._before_turns: list[tuple[list[Message], Ledger, int]] = []

    def _stand_in_results(self) -> list[ToolResult]:
        return [
            ToolResult(call.id, call.name, MAY_HAVE_RUN if call.id in self._started else NEVER_RAN, True)
            for call in self._unanswered.values()
        ]

    def apply(self, record: Record) -> None:
        if isinstance(record, UserMessage) and not (record.from_harness or record.is_steering):
            self._before_turns.append(([*self.messages], self.ledger.copy(), self.rewritten_up_to))
            self.dropped_turns.clear()
        match record:
            case Rewound():
                if self._before_turns:
                    whole = [*self.messages, *self._stand_in_results()]
                    self.dropped_turns.append((whole, self.ledger, self.rewritten_up_to))
                    self.messages, self.ledger, self.rewritten_up_to = self._before_turns.pop()
                    self._unanswered = {}
            case Replayed():
                if self.dropped_turns:
                    self._before_turns.append((self.messages, self.ledger, self.rewritten_up_to))
                    self.messages, self.ledger, self.rewritten_up_to = self.dropped_turns.pop()
            case UserMessage() | AssistantMessage():
                # Servers reject an unpaired call or result for ever, even if a line was deleted by hand.
                self.messages += [*self._stand_in_results(), record]
                calls = record.calls if isinstance(record, AssistantMessage) else ()
                self._unanswered = {call.id: call for call in calls}
                self._started.clear()
                self.ledger.note(record)
            case ToolResult():
                if self._unanswered.pop(record.call_id, None):
                    self.messages.append(record)
                    self.ledger.note(record)
            case CallStarted():
                self._started.add(record.call_id)
            case EntriesChanged():
                self.ledger.note_entries(record)
            case Setup():
                self.setup = record
            case Summarised(stand_in, keep, summary):
                self.messages[: len(self.messages) - keep] = [stand_in]
                self.rewritten_up_to, self.ledger.summary = len(self.messages), summary
            case Withheld(parts):
                self.messages, self.rewritten_up_to = without(parts, self.messages), len(self.messages)
            case ResultsShrunk(outputs):
                self.rewritten_up_to = len(self.messages)
                for index, message in enumerate(self.messages):
                    if isinstance(message, ToolResult) and message.call_id in outputs:
                        self.messages[index] = replace(message, output=outputs[message.call_id], images=())


class Conversation(History):
    """A history backed by a log file, so that it can be resumed even after a crash."""

    def __init__(self, project: Path, path: Path, title: str = "") -> None:
        """Resumes the file at `path` if there is one."""
        super().__init__()
        self.path = path
        self._log = Log(path, project, title)
        self._lock = threading.Lock()
        self._unwritten: list[Record] = []
        for record in self._log.load() if path.exists() else ():
            self.apply(record)

    @property
    def id(self) -> str:
        return self._log.path.stem

    @property
    def project(self) -> str:
        """The folder in which the conversation began."""
        return self._log.header.project

    def append(self, record: Record) -> None:
        with self._lock:  # Entries change on the threads that run calls.
            if isinstance(record, EntriesChanged) and self.setup is None:
                self._unwritten.append(record)  # A session that never gets a prompt leaves no file.
            else:
                while self._unwritten:
                    self._log.append(self._unwritten[0])
                    del self._unwritten[0]
                self._log.append(record)
            self.apply(record)

    def mark_started(self, call: ToolCall) -> None:
        self.append(CallStarted(call.id))

    def answer_open_calls(self) -> list[ToolResult]:
        """Give every call that lacks a result an error result. No logged call is ever run again."""
        results = self._stand_in_results()
        for result in results:
            self.append(result)
        return results

    def close(self) -> None:
        self._log.close()
