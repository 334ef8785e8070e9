"""Questions that add something. The answer is begun where the new text goes, so the model cannot stray."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from arreio.core.question import Question
from arreio.finding.outline import language_of
from arreio.finding.passages import Passage
from arreio.finding.words import stems, telling_stems
from arreio.rewriting.blocks import code_in
from arreio.rewriting.functions import indent_of
from arreio.strategies.led.rewrites import Approach

_BELONGS_TO_A_CLASS = re.compile(r"(?i)\b(method|m[eé]todo|class|classe|property|propriedade)\b")
_AFTER_THE_FUNCTION = (
    *("\ndef ", "\nclass ", "\nif ", "\n#"),
    *("\nfunction ", "\nconst ", "\nexport ", "\nmodule.", "\n//"),
)
_HEADING = re.compile(r"#+ .*|\[.*\]")
_OPENS = re.compile(r".*[:{\[]\s*")


class NewFunction(Approach, frozen=True):
    """The model writes the body of a function whose signature the request gives."""

    signature: str = ""

    def question(self, request: str, seed: int) -> Question:
        asked = super().question(request, seed)
        is_python = language_of(self.passage.path) == "python"
        head = f"def {self.signature}:" if is_python else f"function {self.signature} {{"
        return replace(
            asked, start=f"{asked.start}\n{head}", stop=(*asked.stop, *_AFTER_THE_FUNCTION), max_tokens=250
        )


def signature_in(request: str, new_names: Sequence[str]) -> str | None:
    """Of a plain function that the project does not have yet."""
    for found in re.finditer(r"(?<![\w.])(\w+)\([^\W\d][\w, =]*\)", request):
        if found[1] in new_names and not _BELONGS_TO_A_CLASS.search(request):
            return found[0]
    return None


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
