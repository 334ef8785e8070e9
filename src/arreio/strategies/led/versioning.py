"""A request about git: the model sees the state of the repository, and answers or writes the commands."""

import re
import shlex

from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.extensions.file_names import is_named
from arreio.finding.search import named_files
from arreio.finding.words import asks_for_facts, file_kinds, plain, telling_stems
from arreio.strategies.led import answering, editing
from arreio.strategies.led.commanding import report
from arreio.strategies.led.git_hints import COMMIT_AS_A_VERB, hints_for
from arreio.strategies.led.tries import Tries
from arreio.strategies.led.workbench import Workbench

SYSTEM = "You are a git expert. Reply with the fewest commands that do what is asked, and nothing else."
ANSWERING = "Answer the question from the facts shown, in one sentence."
MAX_LISTED = 12
COMMITS_SHOWN = 6
COMMITS_SEARCHED = 50
IGNORE_FILE = ".gitignore"
_SHARING = re.compile(r"(?i)push|pull|remot|origin|publi|sync|sincr|upload|\b(envi|sobe|suba|puxa)")
_HOW_TO = re.compile(r"(?i)\b(how (do|can|should|to)|como (eu )?(fa[çcz]|posso)|what.{0,12} command)")
_ASKED_WITH = {
    "commit": f"{COMMIT_AS_A_VERB}|check in|amend|reword|message|mensagem|save|salv|grav",
    "merge": "merg|mescl|junt|bring|traz",
    "rebase": "rebas|squash",
    "revert": "rever",
    "reset": "reset|undo|desfa|unstag|uncommit|back|discard|descart|throw|volt|tir[ae]",
    "stash": "stash|aside|guard",
}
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
        """The hash of that whose subject and author share most words with the request, if only one does."""
        log = self.lines_of("log", "--branches", f"-{COMMITS_SEARCHED}", "--format=- %h %s %an")
        wanted = telling_stems(self._bench.request)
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


def use_git(bench: Workbench) -> str | None:
    """`None` outside a repository."""
    status = bench.call("Bash", {"command": "git -c core.quotePath=false status --short --branch"})
    if status.is_error or not status.output.startswith("## "):
        return None
    repository = GitState(bench, status.output)
    if asks_for_facts(bench.request):
        return answering.answer(bench) if _HOW_TO.search(bench.request) else _answer(bench, repository)
    if re.search("(?i)ignor", bench.request):  # No git command does this.
        return _ignore(bench, repository)
    return _change(bench, repository)


def _change(bench: Workbench, repository: GitState) -> str:
    request, branches = bench.request, repository.other_branches()
    state = repository.described(branches)
    commit = repository.commit_meant() if re.search("(?i)revert|cherry", request) else ""
    tags = repository.tags() if re.search(r"(?i)\btag|\d", request) else []
    if hints := hints_for(request, list(repository.changes), branches, bench.files, commit, tags):
        state += "\n\nCommands that may fit:\n" + "\n".join(hints)
    return report(bench, *_GitTries(bench, Question(SYSTEM, state), hints).first_that_works())


class _GitTries(Tries):
    """Undo does not take back what git has done, so the request must ask for it."""

    def __init__(self, bench: Workbench, question: Question, hints: list[str]) -> None:
        super().__init__(bench, question)
        self._hinted = " && ".join(hints)

    def amended(self, command: str, failure: str) -> str | None:
        """The model took the hints, and spoilt them."""
        verbs = re.findall(r"git \w+", self._hinted)
        return self._hinted if verbs and all(each in command for each in verbs) else None

    def repaired(self, line: str) -> str:
        is_a_habit = line.startswith(("git push", "git pull")) and not _SHARING.search(self.bench.request)
        return "" if is_a_habit else line

    def flaw(self, command: str) -> str | None:
        for verb in re.findall(rf"\bgit ({'|'.join(_ASKED_WITH)})\b", command):
            if f"git {verb}" not in self._hinted and not re.search(
                _ASKED_WITH[verb], plain(self.bench.request).lower()
            ):
                return f"The request does not ask for git {verb}."
        return "Write a real name or message." if re.search(r"\b(NAME|MESSAGE)\b", command) else None


def _answer(bench: Workbench, repository: GitState) -> str:
    """Code gathers the facts, since a model's own commands seldom show them."""
    named = named_files(bench.request, bench.files)[:MAX_LISTED]
    log = repository.lines_of(
        "log", f"-{COMMITS_SEARCHED}", '--format=- "%s", by %an on %as (%h)', "--", *named
    )
    wanted = telling_stems(bench.request)
    shared = {line: len(wanted & telling_stems(line)) for line in log}
    # Where some commits have the question's words, the others would only mislead.
    telling = [line for line in log[1:] if shared[line] == max(shared.values())][: COMMITS_SHOWN - 1]
    about = f" that changed {', '.join(named)}" if named else ""
    facts = [repository.described(repository.other_branches())]
    pending = ", ".join(list(repository.changes)[:MAX_LISTED]) or "none"
    facts.append(f"Files changed and not yet committed: {pending}")
    if tags := repository.tags():
        facts.append(f"Tags, newest first: {', '.join(tags[:MAX_LISTED])}")
    if telling:
        facts.append("\n".join([f"Earlier commits{about}:", *telling]))
    if 0 < len(log) < COMMITS_SEARCHED:
        facts.append(f"Commits{about} in all: {len(log)}")
    if log:
        facts.append(f"The last commit{about}: {log[0]}")
    text = "\n\n".join([*facts, bench.request])
    return bench.ask(Question(ANSWERING, text, max_tokens=100)).text.strip()


def _ignore(bench: Workbench, repository: GitState) -> str:
    """What the request names, of that which git does not track. Otherwise the model writes the patterns."""
    untracked = [path for path, letters in repository.changes.items() if letters == "??"]
    patterns = [
        each for each in untracked if is_named(each.rstrip("/"), bench.request) and each != IGNORE_FILE
    ]
    suffixes = {each.rpartition(".")[2].lower() for each in untracked if "." in each.rpartition("/")[2][1:]}
    patterns += [
        f"*.{each}" for each in file_kinds(bench.request) if each in suffixes or "*" in bench.request
    ]
    old = bench.read(IGNORE_FILE)
    if patterns and old:
        bench.change(IGNORE_FILE, old, "\n".join([old.rstrip("\n"), *patterns, ""]))
    elif patterns and IGNORE_FILE not in bench.files:
        bench.create(IGNORE_FILE, "\n".join([*patterns, ""]))
    elif changed := editing.edit_file(bench, IGNORE_FILE):
        return changed
    else:
        raise Stopped("failed", f"{IGNORE_FILE} was not changed. Give the pattern to ignore.")
    return f"Added {', '.join(patterns)} to {IGNORE_FILE}."
