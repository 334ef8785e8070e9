"""Output styles: a choice of how the main agent answers."""

from msgspec import Struct

from arreio.context.catalogue import lookup_key, named
from arreio.context.markdown import markdown_under
from arreio.context.sources import Sources

_BUILT_IN = {
    "default": "",
    "concise": "Give the result first, in as few words as will do.",
    "explanatory": "As you work, explain briefly why you chose each approach, and how the code works.",
    "learning": "Teach as you work. Leave one small, instructive part for the user, marked TODO(human).",
    "proactive": "Make reasonable assumptions and act. Ask only when a wrong guess would be costly.",
}


class Style(Struct, frozen=True):
    """Text that is added to the system prompt."""

    name: str
    text: str
    is_forced: bool = False
    """By its plugin, over the user's choice."""


def chosen_style(sources: Sources, wanted: str | None) -> Style | None:
    styles: dict[str, Style] = {}
    own = sources.project_folders()
    for place, plugin in sources.places("output-styles", "outputStyles"):
        for path in markdown_under(place):
            if document := sources.load(path, place.parent in own, "output style"):
                prefix = f"{plugin.name}:" if plugin else ""
                is_forced = plugin is not None and document.flag("forceforplugin", False)
                style = Style(prefix + (document.text("name") or path.stem), document.body, is_forced)
                for name in (style.name, prefix + path.stem):
                    styles.setdefault(lookup_key(name), style)
                sources.inventory.loaded("output style", style.name, path)
    styles = {name: Style(name, text) for name, text in _BUILT_IN.items()} | styles
    forced = next((each for each in styles.values() if each.is_forced), None)
    found = forced or named(styles, wanted or "default")
    if found is None:
        sources.inventory.unsupported(
            "output style", str(wanted), "outputStyle", "there is none of that name"
        )
    return found if found and found.text else None
