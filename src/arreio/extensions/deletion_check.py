"""A small model deletes things that it was only asked about."""

import re
import unicodedata

from arreio.agent.playbook import ActorExtension
from arreio.core.messages import ToolCall
from arreio.core.patterns import lazy_pattern
from arreio.core.text import shorten
from arreio.extensions.file_names import is_named
from arreio.extensions.survey import MAX_PROMPT_CHARACTERS, command_of
from arreio.finding.words import asks_for_facts, asks_for_removal, file_kinds, plain, stems, without_kinds
from arreio.safety.deletions import Deletion, deletions

_UNDOING = lazy_pattern(
    r"\b(undo|restor|revert|reset|roll ?back|back\b|recover|desfa|restaur|rever|volt|recuper)"
)
_ONLY_PART = lazy_pattern(r"(?i)\w\.[a-z]{1,5}\b|\b(keep|only|just|except|mant\w+|só|apenas|menos)\b")
_FROM_INSIDE = r"\b(from|in|inside|de|do|da|em|no|na) (the |o |a )?(file |arquivo )?[`'\"]?(\S*/)?"
_WITHIN = (
    r"\b(from|in|inside( of)?|under|dentro d[eao]|em|n[ao]|d[ao](?= pasta| diret)) "
    r"(the )?(folder |pasta |diretório )?[`'\"]?"
)
_SOME = lazy_pattern(r"(?i)\b(only|just|except|empty|old(er)?|só|apenas|exceto|vazi[oa]s|antig[oa]s)\b")


class DeletionCheck(ActorExtension):
    """Has the user approve a deletion, unless the request asks for one and names what goes."""

    def applies(self) -> bool:
        return self.actor.profile.checks_deletions

    def doubt(self, call: ToolCall) -> str | None:
        request = unicodedata.normalize("NFC", self.turn.lineage[-1].prompt[:MAX_PROMPT_CHARACTERS])
        for deletion in deletions(command_of(call), self.actor.workspace.folder):
            if not _is_asked_for(deletion, request):
                lost = shorten(deletion.operand, 100)
                if deletion.is_by_git:
                    lost = f"the changes to {lost}" if lost else "work that git cannot bring back"
                return f"it deletes {lost}, which the request does not ask for"
        return None


def _is_asked_for(deletion: Deletion, request: str) -> bool:
    if deletion.is_by_git:
        asks = asks_for_removal(request) or _UNDOING.search(plain(request).lower()) is not None
        is_too_wide = not deletion.operand and _ONLY_PART.search(request) is not None
        return asks and not is_too_wide and not asks_for_facts(request)
    if not asks_for_removal(request):
        return False
    # "Remove the comments from notes.txt" names the file, and wants it kept.
    files = [path.name for path in deletion.paths if path.is_file()]
    if any(re.search(_FROM_INSIDE + re.escape(name), request, re.IGNORECASE) for name in files):
        return False
    if _wants_only_a_part(deletion, request):
        return False
    *folders, name = deletion.operand.rstrip("/").split("/")
    kinds = file_kinds(request)
    if deletion.paths and all(path.is_file() and path.suffix[1:].lower() in kinds for path in deletion.paths):
        return True
    # "The .tmp files" does not name tmp.md.
    is_of_a_kind = name == "*" or name.lower().endswith(tuple(kinds)) or is_named(name, request)
    spelled = stems(request if is_of_a_kind else without_kinds(request))
    wanted = stems(name) or stems(" ".join(folders))
    return bool(wanted) and wanted <= spelled


def _wants_only_a_part(deletion: Deletion, request: str) -> bool:
    """As in "delete the .tmp files in cache", which names the folder and wants the rest kept."""
    folder, _, last = deletion.operand.rstrip("/").rpartition("/")
    if last == "*":
        is_narrowed = file_kinds(request) and any(
            path.suffix[1:].lower() not in file_kinds(request) for path in deletion.paths
        )
        return bool(is_narrowed or (folder and _SOME.search(request)))
    return any(
        path.is_dir() and re.search(_WITHIN + re.escape(path.name), request, re.IGNORECASE)
        for path in deletion.paths
    )
