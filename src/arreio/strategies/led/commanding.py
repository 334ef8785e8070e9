"""Shell work: the model sees the folder, and writes one command as plain code."""

import re

from arreio.core.messages import ToolResult
from arreio.core.question import Question
from arreio.core.tools import NO_OUTPUT
from arreio.extensions.file_names import is_named, with_real_names
from arreio.extensions.listing import FileListing
from arreio.extensions.survey import Survey
from arreio.finding.words import asks_for_change, asks_for_facts, stems
from arreio.rewriting.blocks import fenced
from arreio.safety.deletions import overwritten
from arreio.strategies.led.tries import Tries
from arreio.strategies.led.workbench import Workbench

SYSTEM = (
    "You are a shell expert. Reply with the shortest command that does exactly what is asked. "
    "Use plain programs: ls, cat, head, tail, wc, grep, find, sort, uniq, cut, tr, awk, sed -i, echo, cp, "
    "mv, rm, mkdir -p, touch, chmod, tar, diff, python3."
)
ANSWERING = "Answer the question from the output shown, in one sentence."
NO_CHANGE = "It changed no file."
OUTPUT_CHARACTERS = 2000
READ_CHARACTERS = 700
_UNSURVEYED = re.compile(
    r"(?<![^\s>='\"])(~|/\w|\.\.?\w|\.\./|\$\{?[A-Z])|/\.\w|\b(git|export|cd|pip\d?|npm|kill)\b"
)
"""Hidden files, those outside the project, and what is no file."""


def use_shell(bench: Workbench, must_change: bool = False) -> str:
    listing = bench.turn.extension(FileListing)
    state = "\n".join(each.text for each in listing.opening()) if listing.applies() else ""
    worked = [each for each in bench.actor.profile.examples if len(each.steps) == 1]
    examples = tuple((each.prompt, f"```bash\n{each.steps[0][0]}\n```") for each in worked)
    must_change = not asks_for_facts(bench.request) and (must_change or asks_for_change(bench.request))
    return report(
        bench, *_ShellTries(bench, Question(SYSTEM, state, examples), must_change).first_that_works()
    )


class _ShellTries(Tries):
    """A request for a change is not done by a command that leaves every file as it was."""

    def __init__(self, bench: Workbench, question: Question, must_change: bool) -> None:
        super().__init__(bench, question)
        self._must_change = must_change
        self._survey = bench.turn.extension(Survey)

    def repaired(self, line: str) -> str:
        return with_real_names(line, self._survey.requested.existing)

    def flaw(self, command: str) -> str | None:
        wanted = stems(self.bench.request)
        for path in overwritten(command, self.bench.actor.workspace.folder):
            if not wanted & stems(path.stem or path.name):
                return f"It overwrites {path.name}, which the request does not name."
        return None

    def amended(self, command: str, failure: str) -> str | None:
        making = re.search(r"mkdir -p ([\w./-]+)$", failure)
        if making and is_named(making[1], self.bench.request):
            return f"{making[0]} && {command}"
        only_prints = failure == NO_CHANGE and re.fullmatch(r"sed (?!-[ni])[^|;&>]*", command)
        return command.replace("sed ", "sed -i ", 1) if only_prints else None

    def shortfall(self, command: str) -> str | None:
        survey = self._survey
        can_tell = (
            survey.applies() and survey.was_whole and survey.is_whole and not _UNSURVEYED.search(command)
        )
        if not self._must_change or not can_tell or survey.before.keys() != survey.after.keys():
            return None
        only_touches = re.fullmatch(r"touch [^&|;>]*", command) and "touch" not in self.bench.request.lower()
        return NO_CHANGE if only_touches or not survey.changed else None


def report(bench: Workbench, command: str, result: ToolResult) -> str:
    """A question gets a sentence. The output is shown too, since the sentence may be wrong."""
    output = "" if result.output == NO_OUTPUT else result.output
    cut = "…" if len(output) > OUTPUT_CHARACTERS else ""
    ran = f"Ran: {command}\n{output[:OUTPUT_CHARACTERS]}{cut}".rstrip()
    if output and ("?" in bench.request or asks_for_facts(bench.request)):
        shown = fenced("", f"$ {command}\n{output[:READ_CHARACTERS]}")
        answer = bench.ask(Question(ANSWERING, f"{shown}\n\n{bench.request}", max_tokens=80)).text
        return f"{answer.strip()}\n\n{ran}"
    return ran
