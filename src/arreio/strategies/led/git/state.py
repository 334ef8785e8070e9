"""What git says of the repository now, in words that a small model can read."""

import re
import shlex
from functools import cached_property

from arreio.strategies.led.workbench import Workbench

MAX_LISTED = 12
COMMITS_SEARCHED = 50
_CHANGE = re.compile(r"[ A-Z?]{2} .")
_STATES = {
    "?": "untracked",
    "D": "deleted",
    "A": "added",
    "M": "modified",
    "R": "renamed",
    "U": "in conflict",
}


class GitState:
    """What git says of it now. Every command passes the gate, so each is run only when it is needed."""

    def __init__(self, bench: Workbench, status: str) -> None:
        self._bench = bench
        head, *lines = status.split("\n")
        self.branch = head[3:].partition("...")[0]
        self.changes = {
            line[3:].rpartition(" -> ")[2].strip('"'): line[:2] for line in lines if _CHANGE.match(line)
        }
        self.staged = [path for path, letters in self.changes.items() if letters[0] not in " ?"]
        self.untracked = [path for path, letters in self.changes.items() if letters == "??"]

    @property
    def files(self) -> list[str]:
        return self._bench.files

    def output_of(self, *arguments: str) -> str:
        result = self._bench.call("Bash", {"command": shlex.join(["git", *arguments])})
        return "" if result.is_error else result.output

    def lines_of(self, *arguments: str) -> list[str]:
        """Those that a format began with a dash, and so none that an aid added to the output."""
        return re.findall(r"(?m)^- (.+)", self.output_of(*arguments))

    def files_of(self, command: str, *arguments: str) -> list[str]:
        output = self.output_of("-c", "core.quotePath=false", command, "--name-status", *arguments)
        return list(dict.fromkeys(re.findall(r"(?m)^[A-Z]\d*\t(?:.*\t)?(.+)", output)))

    def in_conflict(self) -> list[str]:
        """Now, and not when the request came."""
        return self.files_of("diff", "--diff-filter=U")

    def tracked(self, patterns: list[str]) -> list[str]:
        """The files that these patterns of `.gitignore` would match, were they not tracked."""
        options = [f"--exclude={each}" for each in patterns]
        output = self.output_of("-c", "core.quotePath=false", "ls-files", "-ci", *options) if options else ""
        return sorted(set(output.split("\n")).intersection(self.files))

    def branches(self, *options: str) -> list[str]:
        """Without the current one."""
        names = self.lines_of("branch", "--sort=-committerdate", "--format=- %(refname:short)", *options)
        return [each for each in names if each != self.branch]

    @cached_property
    def other_branches(self) -> list[str]:
        return self.branches()

    @cached_property
    def tags(self) -> list[str]:
        """Newest first."""
        return self.lines_of("tag", "--sort=-v:refname", "--sort=-creatordate", "--format=- %(refname:short)")

    @cached_property
    def stashes(self) -> list[str]:
        """Each is a name such as `stash@{0}`, and a message."""
        return self.lines_of("stash", "list", "--format=- %gd %s")

    @cached_property
    def commits(self) -> list[str]:
        """Of all branches, newest first. Each is a hash, a subject and an author."""
        return self.lines_of("log", "--branches", f"-{COMMITS_SEARCHED}", "--format=- %h %s %an")

    @cached_property
    def deleted_files(self) -> list[str]:
        found = self.files_of("log", f"-{COMMITS_SEARCHED}", "--diff-filter=D", "--format=")
        return [each for each in found if each not in self.files]

    def described(self) -> str:
        """In words, since a small model cannot read git's letters."""
        lines = [f"On branch {self.branch}."]
        if self.other_branches:
            lines.append(f"Other branches: {', '.join(self.other_branches[:MAX_LISTED])}")
        for path, letters in list(self.changes.items())[:MAX_LISTED]:
            staged = ", staged" if path in self.staged else ""
            lines.append(f"{_STATES.get(letters.strip()[0], 'changed')}{staged}: {path}")
        return "\n".join(lines)
