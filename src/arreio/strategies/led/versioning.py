"""A request about git: the model sees the state of the repository, and writes the commands as plain code."""

import re
import shlex

from msgspec.structs import replace

from arreio.core.messages import ToolResult
from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.core.text import shorten
from arreio.core.tools import NO_OUTPUT
from arreio.extensions.file_names import is_named
from arreio.finding.search import named_files
from arreio.finding.words import asks_for_facts
from arreio.rewriting.blocks import code_in, fenced
from arreio.safety.permissions.programs import is_read_only
from arreio.safety.permissions.shell import analyse
from arreio.strategies.led import answering, editing
from arreio.strategies.led.workbench import Workbench

SYSTEM = "You are a git expert. Reply with the fewest commands that do what is asked, and nothing else."
ANSWERING = "Answer the question from the output shown, in one sentence."
STATUS_LINES = 12
OUTPUT_CHARACTERS = 700
TRIES = 3
RECENT_COMMITS = ("git", "log", "-5", "--format=%h by %an on %as: %s", "--")
"""What answers most questions, when the model's own command shows nothing."""
RETRY_TEMPERATURE = 0.7
_SHARING = re.compile(r"(?i)push|pull|remot|origin|publi|sync|sincr|upload|\b(envi|sobe|suba|puxa)")
IGNORE_FILE = ".gitignore"
_ASKED_WITH = {
    "commit": "comm?it|check in|amend|save|salv|grav",
    "merge": "merg|mescl|junt|bring|traz",
    "rebase": "rebas|squash",
    "revert": "rever|undo|desfa",
}
_STATES = {"??": "untracked", "D": "deleted", "A": "added", "M": "modified", "R": "renamed"}


def use_git(bench: Workbench) -> str | None:
    """`None` outside a repository."""
    status = bench.call("Bash", {"command": "git status --short --branch"})
    if status.is_error or not status.output.startswith("## "):
        return None
    is_question = asks_for_facts(bench.request)
    if re.search("(?i)ignor", bench.request) and not is_question:  # No git command does this.
        return _ignore(bench, status.output)
    state, failures = _described(status.output), dict[str, str]()
    for seed in range(TRIES):
        text = "\n\n".join([state, bench.request, *failures.values()])
        question = Question(SYSTEM, text, start="```bash", stop=("\n```",), max_tokens=80)
        question = replace(question, temperature=RETRY_TEMPERATURE, seed=seed) if seed else question
        command = _joined(code_in(bench.ask(question).text), bench.request)
        if is_question and not _only_reads(command):
            return answering.answer(bench)
        if not command or command in failures or _rewrites_history_unasked(command, bench.request):
            continue
        result = bench.call("Bash", {"command": command})
        if is_question and (result.is_error or result.output == NO_OUTPUT):
            command = shlex.join([*RECENT_COMMITS, *named_files(bench.request, bench.files)[:STATUS_LINES]])
            result = bench.call("Bash", {"command": command})
        if not result.is_error:
            return _report(bench, command, result)
        failures[command] = f"`{command}` failed: {shorten(result.output, 200)}"
        if "exit_code" not in result.details:  # The gate refused it.
            break
    raise Stopped(
        "failed", " ".join(failures.values()) or "The model wrote no git command that fits the request."
    )


def _ignore(bench: Workbench, status: str) -> str:
    """What the request names, of that which git does not track. Otherwise the model writes the patterns."""
    untracked = [line[3:] for line in status.split("\n") if line.startswith("?? ")]
    named = [each for each in untracked if is_named(each.rstrip("/"), bench.request) and each != IGNORE_FILE]
    old = bench.read(IGNORE_FILE)
    if named and old and "*" not in bench.request:
        bench.change(IGNORE_FILE, old, "\n".join([old.rstrip("\n"), *named, ""]))
        return f"Added {', '.join(named)} to {IGNORE_FILE}."
    if changed := editing.edit_file(bench, IGNORE_FILE):
        return changed
    raise Stopped("failed", f"{IGNORE_FILE} was not changed. Give the pattern to ignore.")


def _rewrites_history_unasked(command: str, request: str) -> bool:
    """Undo does not take a commit back."""
    verbs = re.findall(r"\bgit (commit|merge|rebase|revert)\b", command)
    return any(not re.search(_ASKED_WITH[verb], request, re.IGNORECASE) for verb in verbs)


def _only_reads(command: str) -> bool:
    script = analyse(command)
    return not script.writes and all(each.words and is_read_only(each.words) for each in script.commands)


def _described(status: str) -> str:
    """In words, since a small model cannot read git's letters."""
    branch, *changes = status.split("\n")
    lines = [f"On branch {branch[3:].partition('...')[0]}."]
    for line in changes[:STATUS_LINES]:
        if state := _STATES.get(line[:2].strip()) or _STATES.get(line[:1]):
            lines.append(f"{state}: {line[3:]}")
    return "\n".join(lines)


def _joined(code: str, request: str) -> str:
    """So that a failure stops the rest. A model ends with a push out of habit."""
    lines = [line.strip().removeprefix("$ ") for line in code.split("\n")]
    unwanted = ("#",) if _SHARING.search(request) else ("#", "git push", "git pull")
    return " && ".join(line for line in lines if line and not line.startswith(unwanted))


def _report(bench: Workbench, command: str, result: ToolResult) -> str:
    output = "" if result.output == NO_OUTPUT else result.output[:OUTPUT_CHARACTERS]
    if output and "?" in bench.request:
        shown = fenced("", f"$ {command}\n{output}")
        answer = bench.ask(Question(ANSWERING, f"{shown}\n\n{bench.request}", max_tokens=80)).text
        return f"{answer.strip()}\n\n(Ran: {command})"
    return f"Ran: {command}\n{output}".rstrip()
