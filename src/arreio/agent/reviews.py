"""A session's open verdict entries. Subagents share them, and each change is logged at once."""

import os
import threading
from collections.abc import Iterable

from arreio.conversations.conversation import Conversation
from arreio.conversations.records import EntriesChanged
from arreio.core.verdicts import EntryKey, Held


class Reviews:
    """The entries that await a decision, and what the user has said about them."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.lock = threading.RLock()
        """Hooks on calls that run side by side may report at the same time."""
        self.left: set[EntryKey] = set()
        """The user saw these and left them open, so the model is not sent back to them."""

    @property
    def keys(self) -> list[EntryKey]:
        with self.lock:
            return list(self._conversation.ledger.open_entries)

    def waiting(self) -> list[Held]:
        """The open entries, but for those whose file is gone."""
        with self.lock:
            held = list(self._conversation.ledger.open_entries.values())
        gone = {place for place in {each.place for each in held} if not os.path.exists(place)}
        return [each for each in held if not (each.was_on_disk and each.place in gone)]

    def held(self, key: EntryKey) -> Held | None:
        return self._conversation.ledger.open_entries.get(key)

    def is_open(self, key: EntryKey) -> bool:
        return key in self._conversation.ledger.open_entries

    def is_dismissed(self, key: EntryKey) -> bool:
        return key in self._conversation.ledger.dismissed

    def update(self, opened: Iterable[Held], settled: Iterable[EntryKey]) -> None:
        with self.lock:
            known = self._conversation.ledger.open_entries
            new = [each for each in opened if known.get(each.key) != each and not self.is_dismissed(each.key)]
            self._log(EntriesChanged(tuple(new), tuple(settled)))

    def dismiss(self, keys: Iterable[EntryKey]) -> None:
        """For the rest of the conversation, even if the tool reports them again."""
        with self.lock:
            self._log(EntriesChanged(dismissed=tuple(keys)))

    def _log(self, change: EntriesChanged) -> None:
        if change != EntriesChanged():
            self._conversation.append(change)
