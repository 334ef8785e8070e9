"""Expanding a skill's body: its arguments, variables, commands and files."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path

from arreio.context.instructions import mentioned_files
from arreio.context.skills import Skill
from arreio.core.patterns import lazy_pattern
from arreio.core.text import well_formed

_PLACEHOLDER = lazy_pattern(
    r"(?P<escape>(?<!\\)\\)?\$(?:ARGUMENTS\[(?P<place>\d{1,3})\]|(?P<digit>\d)(?![\d.,]?\d)|(?=(?P<price>\d))"
    r"|\{(?P<braced>[\w.]+)\}|(?P<bare>[A-Za-z_]\w*))"
)
_COMMAND = lazy_pattern(
    r"(?<![\w`])!`([^`\n]+)`|^[ \t]*```![ \t]*\n((?:(?!```).*\n)*)[ \t]*```", re.MULTILINE
)


def expand(
    skill: Skill,
    arguments: str,
    variables: dict[str, str],
    run: Callable[[str], str],
    read: Callable[[Path], str],
) -> str:
    """The body, in one pass, so that nothing in an argument or a command's output is expanded in turn."""
    placeholders = Placeholders(skill, arguments, variables)
    parts = _COMMAND.split(skill.document.body)
    prose = [placeholders.filled(part) for part in parts[::3]]
    commands = (inline or fenced or "" for inline, fenced in zip(parts[1::3], parts[2::3], strict=True))
    outputs = [run(placeholders.as_command(each.strip())) for each in commands]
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
        self._variables |= skill.plugin.variables(with_secrets=False) if skill.plugin else {}

    def filled(self, text: str) -> str:
        def value_or_written(found: re.Match[str]) -> str:
            each = self._value(found)
            return self._as_written(found) if each is None else (found["escape"] or "") + each

        return _PLACEHOLDER.sub(value_or_written, text)

    def as_command(self, text: str) -> str:
        """Values go in as shell variables, so that they stay text."""
        values: list[str] = []

        def variable(found: re.Match[str]) -> str:
            is_in_single_quotes = text.count("'", 0, found.start()) % 2
            if found["escape"]:
                return self._as_written(found)
            if is_in_single_quotes and found["digit"]:  # As in awk '{print $1}'.
                return found[0]
            each = self._value(found)
            if each is None:
                return found[0]
            if re.fullmatch(r"[\w./:=@+-]*", each):
                return each
            if self._name(found) in self._variables:  # A folder. Written out, it can match an allow rule.
                return _quoted_within(text[: found.start()], each)
            values.append(f"value{len(values)}={shlex.quote(each)}; ")
            reference = f"${{value{len(values) - 1}}}"
            if is_in_single_quotes:
                return f"'\"{reference}\"'"
            is_split = found["bare"] == "ARGUMENTS" or text.count('"', 0, found.start()) % 2
            return reference if is_split else f'"{reference}"'

        command = _PLACEHOLDER.sub(variable, text)
        return "".join([*values, command])

    def in_rule(self, rule: str) -> str:
        """Only folders, since an argument must not widen what a skill allows."""
        return _PLACEHOLDER.sub(lambda found: self._variables.get(self._name(found), found[0]), rule)

    def _name(self, found: re.Match[str]) -> str:
        return found["braced"] or found["bare"] or ""

    def _is_an_argument(self, found: re.Match[str]) -> bool:
        return not self._name(found) or self._name(found) in ("ARGUMENTS", *self._named)

    def _as_written(self, found: re.Match[str]) -> str:
        """A backslash escapes only an argument's placeholder."""
        return found[0].removeprefix("\\") if self._is_an_argument(found) else found[0]

    def _value(self, found: re.Match[str]) -> str | None:
        index, name = found["place"] or found["digit"], self._name(found)
        if name in self._variables:
            return self._variables[name]
        if found["escape"] or found["price"] or not self._is_an_argument(found):
            return None
        if index and int(index) >= len(self._words):
            return None
        self.has_used_arguments = True
        return self._words[int(index)] if index else self._named.get(name, self._arguments)


def _quoted_within(before: str, value: str) -> str:
    open_quote = "'" if before.count("'") % 2 else '"' if before.count('"') % 2 else ""
    return f"{open_quote}{shlex.quote(value)}{open_quote}"
