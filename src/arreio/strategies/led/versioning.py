"""A request about git: the model sees the state of the repository, and answers or writes the commands."""

import re

from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.extensions.file_names import is_named
from arreio.finding.search import named_files
from arreio.finding.words import (
    asks_about_a_change,
    asks_for_facts,
    file_kinds,
    plain,
    telling_stems,
)
from arreio.strategies.led import answering, editing
from arreio.strategies.led.commanding import report
from arreio.strategies.led.git_hints import COMMIT_AS_A_VERB, hints_for
from arreio.strategies.led.git_state import COMMITS_SEARCHED, MAX_LISTED, GitState
from arreio.strategies.led.tries import Tries
from arreio.strategies.led.workbench import STRONG, Workbench

SYSTEM = "You are a git expert. Reply with the fewest commands that do what is asked, and nothing else."
ANSWERING = "Answer the question from the facts shown, in one sentence."
COMMITS_SHOWN = 6
LOG_FORMAT = '--format=- "%s", by %an on %as (%h)'
IGNORE_FILE = ".gitignore"
_SHARING = re.compile(r"(?i)push|pull|remot|origin|publi|sync|sincr|upload|\b(envi|sobe|suba|puxa)")
_KIND_IN_WORDS = re.compile(r"(?<![\w./*])\w+(?= files?\b)|(?<=arquivos )\w+\b(?![./])")
_HOW_TO = re.compile(r"(?i)\b(how (do|can|should|to)|como (eu )?(fa[çcz]|posso)|what.{0,12} command)")
_ASKED_WITH = {
    "commit": f"{COMMIT_AS_A_VERB}|check in|amend|reword|message|mensagem|save|salv|grav",
    "merge": "merg|mescl|junt|bring|traz",
    "rebase": "rebas|squash",
    "revert": "rever",
    "reset": "reset|undo|desfa|unstag|uncommit|back|discard|descart|throw|volt|tir[ae]",
    "stash": "stash|aside|guard",
}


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
    commit = repository.commit_meant()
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
        return "" if is_a_habit or (line.startswith("git commit") and not self._asks_for("commit")) else line

    def _asks_for(self, verb: str) -> bool:
        words = plain(self.bench.request).lower()
        return f"git {verb}" in self._hinted or re.search(_ASKED_WITH[verb], words) is not None

    def flaw(self, command: str) -> str | None:
        for verb in re.findall(rf"\bgit ({'|'.join(_ASKED_WITH)})\b", command):
            if not self._asks_for(verb):
                return f"The request does not ask for git {verb}."
        return "Write a real name or message." if re.search(r"\b(NAME|MESSAGE)\b", command) else None


def _answer(bench: Workbench, repository: GitState) -> str:
    """Code gathers the facts, since a model's own commands seldom show them."""
    named = named_files(bench.request, bench.files)[:MAX_LISTED]
    log = repository.lines_of("log", f"-{COMMITS_SEARCHED}", LOG_FORMAT, "--", *named)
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
    text = "\n\n".join([*(_history_of_a_line(bench, repository) or facts), bench.request])
    return bench.ask(Question(ANSWERING, text, max_tokens=100)).text.strip()


def _history_of_a_line(bench: Workbench, repository: GitState) -> list[str]:
    """Of the setting that the request is about, if it asks who changed that, or when."""
    settings = bench.found(to_change=True).settings if asks_about_a_change(bench.request) else []
    if not settings or settings[0].score < STRONG:
        return []
    entry = settings[0].entry
    lines = f"{entry.value.line + 1},{(entry.items or [entry.value])[-1].line + 1}"
    log = repository.lines_of("log", "-1", "-s", LOG_FORMAT, f"-L{lines}:{entry.path}")
    return [f"{entry.name} in {entry.path} was last changed in the commit {each}" for each in log]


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
    kinds = sorted(suffixes.intersection(_KIND_IN_WORDS.findall(bench.request.lower())))
    patterns = [f"*.{each}" for each in kinds] or patterns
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
