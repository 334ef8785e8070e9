"""Parsing the files that a command changed."""

import ast
import json

from arreio.core.tools import ToolOutput
from arreio.extensions.survey import CommandAid, with_errors

MAX_FILES = 20


class SyntaxCheck(CommandAid):
    """Fails a command that leaves a Python or JSON file unreadable."""

    def applies(self) -> bool:
        return self.actor.profile.checks_syntax

    def after_command(self, command: str, output: ToolOutput) -> ToolOutput:
        return with_errors(output, *filter(None, map(self._error, self.survey.changed[:MAX_FILES])))

    def _error(self, name: str) -> str:
        text = self.survey.content(name) if name.endswith((".py", ".json")) else None
        if not text:
            return ""
        parse = ast.parse if name.endswith(".py") else json.loads
        try:
            parse(text)
        except (SyntaxError, json.JSONDecodeError) as error:
            return f"{name} has a syntax error on line {error.lineno}: {error.msg}. Mend it."
        except (ValueError, RecursionError, MemoryError):
            pass  # Past the parser's limits, which says nothing about the file.
        return ""
