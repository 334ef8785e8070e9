"""Keeping a small model from passing over a failure."""

from arreio.core.events import Notice
from arreio.core.messages import ToolResult
from arreio.core.tools import ToolOutput
from arreio.extensions.survey import CommandAid, worth_another_try


class FailedStep(CommandAid):
    """Marks a failure that explains itself for another try, and warns of an answer that follows one."""

    def applies(self) -> bool:
        return bool(self.actor.profile.retries)

    def after_command(self, command: str, output: ToolOutput) -> ToolOutput:
        # A silent failure, such as a search that found nothing, may well be the answer.
        printed = self.survey.printed
        return worth_another_try(output) if printed.is_error and "\n" in printed.text else output

    def objection(self, answer: str) -> None:
        before_answer = self.actor.conversation.messages[-2]
        if isinstance(before_answer, ToolResult) and before_answer.is_error:
            self.turn.emit(Notice("The model's last step failed, whatever its answer says."))
