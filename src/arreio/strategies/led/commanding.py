"""Shell work: the model sees the folder, and writes one command as plain code."""

import re

from arreio.core.messages import ToolResult
from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.core.text import shorten, well_formed
from arreio.core.tools import NO_OUTPUT
from arreio.extensions.file_names import is_named, meant, with_real_names
from arreio.extensions.listing import list_names
from arreio.extensions.survey import Survey
from arreio.finding.words import asks_for_change, asks_for_facts, stems
from arreio.rewriting.blocks import fenced
from arreio.safety.deletions import overwritten
from arreio.strategies.led.shell_effects import NO_CHANGE, only_handles_files, shortfall
from arreio.strategies.led.shell_hints import best_fits, placeholder_in, worth_showing
from arreio.strategies.led.tries import Tries
from arreio.strategies.led.workbench import Workbench

SYSTEM = (
    "You are a shell expert. Reply with the shortest command that does exactly what is asked. "
    "Use plain programs: ls, cat, head, tail, wc, grep, find, sort, uniq, cut, tr, awk, sed -i, echo, cp, "
    "mv, rm, mkdir -p, touch, chmod, tar, diff, python3."
)
ANSWERING = "Answer the question from the output shown, in one sentence."
OUTPUT_CHARACTERS = 2000
READ_CHARACTERS = 700


def use_shell(bench: Workbench, must_change: bool = False) -> str:
    survey, room = bench.turn.extension(Survey), bench.actor.profile.listing_characters
    state = well_formed(list_names(survey.at_start, room)) if room else ""
    hints = worth_showing(best_fits(bench.request, survey.at_start, bench.read))
    if hints:
        state += "\n\nCommands that may fit:\n" + "\n".join(hints)
    worked = [each for each in bench.actor.profile.examples if len(each.steps) == 1]
    examples = tuple((each.prompt, f"```bash\n{each.steps[0][0]}\n```") for each in worked)
    must_change = not asks_for_facts(bench.request) and (must_change or asks_for_change(bench.request))
    tries = _ShellTries(bench, Question(SYSTEM, state, examples), must_change, hints)
    return report(bench, *tries.first_that_works())


def run_as_given(bench: Workbench, command: str) -> str:
    result = bench.call("Bash", {"command": command})
    bench.turn.require_no_halt()
    if result.is_error:
        raise Stopped("failed", f"`{command}` failed: {shorten(result.output, OUTPUT_CHARACTERS)}")
    return report(bench, command, result)


class _ShellTries(Tries):
    """Each command is judged by what it did to the files. What a failed one did is put back."""

    def __init__(self, bench: Workbench, question: Question, must_change: bool, hints: list[str]) -> None:
        super().__init__(bench, question)
        self._must_change = must_change
        self._hinted = [hint.partition("\n")[2] for hint in hints]
        self._survey = bench.turn.extension(Survey)

    def attempt(self, command: str) -> ToolResult | None:
        if not only_handles_files(command):
            return super().attempt(command)
        survey, recorder = self._survey, self.bench.turn.recorder
        with survey.checkpoints() as checkpoints:
            result = super().attempt(command)
        if recorder and checkpoints and not result and survey.before != survey.after:
            recorder.go_back(checkpoints[0])
            self.bench.tell("That command did not do the job, so the files were put back.")
        return result

    def chosen(self, lines: list[str]) -> list[str]:
        """Having copied one of the commands shown, a model may go on to the other, or to another file."""
        if len(lines) < 2 or lines[0] not in self._hinted:
            return lines
        others = set(self._survey.at_start) - set(meant(self.bench.request, self._survey.at_start))
        return lines[:1] + [
            line
            for line in lines[1:]
            if line not in self._hinted and not any(is_named(path, line) for path in others)
        ]

    def repaired(self, line: str) -> str:
        return with_real_names(line, self._survey.requested.existing)

    def flaw(self, command: str) -> str | None:
        if placeholder := placeholder_in(command, self.bench.request):
            return f"Write the real value in place of {placeholder}."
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

    def shortfall(self, command: str, result: ToolResult) -> str | None:
        return shortfall(self._survey, self.bench.request, command, result.output, self._must_change)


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
