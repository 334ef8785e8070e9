"""Skills and commands: a line each at the start, and the body on use."""

import re
import shlex
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from arreio.context.instructions import mentioned_files
from arreio.context.markdown import Document, find_file, markdown_under
from arreio.context.sources import Sources
from arreio.core.messages import Section
from arreio.core.text import shorten, well_formed

_UNSUPPORTED = ("hooks", "model", "effort", "background", "disallowedtools", "paths", "shell")
_PLACEHOLDER = re.compile(r"\$(?:ARGUMENTS\[(\d{1,3})\]|(\d)(?![\d.,]?\d)|\{(\w+)\}|([A-Za-z_]\w*))")


class Skill(Struct, frozen=True):
    """A prompt kept in a file, which the model loads by name or the user runs as a slash command."""

    name: str
    path: Path
    document: Document
    grants: Sequence[str]
    """Allow rules that hold for the rest of the turn."""

    @property
    def description(self) -> str:
        first_line = self.document.body.partition("\n")[0].lstrip("# ")
        return f"{self.document.text('description') or first_line} {self.document.text('whentouse')}".strip()

    @property
    def is_for_model(self) -> bool:
        return not self.document.flag("disablemodelinvocation", False)

    @property
    def is_for_user(self) -> bool:
        return self.document.flag("userinvocable", True)


def lookup_key(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().removeprefix("/").casefold()


def load_skills(sources: Sources) -> dict[str, Skill]:
    """By `lookup_key`. Personal ones beat the project's, and skills beat commands."""
    skills: dict[str, Skill] = {}
    for name, path, is_projects in _candidates(sources):
        name = re.sub(r"\s+", "-", well_formed(unicodedata.normalize("NFC", name)))
        if lookup_key(name) in skills:
            continue
        document = sources.load(path, is_projects)
        if not document:
            continue
        grants = document.items("allowedtools")
        if (
            grants
            and is_projects
            and not sources.is_trusted(f"allowed-tools in {sources.name(path)}", grants)
        ):
            grants = []
        if ignored := [key for key in _UNSUPPORTED if key in document.fields]:
            sources.warnings.append(f"{sources.name(path)}: ignoring the unsupported {', '.join(ignored)}.")
        skills[lookup_key(name)] = Skill(name, path, document, grants)
    return skills


def _candidates(sources: Sources) -> Iterator[tuple[str, Path, bool]]:
    personal = [*sources.user_folders, Path.home() / ".agents"]
    own = [
        each for each in sources.project_folders((".arreio", ".claude", ".agents")) if each not in personal
    ]
    for folder in (*personal, *own):
        for each in sorted((folder / "skills").glob("*/")):
            if path := find_file(each, "SKILL.md"):
                yield each.name, path, folder in own
    for folder in (*personal, *own):
        for path in markdown_under(folder / "commands"):
            yield ":".join(path.relative_to(folder / "commands").with_suffix("").parts), path, folder in own


def catalogue(source: str, heading: str, entries: Sequence[tuple[str, str]], window: int) -> list[Section]:
    """A line each. The descriptions shorten as needed to stay near a tenth of the window."""
    if not entries:
        return []
    room = min(window * 4 // 10 // len(entries), 1024)
    lines = [
        f"- {name}: {shorten(text, room - len(name))}" if room - len(name) > 20 else f"- {name}"
        for name, text in sorted(entries)
    ]
    return [Section(source, "\n".join([heading, *lines]))]


def expand(
    skill: Skill,
    arguments: str,
    variables: dict[str, str],
    run: Callable[[str], str],
    read: Callable[[Path], str],
) -> str:
    """The body, in one pass, so that nothing in an argument or a command's output is expanded in turn."""
    placeholders = Placeholders(skill, arguments, variables)
    parts = re.split(r"(?<![\w`])!`([^`\n]+)`", skill.document.body)
    prose = [placeholders.filled(part) for part in parts[::2]]
    outputs = [run(placeholders.as_command(part)) for part in parts[1::2]]
    text = "".join(piece for pair in zip(prose, [*outputs, ""], strict=True) for piece in pair)
    if arguments and not placeholders.has_used_arguments:
        text += f"\n\nARGUMENTS: {arguments}"
    folders = (Path(variables["CLAUDE_PROJECT_DIR"]), skill.path.parent)
    for path in dict.fromkeys(
        each for folder in folders for each in mentioned_files(" ".join(prose), folder)
    ):
        text += f"\n\n{path}:\n{read(path)}"
    return text


class Placeholders:
    """`$ARGUMENTS` and its kin, with their values for one use of a skill."""

    def __init__(self, skill: Skill, arguments: str, variables: dict[str, str]) -> None:
        self.has_used_arguments = False
        self._arguments = arguments
        try:
            self._words = shlex.split(arguments)
        except ValueError:
            self._words = arguments.split()
        self._named = dict(zip(skill.document.items("arguments"), [*self._words, *[""] * 50], strict=False))
        self._variables = variables | {"CLAUDE_SKILL_DIR": well_formed(str(skill.path.parent))}

    def filled(self, text: str) -> str:
        def value_or_written(found: re.Match[str]) -> str:
            each = self._value(found)
            return found[0] if each is None else each

        return _PLACEHOLDER.sub(value_or_written, text)

    def as_command(self, text: str) -> str:
        """Values go in as shell variables, so that they stay text."""
        values: list[str] = []

        def variable(found: re.Match[str]) -> str:
            is_in_single_quotes = text.count("'", 0, found.start()) % 2
            if is_in_single_quotes and found[2]:  # As in awk '{print $1}'.
                return found[0]
            each = self._value(found)
            if each is None:
                return found[0]
            if re.fullmatch(r"[\w./:=@+-]*", each):
                return each
            values.append(f"value{len(values)}={shlex.quote(each)}; ")
            reference = f"${{value{len(values) - 1}}}"
            if is_in_single_quotes:
                return f"'\"{reference}\"'"
            is_split = found[4] == "ARGUMENTS" or text.count('"', 0, found.start()) % 2
            return reference if is_split else f'"{reference}"'

        command = _PLACEHOLDER.sub(variable, text)
        return "".join([*values, command])

    def _value(self, found: re.Match[str]) -> str | None:
        index, name = found[1] or found[2], found[3] or found[4]
        if name in self._variables:
            return self._variables[name]
        if not (index or name == "ARGUMENTS" or name in self._named):
            return None
        self.has_used_arguments = True
        if index:
            return "".join(self._words[int(index) : int(index) + 1])
        return self._named.get(name, self._arguments)
