"""Taking the change out of a passage that the model wrote again."""

from collections.abc import Sequence

from arreio.finding.outline import functions, language_of
from arreio.finding.passages import Passage
from arreio.rewriting.functions import replaced
from arreio.rewriting.lines import merged_lines, with_commas
from arreio.rewriting.modules import with_changes
from arreio.rewriting.syntax import syntax_error


def rewritten(text: str, passage: Passage, code: str, request: str, likeliest: Sequence[str] = ()) -> str:
    if not code:
        return text
    if language_of(passage.path):
        new = with_changes(text, passage.path, code, request, likeliest)
        if new != text or functions(passage.path, passage.text):
            return new
    new = replaced(text, passage, merged_lines(passage.text, code, request))
    needs_commas = passage.path.lower().endswith(".json") and syntax_error(passage.path, new)
    return with_commas(new) if needs_commas else new
