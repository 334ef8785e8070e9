"""Parsing the files that a command changed."""

from arreio.core.tools import ToolOutput
from arreio.extensions.survey import CommandAid, with_errors

MAX_FILES = 20


class SyntaxCheck(CommandAid):
    """Fails a command that leaves a file of code or settings unreadable."""

    def applies(self) -> bool:
        return self.actor.profile.checks_syntax

    def after_command(self, command: str, output: ToolOutput) -> ToolOutput:
        return with_errors(output, *filter(None, map(self._error, self.survey.changed[:MAX_FILES])))

    def _error(self, name: str) -> str:
        from arreio.rewriting.syntax import can_be_checked, syntax_error

        text = self.survey.content(name) if can_be_checked(name) else None
        error = syntax_error(name, text) if text else None
        return f"{name} has a syntax error ({error}). Mend it." if error else ""
