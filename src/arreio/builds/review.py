"""A second opinion on a diff, from a context that did not write it."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from arreio.builds import prompts
from arreio.builds.contexts import Context, Contexts
from arreio.builds.repository import LOCK_FILES
from arreio.core.text import shorten

MAX_PARTS = 20
_VERDICT = re.compile(
    rf"^\W*(?:verdict\W*)?({prompts.APPROVE}|{prompts.REJECT})(?:E?D)?\b", re.IGNORECASE | re.MULTILINE
)
_LOCK_FILE = re.compile(
    rf"(?ms)^(diff --git [^\n]*(?:{'|'.join(map(re.escape, LOCK_FILES))})\n).*?(?=^diff --git |\Z)"
)


def in_parts(text: str, size: int) -> list[tuple[str, str]]:
    """Pieces cut at line ends where there are any, each with a label such as ` (part 1 of 3)`."""
    pieces, at = [], 0
    while len(text) - at > size:
        ends = (text.rfind(mark, at + size // 2 + 1, at + size) for mark in ("\n\n", "\n"))
        cut = next((end for end in ends if end > 0), at + size)
        pieces.append(text[at:cut])
        at = cut
    pieces.append(text[at:])
    if len(pieces) == 1:
        return [(text, "")]
    return [(each, f" (part {n} of {len(pieces)})") for n, each in enumerate(pieces, 1)]


def objection(contexts: Contexts, old: str, new: str, opening: Callable[[str, str], str]) -> str | None:
    """None if the reviewer approves every part. Silence is no approval."""
    repository = contexts.site.repository
    diff = _LOCK_FILE.sub("\\1(a lock file)\n", repository.diff(old, new))
    names = [PurePosixPath(path).name.upper() for path in repository.changes(old, new)]
    trusts_instructions = not any(name.startswith(("CLAUDE", "AGENTS")) for name in names)
    contexts.watcher.stage("reviewing")
    parts: list[tuple[str, str]] = []
    while True:
        with contexts.open("reviewer", trusts_instructions=trusts_instructions) as context:
            parts = parts or in_parts(diff, context.model().window)
            if len(parts) > MAX_PARTS:
                return "The change is too large to review. Leave generated files out, with .gitignore."
            said = _objection(context, opening(*parts.pop(0)))
            if said or not parts:
                return said


def _objection(context: Context, opening: str) -> str | None:
    for prompt in (opening, prompts.NO_VERDICT):
        answer = context.say(prompt).answer
        if verdicts := {each.upper() for each in _VERDICT.findall(answer)}:
            return None if verdicts == {prompts.APPROVE} else f"The reviewer says: {shorten(answer, 1000)}"
    return "The reviewer gave no verdict. The user can choose --reviewer-model, or --no-review."
