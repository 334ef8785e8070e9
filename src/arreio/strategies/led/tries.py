"""Asking for a command until one works. Each question shows how the earlier ones failed."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from arreio.core.messages import ToolCall, ToolResult
from arreio.core.profile import CAN_RETRY
from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.core.text import shorten
from arreio.extensions.deletion_check import DeletionCheck
from arreio.rewriting.blocks import code_in
from arreio.strategies.led.workbench import Workbench

TRIES = 4
WARM = 0.7
MAX_TOKENS = 100
ERROR_CHARACTERS = 300
_SEARCH = re.compile(r"grep [^|;&>]*")
_COMPARISON = re.compile(r"(diff|cmp) [^|;&]*")
"""Like a search, it answers with exit code 1."""
_SPANS_LINES = re.compile(r"(?m)<<|[\\|&{]$|\b(do|then|else|in)$")


class Tries:
    """The model's commands for one request. `question` has the text that goes before the request."""

    def __init__(self, bench: Workbench, question: Question) -> None:
        self.bench = bench
        self._question = replace(question, start="```bash", stop=("\n```",), max_tokens=MAX_TOKENS)
        self._failures: dict[str, str] = {}

    def repaired(self, line: str) -> str:
        """One line as it is to run. An empty one is dropped."""
        return line

    def chosen(self, lines: list[str]) -> list[str]:
        """Those that are meant to run."""
        return lines

    def settled(self, command: str) -> str:
        """The whole of the first reply, as it is to run."""
        return command

    def flaw(self, command: str) -> str | None:
        """Why it must not run."""
        return None

    def shortfall(self, command: str, result: ToolResult) -> str | None:
        """Why it has not done the job, though it ran without an error."""
        return None

    def amended(self, command: str, failure: str) -> str | None:
        """What to try next, where code can see the slip. Asked again, a model mostly repeats itself."""
        return None

    def first_that_works(self) -> tuple[str, ToolResult]:
        """One that needs the user's leave to delete is left for last. Raises `Stopped` if none works."""
        doubtful: list[str] = []
        for command in self._commands():
            if flaw := self.flaw(command):
                self._failures[command] = flaw
            elif doubt := self._doubt(command):
                self._failures[command] = doubt
                doubtful.append(command)
            elif result := self.attempt(command):
                return command, result
        if doubtful and (result := self.attempt(doubtful[0])):
            return doubtful[0], result
        raise Stopped("failed", " ".join(self._told()[-2:]) or "The model wrote no command for the request.")

    def _commands(self) -> Iterator[str]:
        """Each is asked for only once the one before has failed."""
        for seed in range(TRIES):
            command, self.bench.questions_spent = self._write(seed), seed + 1
            command = command if seed else self.settled(command)
            if command and command not in self._failures:
                yield command
                amended = self.amended(command, self._failures[command])
                if amended and amended not in self._failures:
                    yield amended

    def _write(self, seed: int) -> str:
        text = "\n\n".join(filter(None, [self._question.text, self.bench.request, *self._told()]))
        question = replace(self._question, text=text)
        if seed:
            question = replace(question, temperature=WARM, seed=seed)
        reply = self.bench.ask(question)
        return self._joined(code_in(reply.text)) if reply.stop == "end" else ""

    def _joined(self, code: str) -> str:
        """So that a failure stops the rest."""
        lines = [line.strip().removeprefix("$ ") for line in code.split("\n")]
        lines = [line for line in lines if line and not line.startswith("#")]
        has_open_quote = any(line.count("'") % 2 or line.count('"') % 2 for line in lines)
        if _SPANS_LINES.search(code) or has_open_quote:
            return code if all(map(self.repaired, lines)) else ""
        bare = [re.sub(r"""\s+#[^'"]*$""", "", line) for line in lines]
        bare = self.chosen(bare)
        parts = [self.repaired(part) for line in bare for part in line.split(" && ")]
        return " && ".join(filter(None, parts))

    def _told(self) -> list[str]:
        return [f"`{command}` failed: {output}" for command, output in self._failures.items()]

    def _doubt(self, command: str) -> str | None:
        check = self.bench.turn.extension(DeletionCheck)
        return check.doubt(ToolCall("", "Bash", {"command": command})) if check.applies() else None

    def attempt(self, command: str) -> ToolResult | None:
        """`None` if it failed."""
        result = self.bench.call("Bash", {"command": command})
        self.bench.turn.require_no_halt()
        found_nothing = _SEARCH.fullmatch(command) and re.fullmatch(r"(0\n)?Exit code 1", result.output)
        if found_nothing:
            return replace(result, output="Nothing matches.")
        if _COMPARISON.fullmatch(command) and result.details.get("exit_code") == 1:
            return replace(result, output=result.output.removesuffix("Exit code 1").rstrip())
        if result.is_error or result.details.get(CAN_RETRY):
            self._failures[command] = shorten(result.output, ERROR_CHARACTERS)
            if not result.details.keys() & {"exit_code", CAN_RETRY}:  # It was refused, or ran out of time.
                raise Stopped("failed", f"`{command}` failed: {self._failures[command]}")
        elif shortfall := self.shortfall(command, result):
            self._failures[command] = shortfall
        else:
            return result
        return None
