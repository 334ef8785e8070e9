"""The model's git commands, held to the hint and to what the request asks for."""

import re

from arreio.core.messages import ToolResult
from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.finding.words import plain, stems
from arreio.strategies.led.git.hints import COMMIT_AS_A_VERB
from arreio.strategies.led.git.slots import without_messages
from arreio.strategies.led.git.state import MAX_LISTED, GitState
from arreio.strategies.led.tries import Tries
from arreio.strategies.led.workbench import Workbench

_SHARING = re.compile(r"(?i)push|pull|remot|origin|publi|sync|sincr|upload|\b(envi|sobe|suba|puxa)")
_ACTION = re.compile(r"\bgit (stash (?:pop|apply|drop)|(?:branch|tag) -[dD]|commit --amend|[\w-]+)")
_CANNOT_BE_UNDONE = re.compile(r"stash drop|branch -D|reset --keep")
_CAN_BE_ABORTED = ("merge", "rebase", "revert", "cherry-pick")
_PLACEHOLDER = re.compile(r"\b(NAME|MESSAGE)\b")
_MEANS = {"add", "branch", "checkout", "commit", "status"}
"""A request has these words without asking for the commands."""
_ASKED_WITH = {
    "commit": f"{COMMIT_AS_A_VERB}|amend|reword|message|mensagem|save|salv|grav",
    "merge": "merg|mescl|junt|bring|traz",
    "rebase": "rebas|squash",
    "revert": "rever",
    "reset": "reset|undo|desfa|unstag|uncommit|back|discard|descart|throw|volt|tir[ae]",
    "stash": "stash|aside|guard",
}


class GitTries(Tries):
    """Undo does not take back what git has done, so the request must ask for it."""

    def __init__(self, bench: Workbench, question: Question, hinted: str, repository: GitState) -> None:
        super().__init__(bench, question)
        self._repository = repository
        self._had_conflicts = any("U" in letters for letters in repository.changes.values())
        self._hinted = hinted

    def settled(self, command: str) -> str:
        """A model that takes up the hint often spoils its names. Only what the request spells is news."""
        verbs, hinted = (set(_ACTION.findall(each)) for each in (command, self._hinted))
        options = set(re.findall(r" --([\w-]+)", command)) - set(re.findall(r" --([\w-]+)", self._hinted))
        asked = stems(without_messages(self.bench.request))
        brings_news = any(stems(each) <= asked for each in (verbs - hinted - _MEANS) | options)
        agrees = verbs & (hinted - {"add"} or hinted)
        return self._hinted if agrees and not brings_news and not self.flaw(self._hinted) else command

    def amended(self, command: str, failure: str) -> str | None:
        return None if _CANNOT_BE_UNDONE.search(self._hinted) or self.flaw(self._hinted) else self._hinted

    def attempt(self, command: str) -> ToolResult | None:
        """A small model cannot settle a conflict, and would commit the markers."""
        result = super().attempt(command)
        if result or self._had_conflicts or not (paths := self._repository.in_conflict()):
            return result
        told = f"`{command}` met a conflict in {', '.join(paths[:MAX_LISTED])}"
        for action in sorted(set(_ACTION.findall(command)).intersection(_CAN_BE_ABORTED)):
            if not self.bench.call("Bash", {"command": f"git {action} --abort"}).is_error:
                raise Stopped("failed", f"{told}, so the {action} was aborted. Run it yourself.")
        raise Stopped("failed", f"{told}. See: git status")

    def repaired(self, line: str) -> str:
        is_a_habit = line.startswith(("git push", "git pull")) and not _SHARING.search(self.bench.request)
        return "" if is_a_habit or (line.startswith("git commit") and not self._asks_for("commit")) else line

    def _asks_for(self, verb: str) -> bool:
        words = plain(self.bench.request).lower()
        return f"git {verb}" in self._hinted or re.search(_ASKED_WITH[verb], words) is not None

    def flaw(self, command: str) -> str | None:
        for verb in re.findall(rf"\bgit ({'|'.join(_ASKED_WITH)})\b", command):
            if not self._asks_for(verb):
                return f"The request does not ask for git {verb}."
        copied = [each for each in _PLACEHOLDER.findall(command) if each not in self.bench.request]
        return "Write a real name or message." if copied else None
