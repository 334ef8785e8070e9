"""After only looking, a small model often says that it looked, and not what it saw."""

import re

from arreio.core.tools import NO_OUTPUT, ToolOutput
from arreio.extensions.survey import CommandAid

MAX_RESULT_CHARACTERS = 80


class UntoldResult(CommandAid):
    """Sends back, once, an answer that leaves out the short output of a turn that changed nothing."""

    _found = ""
    _is_over = False

    def applies(self) -> bool:
        return self.actor.profile.asks_for_results

    def after_command(self, command: str, output: ToolOutput) -> ToolOutput:
        survey, printed = self.survey, self.survey.printed.text
        is_short = not output.is_error and len(printed) <= MAX_RESULT_CHARACTERS and printed != NO_OUTPUT
        self._found = printed if is_short else ""
        self._is_over = self._is_over or survey.after != survey.before
        return output

    def objection(self, answer: str) -> str | None:
        if getattr(self.actor.conversation.messages[-1], "from_harness", False):
            return None
        words = re.findall(r"\d+", self._found) or re.findall(r"\w+", self._found)
        is_told = not words or any(word.casefold() in answer.casefold() for word in words)
        was_over, self._is_over = self._is_over, True
        return None if is_told or was_over else f"Answer again, and include the result: {self._found}"
