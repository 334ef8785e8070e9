"""Whether a path may be read or changed."""

import os
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct

from arreio.core.model import PermissionMode
from arreio.core.text import well_formed
from arreio.safety.permissions.decision import ALLOW, Decision, by_rule, strictest
from arreio.safety.permissions.offers import path_specifier
from arreio.safety.permissions.rules import Rule
from arreio.storage.entries import Entries
from arreio.storage.links import resolver

Access = Literal["Read", "Edit"]

PLAN_MODE = Decision("deny", "plan mode allows only reading")
_RUN_CODE_LATER = {".git", ".claude", ".arreio", ".mcp.json"}


class Places(Struct, frozen=True):
    """All are real paths."""

    project: Path
    writable: Sequence[Path]
    readable: Sequence[Path]
    """Outside the project, but the agent's own, such as saved output."""
    secret: Sequence[Path]
    protected: Callable[[], Sequence[Path]]
    """Run as code later, so no rule approves changing them. Looked up only when a call needs them."""
    notes: Sequence[Path] = ()
    """The agent's memory, which it may always write."""


def is_within(path: Path, folders: Sequence[Path]) -> bool:
    return f"{path}/".startswith(beginnings(folders))


def beginnings(folders: Sequence[Path]) -> tuple[str, ...]:
    """What the paths inside these folders start with."""
    return tuple(f"{str(folder).rstrip('/')}/" for folder in folders)


class FileJudge:
    """Weighs a path against the rules, the mode and the protected places, for file tools and the shell."""

    def __init__(self, rules: Sequence[Rule], places: Places, mode: PermissionMode) -> None:
        self.rules = [rule for rule in rules if rule.access in ("Read", "Edit")]
        self.places = places
        self.mode = mode

    def restriction(self, access: Access, path: Path) -> Decision:
        """What deny and ask rules say. Either a link or its target is enough to match."""
        restricting = [rule for rule in self.rules if rule.restricts]
        if not restricting:
            return ALLOW
        forms = _forms(path)
        return strictest(
            by_rule(rule) for rule in restricting if any(rule.matches_path(access, form) for form in forms)
        )

    def judge(self, access: Access, path: Path, is_allowed: bool = False) -> Decision:
        """`is_allowed` says that a rule allows the whole tool."""
        return strictest([self.restriction(access, path), self._unrestricted(access, path, is_allowed)])

    def searchable(self, under: Path | Entries, names: list[str]) -> list[str]:
        """A search cannot ask about each file, so it skips those that a rule or a link would make ask."""
        entries = under if isinstance(under, Entries) else Entries(str(under))
        folder = Path(entries.folder)
        rules = [rule for rule in self.rules if rule.restricts and rule.access == "Read"]
        has_secrets = self.mode != "bypassPermissions" and any(
            folder in each.parents for each in self.places.secret
        )
        patterns = [rule.path for rule in rules]

        def may_be_restricted(name: str) -> bool:
            """Weighing each of many files is slow, and few have a name or a folder that a rule is about."""
            parent, _, base = name.rpartition("/")
            for pattern in patterns:
                if pattern is None or pattern.may_end_in(base):
                    return True
            return base in ("", ".", "..") or is_in_doubt(parent)

        @cache
        def is_in_doubt(parent: str) -> bool:
            if not parent:
                return self.restriction("Read", folder) != ALLOW
            return entries.is_through_a_link(parent) or may_be_restricted(parent)

        def is_open(name: str) -> bool:
            if entries.is_link(name):
                return self.judge("Read", folder / name) == ALLOW
            if has_secrets and self.is_secret(folder / name):
                return False
            is_weighed = rules and (name.startswith("/") or may_be_restricted(name))
            return not is_weighed or self.restriction("Read", folder / name) == ALLOW

        return list(filter(is_open, names))

    def reading_test(self) -> Callable[[Path], bool]:
        """Whether a file is neither denied nor secret. For one pass over many: it remembers the folders."""
        resolve = resolver()

        def is_readable(path: Path) -> bool:
            is_secret = self.is_secret(resolve(path))
            return not is_secret and (not self.rules or self.restriction("Read", path).effect != "deny")

        return is_readable

    def is_secret(self, real: Path) -> bool:
        return f"{real}/".startswith(self._secrets) and not is_within(real, self.places.notes)

    @cached_property
    def _secrets(self) -> tuple[str, ...]:
        return beginnings(self.places.secret)

    def is_protected(self, path: Path) -> bool:
        return any(map(self._runs_code_later, _forms(path)))

    def _runs_code_later(self, form: Path) -> bool:
        inside = next((each for each in self.places.writable if is_within(form, [each])), Path("/"))
        names = {name.lower() for name in form.parts[len(inside.parts) :]}
        return bool(names & _RUN_CODE_LATER) or is_within(form, self.places.protected())

    def _unrestricted(self, access: Access, path: Path, is_allowed: bool) -> Decision:
        forms = _forms(path)
        real = forms[-1]
        name = well_formed(str(real))
        if self.mode == "bypassPermissions":
            return ALLOW
        if self.is_secret(real):
            return Decision("deny", f"{name} may hold keys")
        if access == "Edit" and self.mode == "plan":
            return PLAN_MODE
        if is_within(real, self.places.notes):
            return ALLOW
        if access == "Edit" and any(map(self._runs_code_later, forms)):
            return Decision("ask", f"{name} can run code later", is_firm=True)
        is_inside = is_within(real, self.places.writable)
        if access == "Read" and (is_inside or self.mode == "auto" or is_within(real, self.places.readable)):
            return ALLOW
        if is_inside and self.mode in ("auto", "acceptEdits"):
            return ALLOW
        allowing = [rule for rule in self.rules if not rule.restricts]
        if is_allowed or all(any(rule.matches_path(access, form) for rule in allowing) for form in forms):
            return ALLOW
        always = tuple(
            dict.fromkeys(f"{access}({path_specifier(form, self.places.project)})" for form in forms)
        )
        return Decision(
            "ask", f"it changes {name}" if is_inside else f"{name} is outside the project", always
        )


def _forms(path: Path) -> list[Path]:
    """As written, and then where it really leads."""
    return list(map(Path, dict.fromkeys([os.path.normpath(path), os.path.realpath(path)])))
