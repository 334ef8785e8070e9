"""Claude Code's permission rules: `Tool` or `Tool(specifier)`."""

import json
import re
import shlex
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from arreio.core.errors import ArreioError, ToolError
from arreio.core.messages import JsonObject
from arreio.core.text import PLAIN_MARKS
from arreio.safety.permissions.paths import PathPattern
from arreio.safety.permissions.wildcards import UNKNOWN, could_match, host_matches, matches

MAX_RULE_CHARACTERS = 100_000

Effect = Literal["allow", "ask", "deny"]

_GOVERNED_BY = {
    "Write": "Edit",
    "MultiEdit": "Edit",
    "NotebookEdit": "Edit",
    "Grep": "Read",
    "Glob": "Read",
    "Symbols": "Read",
}
_SPELLINGS = {
    name.lower(): name
    for name in ("Bash", "Read", "Edit", "WebFetch", "Agent", "Skill", "Network", *_GOVERNED_BY)
}
_SPELLINGS["task"] = "Agent"


class Rule:
    """One allow, ask or deny rule, parsed so that calls, paths and commands can be matched with it."""

    def __init__(
        self,
        effect: Effect,
        written: str,
        project: Path,
        root: Path,
        spared_hosts: Sequence[str] | None = None,
    ) -> None:
        """`root` is the folder that a path with one leading slash starts from.

        With `spared_hosts`, it restricts every other host.
        """
        shape = re.fullmatch(r"([\w*.-]+)\s*(?:\((.*)\))?", written.strip(), re.DOTALL)
        if not shape or len(written) > MAX_RULE_CHARACTERS or UNKNOWN in written:
            raise ArreioError(
                f"{written[:80]!r} is not a rule. Write Tool or Tool(pattern), as in Bash(git *)."
            )
        self.effect = effect
        self._root = root
        self._spared_hosts = spared_hosts
        self.written = written.strip() + (
            "" if spared_hosts is None else "(any host not on the allowed list)"
        )
        self._as_given = written
        self.tool = _SPELLINGS.get(shape[1].lower(), shape[1])
        self.specifier = "" if (shape[2] or "").strip() == "*" else (shape[2] or "").strip()
        self.path: PathPattern | None = None
        self.access = _GOVERNED_BY.get(self.tool, self.tool)
        # Claude Code ignores Write(path). Honouring one that restricts does what its author meant.
        if (
            self.specifier
            and self.access in ("Read", "Edit")
            and (self.restricts or self.access == self.tool)
        ):
            try:
                self.path = PathPattern(self.specifier, project, root, self.restricts)
            except ToolError as error:
                raise ArreioError(f"{written[:80]!r}: {error}") from error
        self._commands = _command_patterns(self.specifier) if self.tool == "Bash" and self.specifier else []

    def moved(self, project: Path, copy: Path) -> "Rule":
        """The same rule, for another working tree of the project."""
        return Rule(
            self.effect,
            self._as_given,
            copy,
            copy if self._root == project else self._root,
            self._spared_hosts,
        )

    @property
    def restricts(self) -> bool:
        return self.effect != "allow"

    @property
    def is_about_commands(self) -> bool:
        return bool(self._commands)

    def names_tool(self, name: str) -> bool:
        if self.tool in (name, _GOVERNED_BY.get(name)):
            return True
        if re.fullmatch(r"mcp__((?!__).)+", self.tool) and "*" not in self.tool:
            return name.startswith(f"{self.tool}__")
        # An allow rule must name its server: `mcp__*` would approve servers that are added later.
        may_use_wildcard = self.restricts or re.match(r"mcp__[^*]+__", self.tool)
        return bool(may_use_wildcard) and matches(self.tool, name)

    def matches_call(self, name: str, arguments: JsonObject, subject: str | None = None) -> bool:
        """By the tool's name, by the call's subject, or for a restricting rule by `parameter:value`."""
        if not self.names_tool(name):
            return False
        if self._spared_hosts is not None or (
            name == "WebFetch" and self.specifier.lower().startswith("domain:")
        ):
            return subject is not None and self.matches_host([subject.removeprefix("domain:")])
        pattern = self.specifier.lower().rstrip(".")
        if subject and pattern and any(matches(each, subject.lower()) for each in _command_patterns(pattern)):
            return True
        key, colon, value = (each.strip() for each in self.specifier.partition(":"))
        if colon and self.restricts and key in arguments:
            given = arguments[key]
            return matches(value, given if isinstance(given, str) else json.dumps(given))
        return not self.specifier

    def matches_host(self, spellings: Sequence[str]) -> bool:
        """A rule that restricts is read the wider way: its `*` may span dots."""

        def plain(written: str) -> str:
            return written.lower().removeprefix("domain:").strip().split("://")[-1].rstrip("./")

        if self._spared_hosts is not None:
            spared = map(plain, self._spared_hosts)
            return not any(host_matches(pattern, each.lower()) for pattern in spared for each in spellings)
        pattern, fits = plain(self.specifier), matches if self.restricts else host_matches
        return not pattern or any(fits(pattern, each.lower()) for each in spellings)

    def matches_path(self, access: str, path: Path) -> bool:
        """A rule that denies reading also stops edits."""
        governs = self.access == access or (self.access == "Read" and self.effect == "deny")
        if not self.specifier:
            return self.tool == access
        return governs and self.path is not None and self.path.matches(path)

    def matches_command(self, text: str) -> bool:
        return any(matches(pattern, text) for pattern in self._commands)

    def could_match_command(self, text: str) -> bool:
        # A variable may be empty, and then the space beside it goes too.
        loose = re.sub(f" ?{UNKNOWN}+ ?", UNKNOWN, text)
        return any(could_match(pattern, loose) for pattern in self._commands)


def as_meant(written: str) -> str:
    """A rule pasted from a page has spaces, quotes and dashes that only look like the plain ones."""
    if written.isascii():
        return written
    seen = "".join(each for each in written if unicodedata.category(each) != "Cf")
    return re.sub(r"(?<= )[\u2013\u2014]", "--", unicodedata.normalize("NFKC", seen).translate(PLAIN_MARKS))


def _command_patterns(specifier: str) -> list[str]:
    """As written and without its quotes. `ls *` and `ls:*` also match a plain `ls`."""
    is_prefix = specifier.endswith(":*")
    written = specifier.removesuffix(":*") + " *" if is_prefix else specifier
    spellings = [written]
    if not re.search(r"[;&|<>$`\n]", written):
        with suppress(ValueError):
            spellings.append(" ".join(shlex.split(written)))
    return list({form for each in spellings for form in (each, each.removesuffix(" *"))})


def escaped_path(path: Path) -> str:
    """A specifier for exactly this path."""
    return "/" + re.sub(r"[*?\[\\]", r"\\\g<0>", str(path)).replace("{", "?").replace("}", "?")
