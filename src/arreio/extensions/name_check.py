"""Holding a small model to the file names in the request."""

from arreio.core.messages import ToolCall
from arreio.core.tools import ToolOutput
from arreio.extensions.survey import CommandAid, command_of, with_notes, worth_another_try


class NameCheck(CommandAid):
    """Stops a command whose file name comes from nowhere, and names a file that was forgotten."""

    def applies(self) -> bool:
        return self.actor.profile.checks_names

    def before_call(self, call: ToolCall) -> ToolOutput | None:
        survey, command = self.survey, command_of(call)
        slip = survey.requested.slip(command, survey.before) if command and survey.was_whole else ""
        return worth_another_try(ToolOutput(slip, is_error=True)) if slip else None

    def after_command(self, command: str, output: ToolOutput) -> ToolOutput:
        survey = self.survey
        if output.is_error or not survey.is_whole:
            return output
        forgotten = survey.requested.forgotten(command, [*survey.after, *survey.unlisted])
        return worth_another_try(with_notes(output, forgotten)) if forgotten else output
