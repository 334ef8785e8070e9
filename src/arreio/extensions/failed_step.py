"""Keeping a small model from passing over a failure."""

from arreio.core.messages import ToolResult, UserMessage
from arreio.core.profile import CAN_RETRY
from arreio.core.stopping import Stopped
from arreio.core.text import shorten
from arreio.core.tools import ToolOutput
from arreio.extensions.survey import CommandAid, worth_another_try


class FailedStep(CommandAid):
    """Marks a failure that explains itself for another try. An answer right after one is no success."""

    def applies(self) -> bool:
        return bool(self.actor.profile.retries)

    def after_command(self, command: str, output: ToolOutput) -> ToolOutput:
        # A silent failure, such as a search that found nothing, may well be the answer.
        printed = self.survey.printed
        return worth_another_try(output) if printed.is_error and "\n" in printed.text else output

    def objection(self, answer: str) -> None:
        if getattr(self.actor.conversation.messages[-1], "from_harness", False):
            return  # The harness knows what its own steps mean.
        earlier = reversed(self.actor.conversation.messages[:-1])
        last = next(each for each in earlier if not (isinstance(each, UserMessage) and each.from_harness))
        has_failed = isinstance(last, ToolResult) and last.is_error and last.details.get(CAN_RETRY)
        if isinstance(last, ToolResult) and has_failed and self.turn.goal is None and not self.actor.roles:
            said = shorten(last.output, 200)
            raise Stopped("failed", f"The model's last step failed, whatever its answer says: {said}")
