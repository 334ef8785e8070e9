"""A request about git: the model sees the state of the repository, and answers or writes the commands."""

import re
import shlex

from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.core.text import shorten
from arreio.finding.words import asks_for_facts
from arreio.rewriting.blocks import fenced
from arreio.strategies.led import answering
from arreio.strategies.led.commanding import report
from arreio.strategies.led.git import history
from arreio.strategies.led.git.attempts import GitTries
from arreio.strategies.led.git.hints import COMMIT_AS_A_VERB, hints_for
from arreio.strategies.led.git.ignoring import IGNORE_FILE, ignore, patterns_for
from arreio.strategies.led.git.slots import UNKNOWN_MESSAGE, Slots, without_messages
from arreio.strategies.led.git.state import GitState
from arreio.strategies.led.workbench import Workbench

SYSTEM = "You are a git expert. Reply with the fewest commands that do what is asked, and nothing else."
SUMMING_UP = "Write a commit message of one short line for this change."
STATUS = "git -c core.quotePath=false status --short --branch"
DIFF_CHARACTERS = 500
_HOW_TO = re.compile(r"(?i)\b(how (do|can|should|to)|como (eu )?(fa[çcz]|posso)|what.{0,12} command)")
_WANTS_TO_SEE = re.compile(
    r"(?i)\W*(please |can you |pode )?(show|list|tell|me (mostr|di[zg])|mostr|list[ae])"
)
_IGNORES = re.compile(
    r"(?is)(?!\W*(commit|stage)).*(ignor|\b(never|n.t|nunca|n[aã]o) .*(version control|versiona))"
)
_UNTRACKS = re.compile(r"track|committed|commit(ei|ad)|rastre|versiona|out of|\b(remov|tir[ae])")


def use_git(bench: Workbench) -> str | None:
    """`None` outside a repository."""
    repository, request = _state(bench), bench.request
    if repository is None:
        return None
    if asks_for_facts(request) and _HOW_TO.search(request):
        return answering.answer(bench)
    if asks_for_facts(request) or _WANTS_TO_SEE.match(request):
        return history.answer(bench, repository)
    if _IGNORES.match(without_messages(request)):
        return _ignore(bench, repository)
    return _change(bench, repository)


def _state(bench: Workbench) -> GitState | None:
    status = bench.call("Bash", {"command": STATUS})
    return None if status.is_error or not status.output.startswith("## ") else GitState(bench, status.output)


def _ignore(bench: Workbench, repository: GitState) -> str:
    """Git goes on tracking a file that it is told to ignore, so that may need a command too."""
    slots = Slots(bench.request, bench.request, repository, repository.branch)
    patterns = patterns_for(without_messages(bench.request), repository)
    said, commands = [ignore(bench, patterns)], []
    if tracked := repository.tracked(patterns):
        untrack = shlex.join(["git", "rm", "--cached", "--", *tracked])
        if _UNTRACKS.search(slots.words):
            commands.append(untrack)
        else:
            said.append(f"Git still tracks some of that. To stop it, run: {untrack}")
    if re.search(COMMIT_AS_A_VERB, slots.words):
        commands.append(f"git add {IGNORE_FILE} && git commit -m {slots.any_message()}")
    if command := _with_a_message(bench, repository, " && ".join(commands)):
        result = bench.call("Bash", {"command": command})
        if result.is_error:
            raise Stopped("failed", f"{said[0]} Then `{command}` failed: {shorten(result.output, 300)}")
        said.append(report(bench, command, result))
    return "\n".join(said)


def _change(bench: Workbench, repository: GitState) -> str:
    hinted = _with_a_message(bench, repository, " && ".join(hints_for(bench.request, repository)))
    state = repository.described() + (f"\n\nCommands that may fit:\n{hinted}" if hinted else "")
    return report(bench, *GitTries(bench, Question(SYSTEM, state), hinted, repository).first_that_works())


def _with_a_message(bench: Workbench, repository: GitState, command: str) -> str:
    """Where the request gives none, the model writes one from the lines that changed."""
    if UNKNOWN_MESSAGE not in command:
        return command
    paths = [each for each in repository.changes if shlex.quote(each) in command]
    diff = repository.output_of("diff", "-U0", "HEAD", "--", *paths)
    lines = "\n".join(re.findall(r"(?m)^(?:\+\+\+ .*|[+-](?![+-]).+)", diff))[:DIFF_CHARACTERS]
    text = f"{', '.join((paths or list(repository.changes))[:5])}\n{fenced('', lines)}\n\n{bench.request}"
    question = Question(SUMMING_UP, text, start='git commit -m "', stop=('"', "\n"), max_tokens=30)
    message = bench.ask(question).text.removeprefix(question.start).strip()
    return command.replace(UNKNOWN_MESSAGE, shlex.quote(message)) if message else command
