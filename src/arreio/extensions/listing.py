"""Showing a small model the folder, and the files that the request names."""

import re
from collections.abc import Sequence

from arreio.agent.playbook import ActorExtension
from arreio.core.messages import Section
from arreio.core.text import counted, well_formed
from arreio.extensions.survey import MAX_PREVIEWS, Survey


class FileListing(ActorExtension):
    """With each request: the names, into subfolders, and a preview of those that the prompt mentions."""

    def applies(self) -> bool:
        return self.actor.equipment.has_built_in_tools and bool(self.actor.profile.listing_characters)

    def opening(self) -> Sequence[Section]:
        survey, profile = self.turn.extension(Survey), self.actor.profile
        named = survey.requested.existing[:MAX_PREVIEWS]
        previews = [preview(name, survey.content(name), profile.preview_characters) for name in named]
        lines = [list_names(survey.at_start, profile.listing_characters), *filter(None, previews)]
        return [Section("files", well_formed("\n".join(lines)))]


def list_names(names: list[str], room: int) -> str:
    shown: list[str] = []
    for name in names:
        room -= len(name) + 2
        if room < 0:
            return f"Files: {', '.join([*map(_quoted, shown), '…'])}"
        shown.append(name)
    parents = {name.rstrip("/").rpartition("/")[0] + "/" for name in names}
    return f"Files: {', '.join(_quoted(name) for name in names if name not in parents) or 'none'}"


def preview(name: str, text: str | None, limit: int, when: str = "") -> str:
    if not limit or text is None:
        return ""
    text = text.replace("\r\n", "\n").rstrip("\n")
    if len(text) <= limit:
        return f"{name} {when}contains:\n{text}" if text else f"{name} is {when}empty."
    start = text[: limit // 4]
    whole_lines = start.rpartition("\n")[0]
    size = counted(text.count("\n") + 1, "line")
    return f"{name} {when}has {size}, starting:\n{whole_lines or start}\n…"


def _quoted(name: str) -> str:
    return repr(name) if re.search(r"[^\w./-]", name) else name
