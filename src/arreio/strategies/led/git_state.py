"""What git says of the repository now, in words that a small model can read."""

import re
import shlex

from arreio.finding.words import quoted_texts, telling_stems
from arreio.strategies.led.workbench import Workbench

MAX_LISTED = 12
COMMITS_SEARCHED = 50
_CHANGE = re.compile(r"[ A-Z?]{2} .")
_COUNTS_BACK = re.compile(
    r"(?i)\b((?P<count>\d{1,3}) commits (ago|back|atr[aá]s)|(second|next).(to.)?last|pen[uú]ltim\w+"
    r"|(commit|one) (just |right )?before (the )?(la(te)?st|this|head)|anterior ao [uú]ltimo)"
)
_SPEAKS_OF_A_COMMIT = re.compile(r"(?i)commit|revert|cherry|\b[\da-f]{7,40}\b")
_DESCRIBES_A_COMMIT = re.compile(r"(?i)revert|cherry|\bcommit (that|which|where|que|em que|onde)\b")
_STATES = {
    "?": "untracked",
    "D": "deleted",
    "A": "added",
    "M": "modified",
    "R": "renamed",
    "U": "in conflict",
}


class GitState:
    """What git says of it now. Every command passes the gate."""

    def __init__(self, bench: Workbench, status: str) -> None:
        self._bench = bench
        head, *lines = status.split("\n")
        self.branch = head[3:].partition("...")[0]
        self.changes = {
            line[3:].rpartition(" -> ")[2].strip('"'): line[:2] for line in lines if _CHANGE.match(line)
        }

    def lines_of(self, *arguments: str) -> list[str]:
        """Without what the aids add to an output."""
        result = self._bench.call("Bash", {"command": shlex.join(["git", *arguments])})
        return re.findall(r"(?m)^- (.+)", "" if result.is_error else result.output)

    def other_branches(self) -> list[str]:
        names = self.lines_of("branch", "--sort=-committerdate", "--format=- %(refname:short)")
        return [each for each in names if each != self.branch]

    def tags(self) -> list[str]:
        """Newest first."""
        return self.lines_of("tag", "--sort=-creatordate", "--format=- %(refname:short)")

    def commit_meant(self) -> str:
        """An earlier one that the request counts back to, names or describes. Empty if none stands out."""
        request = self._bench.request
        if back := _COUNTS_BACK.search(request):
            return f"HEAD~{back['count'] or 1}"
        if not _SPEAKS_OF_A_COMMIT.search(request):
            return ""
        log = self.lines_of("log", "--branches", f"-{COMMITS_SEARCHED}", "--format=- %h %s %an")
        quoted = [f" {each} " for each in quoted_texts(request)]
        named = [line for line in log if line.split()[0] in request or any(each in line for each in quoted)]
        if named or not _DESCRIBES_A_COMMIT.search(request):
            return named[0].split()[0] if len(named) == 1 else ""
        wanted = telling_stems(request)
        shared = [len(wanted & telling_stems(line)) for line in log]
        most = max(shared, default=0)
        return log[shared.index(most)].split()[0] if most and shared.count(most) == 1 else ""

    def described(self, branches: list[str]) -> str:
        """In words, since a small model cannot read git's letters."""
        lines = [f"On branch {self.branch}."]
        if branches:
            lines.append(f"Other branches: {', '.join(branches[:MAX_LISTED])}")
        for path, letters in list(self.changes.items())[:MAX_LISTED]:
            staged = "" if letters[0] in " ?" else ", staged"
            lines.append(f"{_STATES.get(letters.strip()[0], 'changed')}{staged}: {path}")
        return "\n".join(lines)
