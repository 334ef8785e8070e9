"""The questions that draw a change out of a small model, in the order in which to ask them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from arreio.core.question import Question
from arreio.finding.outline import language_of
from arreio.finding.passages import Passage
from arreio.finding.search import Match, widened
from arreio.finding.words import asks_for_remarks
from arreio.rewriting.anatomy import anatomy
from arreio.rewriting.blocks import code_in, fence_for, fenced, opening
from arreio.rewriting.functions import indent_of, reindented
from arreio.rewriting.taking import rewritten

SYSTEM = "You edit files. Make the change that is asked for, and no other. Reply with the new text."
CLOSE = 0.85
WARM = 0.7
WHOLE_CHARACTERS = 900
"""A source file no longer than this is shown whole, and the model picks what to change."""
_EXAMPLES_BEGIN = ("\nprint(", "\nconsole.log(", "\n# Test", "\n# Ex", "\n// Test", "\n// Ex")


class Approach(Struct, frozen=True):
    """One way to ask for the change."""

    passage: Passage
    temperature: float = 0
    reminds: bool = False
    """The answer is begun with the request as a comment in the function, or the model may only copy."""

    def question(self, request: str, seed: int) -> Question:
        passage = self.passage
        text = reindented(passage.text, "") if passage.name else passage.text
        examples = _EXAMPLES_BEGIN if language_of(passage.path) else ()
        return Question(
            SYSTEM,
            f"{passage.path}:\n{fenced(passage.path, text)}\n\n{request}",
            start=opening(passage.path, text) + "".join(self._beginning(request)),
            stop=(f"\n{fence_for(text)}\n", *(each for each in examples if each not in f"\n{text}")),
            max_tokens=len(text) // 2 + 200,
            temperature=self.temperature,
            seed=seed if self.temperature else None,
        )

    def applied(self, text: str, reply: str, request: str, likeliest: Sequence[str]) -> str:
        """The file's text, with the reply's change. `likeliest` are the functions that it may be in."""
        return rewritten(text, self.passage, self.code_in(reply, request), request, likeliest)

    def code_in(self, reply: str, request: str) -> str:
        head, reminder = self._beginning(request)
        if reminder and head + reminder in reply:
            before, _, after = reply.partition(head + reminder)
            reply = before + head + "\n" + after.partition("\n")[2]
        return code_in(reply)

    def _beginning(self, request: str) -> tuple[str, str]:
        parts = anatomy("", self.passage) if self.reminds else None
        if not parts or not parts.head or not parts.body:
            return "", ""
        mark = "#" if language_of(self.passage.path) == "python" else "//"
        return f"\n{parts.head}", f"\n{indent_of(parts.body[0])}{mark} {' '.join(request.split())}"


def approaches(project: Path, matches: Sequence[Match], request: str) -> Iterator[Approach]:
    """A model will change something wherever it is sent, so a second place must match nearly as well."""
    if not matches:
        return
    best = matches[0].passage
    close = [each.passage for each in matches if each.score >= CLOSE * matches[0].score]
    first, *others = dict.fromkeys(widened(project, each, WHOLE_CHARACTERS) for each in close)
    named = [each for each in close if each.name]
    if best.name and asks_for_remarks(request):  # It would copy those of a neighbour.
        first = best
    yield Approach(first)
    if best.name and best.text != first.text:
        yield Approach(best)
    yield from map(Approach, others[:1])
    yield from (Approach(each, reminds=True) for each in named[:2])
    yield Approach(best if best.name else first, WARM)
