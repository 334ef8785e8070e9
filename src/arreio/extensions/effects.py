"""Showing a small model what its command did."""

from arreio.core.text import counted, shorten
from arreio.core.tools import ToolOutput
from arreio.extensions.listing import preview
from arreio.extensions.survey import MAX_PREVIEWS, CommandAid, with_notes


class Effects(CommandAid):
    """Names what is gone and previews what changed. Where nothing did, it counts the lines of output."""

    def applies(self) -> bool:
        return bool(self.actor.profile.preview_characters)

    def after_command(self, command: str, output: ToolOutput) -> ToolOutput:
        survey = self.survey
        is_explained = self.actor.profile.explains_errors and survey.rewritten_in_vain()
        if is_explained or not (survey.was_whole and survey.is_whole):
            return output
        return with_notes(output, *(self._effects() or _line_count(output)))

    def _effects(self) -> list[str]:
        survey, limit = self.survey, self.actor.profile.preview_characters
        notes = []
        if gone := [name for name in survey.before if name not in survey.after]:
            notes.append(f"Gone: {shorten(', '.join(gone), 200)}")
        for name in survey.changed[:MAX_PREVIEWS]:
            notes.append(preview(name, survey.content(name), limit, "now ") or f"Made {name}")
        if len(survey.changed) > MAX_PREVIEWS:
            notes.append(f"{counted(len(survey.changed) - MAX_PREVIEWS, 'more file')} changed.")
        return notes


def _line_count(output: ToolOutput) -> list[str]:
    """A small model cannot count what it reads. Long output may have been cut."""
    count = output.text.count("\n") + 1
    return [f"({count} lines)"] if count > 2 and not output.is_error and "[… cut" not in output.text else []
