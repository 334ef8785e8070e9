"""Questions whose answer is begun where the new text goes, so that the model cannot stray."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from arreio.core.question import Question
from arreio.finding.entries import SettingEntry, Span
from arreio.finding.outline import language_of
from arreio.finding.passages import Passage
from arreio.finding.words import asks_for_addition, asks_for_removal, stems, telling_stems
from arreio.rewriting.blocks import code_in
from arreio.rewriting.entry_edits import with_item
from arreio.rewriting.functions import indent_of, replaced
from arreio.rewriting.given import given_values, shape_of
from arreio.rewriting.lines import merged_lines
from arreio.strategies.led.rewrites import Approach

_DICTATES_A_KEY = re.compile(r"""\w["']?(: | ?= ?)\S""")
_HEADING = re.compile(r"#+ .*|\[.*\]")
_OPENS = re.compile(r".*[:{\[]\s*")


class NewLine(Approach, frozen=True):
    """The model writes one more line at the end of the section that the request names."""

    def question(self, request: str, seed: int) -> Question:
        asked = super().question(request, seed)
        return replace(asked, start=f"{asked.start}\n{self._parts(request)[0]}", stop=("\n",), max_tokens=80)

    def code_in(self, reply: str, request: str) -> str:
        return f"{code_in(reply)}\n{self._parts(request)[1]}".rstrip("\n")

    def _parts(self, request: str) -> tuple[str, str]:
        """The passage up to the first mark of the new line, and what follows that line."""
        lines = self.passage.text.split("\n")
        end = _end_of_section(lines, request)
        last = lines[end - 1]
        comma = "," if self.passage.path.lower().endswith(".json") and last[-1:] not in ",{[" else ""
        marked = re.match(r"""\s*([-*"']|\d+\.)""", last)
        begun = [*lines[: end - 1], last + comma, marked[0] if marked else indent_of(last)]
        return "\n".join(begun), "\n".join(lines[end:])


class NewValue(Approach, frozen=True):
    """The model writes the rest of a setting's line. Left to write the whole passage, it may only copy."""

    value: Span = Span(0, 0, "")

    def question(self, request: str, seed: int) -> Question:
        asked = super().question(request, seed)
        line = self.passage.text.split("\n")[self.value.line + 1 - self.passage.first]
        start = f"{asked.start}\n{line[: self.value.start].rstrip()}"
        return replace(asked, start=start, stop=("\n",), max_tokens=80)

    def applied(self, text: str, reply: str, request: str, likeliest: Sequence[str]) -> str:
        old = text.split("\n")[self.value.line]
        line = Passage(self.passage.path, self.value.line + 1, self.value.line + 1, old)
        return replaced(text, line, merged_lines(old, code_in(reply), f"{request} {old}"))


class NewItem(Approach, frozen=True, kw_only=True):
    """The model writes one more item of a list."""

    entry: SettingEntry

    def question(self, request: str, seed: int) -> Question:
        asked, last = super().question(request, seed), self.entry.items[-1]
        lines = with_item("\n" * (self.passage.first - 1) + self.passage.text, self.entry, "X").split("\n")
        longer = "\n".join(lines[self.entry.value.line : last.line + 1 + (last.line > self.entry.value.line)])
        return replace(
            asked, start=f"{asked.start}\n{longer.rpartition('X')[0].rstrip()}", stop=("\n",), max_tokens=30
        )

    def applied(self, text: str, reply: str, request: str, likeliest: Sequence[str]) -> str:
        written = reply.removeprefix(self.question(request, 0).start)
        item = re.split(r"""["',\]\n]""", written)[0].strip()
        is_new = item and item not in [each.bare for each in self.entry.items]
        return with_item(text, self.entry, item) if is_new and stems(item) & stems(request) else text


def begun_answers(passage: Passage, settings: Sequence[SettingEntry], request: str) -> list[Approach]:
    """For one more item or line, or else for a new value of the likeliest setting."""
    here = [
        each
        for each in settings
        if all(passage.holds(each.path, span.line + 1) for span in (each.value, *each.items))
    ]
    if asks_for_addition(request):
        lists = [] if _DICTATES_A_KEY.search(request) else [each for each in here if each.items]
        return [*(NewItem(passage, entry=each) for each in lists[:1]), *new_line(passage)]
    shapes = set(map(shape_of, given_values(request)))
    fitting = [each for each in here if shape_of(each.value.bare) in shapes] or here
    return [
        NewValue(passage, value=each.value)
        for each in fitting[:1]
        if each.value.text not in ("", "[", "(", "{") and not asks_for_removal(request)
    ]


def new_line(passage: Passage) -> list[Approach]:
    return [NewLine(passage)] if passage.text.strip() and not language_of(passage.path) else []


def _end_of_section(lines: list[str], request: str) -> int:
    """How many lines come before the new one. With no section named, all but closing brackets do."""
    starts = {each[:3] for each in telling_stems(request)}
    shared = {
        at: len(starts & {each[:3] for each in stems(line)})
        for at, line in enumerate(lines)
        if _HEADING.fullmatch(line) or _OPENS.fullmatch(line)
    }
    # Of two that fit alike, the later is the inner one.
    head = max(reversed(shared), key=shared.__getitem__) if any(shared.values()) else None
    end = len(lines)
    if head is not None:
        end = next((at for at in range(head + 1, end) if _ends(lines[head], lines[at])), end)
    while (end > 1 and not lines[end - 1].strip()) or (end == len(lines) > 1 and lines[-1] in ("}", "]")):
        end -= 1
    return end


def _ends(head: str, line: str) -> bool:
    if _HEADING.fullmatch(head):
        return _HEADING.fullmatch(line) is not None and line[0] == head[0]
    is_an_item = line.lstrip().startswith("- ") and indent_of(line) == indent_of(head)
    return bool(line.strip()) and len(indent_of(line)) <= len(indent_of(head)) and not is_an_item
