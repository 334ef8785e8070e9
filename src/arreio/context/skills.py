"""Skills and commands: a line each at the start, and the body on use."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from arreio.context.catalogue import lookup_key
from arreio.context.markdown import Document, find_file, markdown_under
from arreio.context.sources import Sources
from arreio.core.errors import ArreioError
from arreio.core.parts import NEEDS_TRUST
from arreio.core.text import well_formed
from arreio.hooks.config import Hook
from arreio.plugins.plugin import MANIFEST, Plugin

_WITHOUT_EFFECT = {
    "effort": "effort has no effect",
    "background": "it is waited for",
    "paths": "it is listed whatever files are read",
}


class Skill(Struct, frozen=True):
    """A prompt kept in a file, which the model loads by name or the user runs as a slash command."""

    name: str
    path: Path
    document: Document
    grants: Sequence[str]
    """Allow rules that hold for the rest of the turn."""
    hooks: Sequence[Hook] = ()
    plugin: Plugin | None = None
    override: str = ""
    """What the setting `skillOverrides` says of it."""

    @property
    def description(self) -> str:
        first_line = self.document.body.partition("\n")[0].lstrip("# ")
        return f"{self.document.text('description') or first_line} {self.document.text('whentouse')}".strip()

    @property
    def is_for_model(self) -> bool:
        return (
            not self.document.flag("disablemodelinvocation", False) and self.override != "user-invocable-only"
        )

    @property
    def is_for_user(self) -> bool:
        return self.document.flag("userinvocable", True)


class SkillFile(Struct, frozen=True):
    """A skill or a command that has been found, and not yet read."""

    kind: str
    name: str
    path: Path
    is_projects: bool = False
    plugin: Plugin | None = None


def load_skills(sources: Sources, overrides: Mapping[str, str], may_grant: bool) -> dict[str, Skill]:
    """By `lookup_key`. Personal ones beat the project's, and skills beat commands."""
    skills: dict[str, Skill] = {}
    inventory = sources.inventory
    for found in (
        *_own_files(sources),
        *(each for one in sources.plugins for each in _files_of(one, sources)),
    ):
        document = sources.load(found.path, found.is_projects, found.kind)
        if not document:
            continue
        name = _name_of(found, document)
        if first := skills.get(lookup_key(name)):
            if first.path != found.path:
                inventory.off(found.kind, name, found.path, f"{sources.name(first.path)} has the same name")
        elif overrides.get(name) == "off":
            inventory.off(found.kind, name, found.path, "skillOverrides turns it off")
        elif not found.plugin and sources.only_plugins_give("skills"):
            inventory.off(found.kind, name, found.path, "strictPluginOnlyCustomization is set")
        else:
            try:
                skills[lookup_key(name)] = _skill(sources, found, name, document, overrides, may_grant)
            except ArreioError as error:  # It does not run without a hook that may guard it.
                inventory.unsupported(found.kind, name, found.path, str(error))
    return skills


def _skill(
    sources: Sources,
    found: SkillFile,
    name: str,
    document: Document,
    overrides: Mapping[str, str],
    may_grant: bool,
) -> Skill:
    path, changes = found.path, [said for key, said in _WITHOUT_EFFECT.items() if key in document.written]
    if document.text("model").lower() not in ("", "inherit"):
        changes.append("it runs on the current model")
    if document.text("shell").lower() not in ("", "bash"):
        changes.append("its commands run in bash")
    grants = document.items("allowedtools") if may_grant else []
    if (
        grants
        and found.is_projects
        and not sources.is_trusted(f"allowed-tools in {sources.name(path)}", grants)
    ):
        grants = []
        sources.inventory.off("allowed-tools of", name, path, NEEDS_TRUST)
    hooks = sources.hooks_in(document, path, found.is_projects, found.plugin)
    sources.inventory.loaded(
        found.kind, name, path, changes, f"may use {', '.join(grants)}" if grants else ""
    )
    return Skill(name, path, document, grants, hooks, found.plugin, overrides.get(name, ""))


def _name_of(found: SkillFile, document: Document) -> str:
    name = found.name
    if found.plugin:
        stated = document.text("name") if found.kind == "skill" else ""
        name = f"{found.plugin.name}:{stated.removeprefix(f'{found.plugin.name}:') or name}"
    return re.sub(r"\s+", "-", well_formed(unicodedata.normalize("NFC", name)))


def _own_files(sources: Sources) -> Iterator[SkillFile]:
    personal = [*sources.user_folders, Path.home() / ".agents"]
    own = [
        each for each in sources.project_folders((".arreio", ".claude", ".agents")) if each not in personal
    ]
    for folder in (*personal, *own):
        for name, path in _skills_under(folder / "skills", sources):
            if not (path.parent / MANIFEST).is_file():  # That one is a plugin.
                yield SkillFile("skill", name, path, folder in own)
    for folder in (*personal, *own):
        for name, path in _commands_under(folder / "commands"):
            yield SkillFile("command", name, path, folder in own)


def _files_of(plugin: Plugin, sources: Sources) -> Iterator[SkillFile]:
    places = plugin.places("skills", "skills", sources.inventory)
    if not plugin.has_only_listed_skills:
        places.append(plugin.root / "skills" if (plugin.root / "skills").is_dir() else plugin.root)
    for place in dict.fromkeys(each.parent if each.is_file() else each for each in places):
        if path := find_file(place, "SKILL.md"):
            yield SkillFile("skill", plugin.name if place == plugin.root else place.name, path, plugin=plugin)
        elif place != plugin.root or "skills" in plugin.manifest:
            found = _skills_under(place, sources, says_what_is_missing=place != plugin.root)
            yield from (SkillFile("skill", name, path, plugin=plugin) for name, path in found)
    for place in plugin.places("commands", "commands", sources.inventory):
        yield from (SkillFile("command", name, path, plugin=plugin) for name, path in _commands_under(place))


def _skills_under(
    folder: Path, sources: Sources, says_what_is_missing: bool = True
) -> Iterator[tuple[str, Path]]:
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        each = folder / name
        if path := find_file(each, "SKILL.md"):
            yield name, path
        elif says_what_is_missing and not (each / MANIFEST).is_file():
            # Claude Code passes over these too, but their authors seldom mean that.
            for deeper in (path for path in markdown_under(each) if path.name.lower() == "skill.md"):
                yield deeper.parent.name, deeper
            if name.lower().endswith(".md") and name.lower() != "readme.md":
                sources.inventory.unsupported("skill", each.stem, each, "a skill is a folder with SKILL.md")


def _commands_under(place: Path) -> Iterator[tuple[str, Path]]:
    for path in markdown_under(place):
        yield ":".join(path.relative_to(place).with_suffix("").parts) if path != place else path.stem, path
