"""Completion of `/commands`, `@files` and the choices of a question."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from arreio.display.safe import printable

MAX_COMPLETIONS = 50


class Completions(Completer):
    """Suggests what may follow the cursor, from the commands, files and choices that it is given."""

    def __init__(self) -> None:
        self.commands: Mapping[str, str] = {}
        self.choices: Sequence[str] | None = None
        """Set while a question is open."""
        self.files: Callable[[], Sequence[str]] = list

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if self.choices is not None:
            yield from (
                Completion(each, -len(typed)) for each in self.choices if typed.lower() in each.lower()
            )
        elif re.fullmatch(r"/\S*", typed):
            for name, purpose in self.commands.items():
                if name.lower().startswith(typed.lower()):
                    yield Completion(printable(name), -len(typed), display_meta=printable(purpose[:60]))
        elif mention := re.search(r"(?:^|\s)@(\S*)$", typed[-300:]):
            wanted = mention[1].lower()
            found = [name for name in self.files() if wanted in name.lower() and name.isprintable()]
            for name in sorted(found, key=lambda each: (not each.lower().startswith(wanted), len(each)))[
                :MAX_COMPLETIONS
            ]:
                yield Completion(name.replace(" ", "\\ "), -len(mention[1]), display=name)
