"""Questions for a function or method that the request names. The answer is begun with its signature."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from arreio.core.question import Question
from arreio.finding.outline import classes, language_of
from arreio.finding.passages import Passage
from arreio.finding.words import stems
from arreio.rewriting.blocks import code_in
from arreio.rewriting.functions import indent_of, mentions, replaced
from arreio.strategies.led.rewrites import Approach

CLASS_CHARACTERS = 1200
_BELONGS_TO_A_CLASS = re.compile(r"(?i)\b(method|m[eé]todo|class|classe|property|propriedade)\b")
_AFTER_THE_FUNCTION = (
    *("\ndef ", "\nclass ", "\nif ", "\n#"),
    *("\nfunction ", "\nconst ", "\nexport ", "\nmodule.", "\n//"),
)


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
    """Of a function that the project does not have yet."""
    calls = re.finditer(r"\b(\w+)\(([^\W\d][\w, =]*)?\)", request)
    return next((found[0] for found in calls if found[1] in new_names), None)


class NewMethod(NewFunction, frozen=True):
    """The same, at the end of the class that is the passage. Of a long class, the model sees the start."""

    def question(self, request: str, seed: int) -> Question:
        text, indent = self.passage.text, self._indent()
        shown = (
            text if len(text) <= CLASS_CHARACTERS else text[:CLASS_CHARACTERS].rpartition("\n\n")[0] or text
        )
        asked = Approach(replace(self.passage, text=shown), self.temperature).question(request, seed)
        head = f"{self.signature} {{"
        if language_of(self.passage.path) == "python":
            head = re.sub(r"\((self, |self)?", "(self, ", f"def {self.signature}:").replace(", )", ")")
        after = (*_AFTER_THE_FUNCTION, f"\n{indent}def ", f"\n{indent}@", f"\n{indent}}}\n", "\n}")
        return replace(
            asked, start=f"{asked.start}\n{indent}{head}", stop=(*asked.stop, *after), max_tokens=250
        )

    def applied(self, text: str, reply: str, request: str, likeliest: Sequence[str]) -> str:
        method, old = code_in(reply), self.passage.text
        if language_of(self.passage.path) == "python":
            return replaced(text, self.passage, f"{old}\n\n{method}")
        closing, (body, _, end) = f"\n{self._indent()}}}", old.rpartition("\n")
        return replaced(text, self.passage, f"{body}\n\n{method.removesuffix(closing)}{closing}\n{end}")

    def _indent(self) -> str:
        return next(filter(None, map(indent_of, filter(str.strip, self.passage.text.split("\n")))), "    ")


def class_for(path: str, text: str, request: str) -> Passage | None:
    """The one that is to gain a method, if the request asks for that."""
    found = classes(path, text)
    spelled = [each for each in found if mentions(request, each.name)]
    named = spelled or [each for each in found if stems(each.name) <= stems(request)]
    is_for_a_class = _BELONGS_TO_A_CLASS.search(request) or any(
        f"{each.name}." in request for each in spelled
    )
    return next(iter(named or found), None) if is_for_a_class else None
