"""What to show of a reply while it is still arriving. Anything that may be a call is held back."""

import json
import re
from functools import cache

from arreio.core.events import Emit, TextDelta, ThinkingDelta
from arreio.core.patterns import lazy_pattern
from arreio.core.text import well_formed

OPENERS = (
    *("<|", "<｜", "<tool", "<TOOL", "<function", "<invoke", "<start_function", "]<]", "<seed:", "<minimax:"),
    *("<mm:", "<ifm|", "<atem:", "<steptml:", "<longcat_", "<zyphra_", "<dots_", "[TOOL_", "[THINK]"),
    *("[unused11]", "functools[", "function call<|", "\ncall:", "\nAction:", "\n```tool_code", ">>>", " to="),
)
"""Each notation begins with one of these."""
_HOLD = lazy_pattern("|".join(map(re.escape, OPENERS)) + r'|\n[ \t]*(?:\[?\{\s*"(?:name|type)"|\[\w+\()')
_MAY_BECOME_BARE = lazy_pattern(r"\n[ \t]*[\[{][^\n]{0,24}\Z")
_ANSWER_OPENING = lazy_pattern(r'\s*\{\s*"answer"\s*:\s*"')
# Whole characters only: half an escape, or half a surrogate pair, waits for the rest.
_STRING_BODY = lazy_pattern(
    r'(?:[^"\\]+|\\["\\/bfnrt]|\\u(?![dD][89abAB])[0-9a-fA-F]{4}|(?:\\u[0-9a-fA-F]{4}){2})*'
)


def _partial_tag(text: str, tags: tuple[str, ...]) -> int:
    """Where `text` ends in the beginning of a tag, or its length."""
    beginnings = _beginnings(tags)
    ends = range(max(0, len(text) - 16), len(text))
    return next((start for start in ends if text[start:] in beginnings), len(text))


@cache
def _beginnings(tags: tuple[str, ...]) -> set[str]:
    return {tag[:size] for tag in tags for size in range(1, len(tag) + 1)}


class LiveText:
    """Turns the pieces of a streamed reply into events for its prose and its thinking."""

    def __init__(self, emit: Emit, as_json: bool) -> None:
        self._emit = emit
        self._as_json = as_json
        self._pending = ""
        self._shown: list[str] = []
        self._state = "opening"

    def add(self, text: str) -> None:
        if self._state == "holding":
            return
        self._pending += text
        if self._state == "opening":
            self._open()
        if self._state == "thinking":
            self._think()
        if self._state == "prose":
            self._prose()
        elif self._state == "answer":
            self._answer()

    def finish(self, prose: str) -> None:
        """Show whatever was held back and turned out to be prose."""
        shown = "".join(self._shown)
        if prose.lstrip().startswith(shown.lstrip()):
            self._show(prose.lstrip()[len(shown.lstrip()) :])

    def _open(self) -> None:
        start = self._pending.lstrip()
        if start.startswith("<think>"):
            self._state, self._pending = "thinking", start.removeprefix("<think>")
        elif opening := self._as_json and _ANSWER_OPENING.match(start):
            self._state, self._pending = "answer", start[opening.end() :]
        elif any(each.lstrip().startswith(start) for each in ("<think>", *OPENERS)) or (
            start[0] in "{[`" and len(start) < 24
        ):
            self._pending = start
        elif re.match(r"(```\w*\s+)?([\[{]|<tool_call>)|to=", start) or _HOLD.match(f"\n{start}"):
            self._state = "holding"
        else:
            self._state, self._pending = "prose", start

    def _think(self) -> None:
        thought, closed, rest = self._pending.partition("</think>")
        end = len(thought) if closed else _partial_tag(thought, ("</think>",))
        if end:
            self._emit(ThinkingDelta(thought[:end]))
        self._pending = rest if closed else thought[end:]
        if closed:
            self._state = "opening"
            self._open()

    def _prose(self) -> None:
        pending = self._pending
        if hold := _HOLD.search(pending):
            self._state, end = "holding", hold.start()
        elif unsure := _MAY_BECOME_BARE.search(pending):
            end = unsure.start()
        else:
            end = _partial_tag(pending, OPENERS)
        end = max(len(pending[:end].rstrip()), end - 80)  # Space before a call is dropped with it.
        self._show(pending[:end])
        self._pending = pending[end:]

    def _answer(self) -> None:
        body = _STRING_BODY.match(self._pending)
        end = body.end() if body else 0
        self._show(well_formed(json.loads(f'"{self._pending[:end]}"', strict=False)))
        self._pending = self._pending[end:]
        if self._pending.startswith('"') or len(self._pending) > 12:
            self._state = "holding"

    def _show(self, text: str) -> None:
        if text:
            self._shown.append(text)
            self._emit(TextDelta(text))

    @property
    def shown(self) -> str:
        return "".join(self._shown)
